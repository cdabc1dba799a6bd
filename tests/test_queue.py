import subprocess
from contextlib import nullcontext

import pytest
from kombu.exceptions import OperationalError

from benchmarks.service import free_port
from prunery import queue
from tests.support.servers import Redis, program


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A Redis with a self-signed certificate for 127.0.0.1, and its port for TLS."""
    key, certificate = (tmp_path_factory.mktemp("tls") / name for name in ("key", "certificate"))
    request = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    )
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    files = "--tls-key-file", key, "--tls-cert-file", certificate, "--tls-auth-clients", "no"
    with Redis("--tls-port", port := free_port(), *files):
        yield {"port": port, "certificate": certificate}


@pytest.mark.parametrize(
    ("address", "accepted"),
    [
        ("127.0.0.1:{port}/0", False),
        ("127.0.0.1:{port}/0?ssl_ca_certs={certificate}", True),
        ("localhost:{port}/0?ssl_ca_certs={certificate}", False),
        ("127.0.0.1:{port}/0?ssl_cert_reqs=none", True),
    ],
)
def test_a_brokers_certificate_and_name_are_verified(secure, address, accepted):
    url = f"rediss://{address}".format(**secure)
    refusal = pytest.raises(OperationalError, match="certificate verify failed")
    with nullcontext() if accepted else refusal, queue.connect(url).connection() as connection:
        assert connection.ensure_connection(max_retries=0).connected
