"""Real `prunery` processes that share one configuration."""

import gzip
import json
import os
import subprocess
from contextlib import suppress

import httpx
import psutil

from benchmarks.service import PRUNERY, environment, free_port, wait_until_ready
from tests.support.servers import eventually


class Deployment:
    """Settings are named without their prefix: `api_keys="k"` is PRUNERY_API_KEYS."""

    def __init__(self, folder, **settings):
        self.folder = folder
        self.env = environment(**{"data_dir": folder / "data", "threads": 2} | settings)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        key = settings.get("api_keys", "").split(",")[0]
        self.client = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=180,
            trust_env=False,
        )
        self.api = None
        self.workers = []
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        for process in self._started:
            process.kill()
            process.wait()
        try:
            eventually(lambda: not self.processes(), seconds=20)
        finally:
            for stray in self.processes():
                stray.kill()

    def start(self, *arguments):
        """Start `prunery ARGUMENTS`, with its output going to the log."""
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen([PRUNERY, *arguments], env=self.env, stdout=log, stderr=log)
        self._started.append(process)
        return process

    def serve(self, *options, workers=0):
        """Start `prunery serve` and as many of `prunery worker`, and wait until all are ready."""
        self.api = self.start("serve", "--port", str(self.port), *options)
        self.add_workers(workers)
        try:
            wait_until_ready(self.client, self.api)
        except RuntimeError as error:
            raise AssertionError(self.log) from error
        return self

    def add_workers(self, count):
        self.workers += [self.start("worker") for _ in range(count)]
        eventually(lambda: len(self.tuners()) >= len(self.living_workers()), seconds=300)

    def living_workers(self):
        return [worker for worker in self.workers if worker.poll() is None]

    def tuners(self):
        """The living processes that perform units."""
        ready = {r["pid"] for r in self.records() if r["message"] == "The worker is ready."}
        return [process for process in self.processes() if process.pid in ready]

    @property
    def log(self):
        path = self.folder / "log"
        return path.read_text() if path.exists() else ""

    def records(self):
        return [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]

    def processes(self):
        """Every living process of this deployment, orphans included."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                folder = process.environ().get("PRUNERY_DATA_DIR")
                if folder == self.env["PRUNERY_DATA_DIR"] and process.pid != os.getpid():
                    found.append(process)
        return found


def restored(stored, folder):
    """A deployment whose SQLite database is a copy of this gzipped one."""
    (folder / "data").mkdir()
    (folder / "data" / "prunery.db").write_bytes(gzip.decompress(stored.read_bytes()))
    return Deployment(folder)
