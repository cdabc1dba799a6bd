"""The service under a path prefix, behind a real nginx."""

import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.service import free_port
from tests.support.browser import chromium
from tests.support.calls import churn, ok, refused
from tests.support.deployment import Deployment
from tests.support.servers import eventually, program

CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path unused;
    uwsgi_temp_path unused; scgi_temp_path unused;
    server {{ listen 127.0.0.1:{passing}; location /trees/ {{ proxy_pass {url}; }} }}
    server {{ listen 127.0.0.1:{stripping}; location /trees/ {{ proxy_pass {url}/; }} }}
}}
"""


@pytest.fixture(scope="module")
def proxies(tmp_path_factory):
    folder, nginx = tmp_path_factory.mktemp("proxy"), program("nginx")
    ports = {"passing": free_port(), "stripping": free_port()}
    with Deployment(folder, api_keys="k", root_path="/trees") as service:
        (folder / "nginx.conf").write_text(CONFIG.format(url=service.serve().url, **ports))
        with subprocess.Popen([nginx, "-p", folder, "-e", "stderr", "-c", "nginx.conf"]) as proxy:
            try:
                urls = {kind: f"http://127.0.0.1:{port}/trees" for kind, port in ports.items()}
                with httpx.Client(trust_env=False) as client:
                    eventually(lambda: client.get(urls["passing"]), errors=httpx.TransportError)
                yield urls
            finally:
                proxy.kill()


@pytest.fixture(params=["passing", "stripping"])
def client(proxies, request):
    headers = {"Authorization": "Bearer k"}
    with httpx.Client(base_url=proxies[request.param], headers=headers, trust_env=False) as client:
        yield client


def test_probes_need_no_key_and_data_does(client):
    del client.headers["Authorization"]
    for path in ("/healthz", "/readyz", "/v2/health/ready"):
        ok(client.get(path))
    assert ok(client.get("/openapi.json"))["servers"] == [{"url": "/trees"}]
    refused(client.get("/v1/runs"), 401)
    assert "error" in client.get("/v2").json()


def test_addresses_in_replies_keep_to_the_proxy(client):
    created = client.post("/v1/datasets", content=churn(7110, 20).write_csv())
    assert ok(client.get(client.base_url.join(created.headers["Location"]))) == ok(created)
    moved = client.get("/v1/datasets/?limit=1", follow_redirects=True)
    assert (moved.status_code, moved.url) == (200, f"{client.base_url}v1/datasets?limit=1")


def test_the_pages_keep_to_the_prefix(proxies):
    home, failures = proxies["stripping"], []
    table = churn(7111, 20).write_csv()
    with httpx.Client(headers={"Authorization": "Bearer k"}, trust_env=False) as client:
        dataset = ok(client.post(f"{home}/v1/datasets?name=proxied", content=table))
    with chromium() as browser:
        page = browser.new_page(extra_http_headers={"Authorization": "Bearer k"})
        page.on("response", lambda reply: reply.status < 400 or failures.append(reply.url))
        page.goto(f"{home}/")
        page.get_by_role("link", name="proxied").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("proxied")
        assert page.url == f"{home}/ui/datasets/{dataset['id']}"
        page.goto(f"{home}/docs")
        expect(page.get_by_text("/v1/datasets").first).to_be_visible(timeout=30_000)
    assert failures == []
