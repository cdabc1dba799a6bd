"""Keys, and the guard that stands in for them. The app is called in process, from made-up peers."""

import asyncio
import re

import httpx
import pytest
from pydantic import SecretStr

from prunery.api.main import create_app
from prunery.settings import Settings
from tests.support.calls import churn, ok, refused, tune, upload

STRANGER = "203.0.113.9"


def caller(folder, **settings):
    app = create_app(Settings(data_dir=folder, **settings))

    def call(method, path, peer="127.0.0.1", **request):
        async def exchange():
            transport = httpx.ASGITransport(app, client=peer and (peer, 40000))
            async with httpx.AsyncClient(
                transport=transport, base_url="http://127.0.0.1:8000"
            ) as c:
                return await c.request(method, path, **request)

        return asyncio.run(exchange())

    return call


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    return caller(tmp_path_factory.mktemp("keyless"))


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    return caller(
        tmp_path_factory.mktemp("keyed"), api_keys="one, two,", predict_keys=[SecretStr("p")]
    )


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize("peer", [STRANGER, "10.0.0.2", "::ffff:10.0.0.2", "2001:db8::1", None])
@pytest.mark.parametrize("path", ["/v1/datasets", "/", "/healthz"])
def test_with_no_keys_other_machines_are_refused(keyless, peer, path):
    assert "PRUNERY_API_KEYS" in refused(keyless("GET", path, peer), 403)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "attacker.example"},
        {"Host": "127.0.0.1.attacker.example:8000"},
        {"Host": "localhost:8000@attacker.example"},
        {"Host": ""},
        {"Origin": "https://attacker.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"X-Forwarded-For": STRANGER},
        {"X-Real-IP": STRANGER},
        {"Via": "1.1 proxy"},
        {"X-Forwarded-Host": "prunery.example"},
        {"Forwarded": f"for={STRANGER}"},
    ],
    ids=str,
)
def test_with_no_keys_other_sites_are_refused(keyless, headers):
    refused(keyless("GET", "/v1/datasets", headers=headers), 403)
    refused(keyless("POST", "/v1/datasets", headers=headers, content="a,b\n1,2\n"), 403)


@pytest.mark.parametrize(
    ("peer", "headers"),
    [
        ("127.0.0.1", {"Host": "LocalHost"}),
        ("::1", {"Host": "[::1]:8000"}),
        ("::ffff:127.0.0.1", {}),
        ("127.0.0.1", {"Origin": "http://127.0.0.1:8000", "Sec-Fetch-Site": "same-origin"}),
        ("127.0.0.1", {"Sec-Fetch-Site": "none"}),
    ],
)
def test_with_no_keys_this_machine_is_answered(keyless, peer, headers):
    assert ok(keyless("GET", "/v1/datasets", peer, headers=headers)) == {"items": [], "total": 0}


def test_a_link_from_another_site_may_open_a_page_but_not_frame_it(keyless):
    def open_as(destination):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
        return keyless("GET", "/docs", headers=headers).status_code

    assert (open_as("document"), open_as("iframe")) == (200, 403)


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer ", "Bearer on", "Bearer one,two", "Basic one"]
)
def test_an_unknown_key_is_refused_even_from_this_machine(keyed, header):
    reply = keyed("GET", "/v1/datasets", headers={"Authorization": header})
    refused(reply, 401)
    assert reply.headers["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize("key", ["one", "two"])
def test_a_key_works_from_anywhere(keyed, key):
    ok(keyed("GET", "/v1/runs", STRANGER, headers=bearer(key) | {"Host": "prunery.example"}))


def test_what_each_kind_of_caller_may_reach(keyed):
    """Every route is tried, so that a new one cannot be left open by accident."""
    paths = ok(keyed("GET", "/openapi.json"))["paths"]
    routes = {(method.upper(), path) for path, methods in paths.items() for method in methods}

    def reached(headers):
        def passes(method, path):
            reply = keyed(method, re.sub(r"\{.*?\}", "x", path), headers=headers)
            return reply.status_code not in (401, 403)

        return {path for method, path in routes if passes(method, path)}

    public = reached({})
    assert {path for path in public if path.startswith(("/v1", "/v2/models", "/metrics"))} == set()
    assert {"/healthz", "/readyz"} <= public
    assert {path for path in reached(bearer("p")) - public if not path.startswith("/v2")} == {
        "/metrics",
        "/v1/models",
        "/v1/models/{ref}",
        "/v1/models/{ref}/predict",
    }
    refused(keyed("DELETE", "/v1/models/x", headers=bearer("p")), 403)


def test_a_predict_key_predicts_and_no_key_is_ever_logged(deploy):
    service = deploy(
        api_keys="full-secret", predict_keys="predict-secret", log_level="debug"
    ).serve()
    client = service.client
    model_id = tune(client, upload(client, churn(620)), "churn")["model_id"]
    rows = {"rows": churn(621, 3).to_dicts()}
    ok(client.post(f"/v1/models/{model_id}/predict", json=rows, headers=bearer("predict-secret")))
    refused(client.get("/v1/runs?key=query-secret", headers=bearer("wrong-secret")), 401)
    assert "secret" not in service.log
    assert "secret" not in repr(Settings(api_keys="secret", database_url="postgres://u:secret@h/d"))
