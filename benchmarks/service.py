"""A real service on a free port and a scratch folder, for every benchmark."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from prunery.settings import Settings
from prunery.storage.database import Database

PRUNERY = str(Path(sys.executable).with_name("prunery"))


@dataclass(frozen=True)
class Service:
    url: str
    client: httpx.Client
    """Sends the first of the keys, if any."""
    process: subprocess.Popen[bytes]
    folder: Path

    def database(self) -> closing[Database]:
        """The service's own store, for what no route does."""
        return closing(Database(Settings(data_dir=self.folder, database_url=None)))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def environment(**settings: object) -> dict[str, str]:
    """This process's environment, with just these settings: `threads=1` is PRUNERY_THREADS."""
    dropped = ("PRUNERY_", "PYTHONDONTWRITEBYTECODE")  # An installed package has its bytecode.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
    return inherited | {f"PRUNERY_{name.upper()}": str(value) for name, value in settings.items()}


def wait_until_ready(client: httpx.Client, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 600
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if client.get("/readyz").is_success:
                return
        time.sleep(0.02)
    raise RuntimeError(f"The service did not start (exit status {process.returncode}).")


@contextmanager
def running_service(**settings: object) -> Iterator[Service]:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    key = str(settings.get("api_keys", "")).split(",")[0]
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with (
        TemporaryDirectory(prefix="prunery-") as folder,
        httpx.Client(base_url=url, headers=headers, timeout=None, trust_env=False) as client,
    ):
        env = environment(**{"data_dir": folder, "log_level": "warning"} | settings)
        with subprocess.Popen([PRUNERY, "serve", "--port", str(port)], env=env) as process:
            try:
                wait_until_ready(client, process)
                yield Service(url, client, process, Path(folder))
            finally:
                process.terminate()
