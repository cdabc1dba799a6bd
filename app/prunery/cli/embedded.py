"""The worker that runs beside the API when there is no broker."""

import logging
import os
import subprocess
import threading
from contextlib import suppress
from typing import Self

from prunery.errors import PruneryError
from prunery.processes import PYTHON, spawn
from prunery.queue import Endings

WORKER_COMMAND = [*PYTHON, "prunery_workers"]
WORKER_DEFAULTS = {"MALLOC_MMAP_THRESHOLD_": str(2**22), "MALLOC_TRIM_THRESHOLD_": str(2**25)}
"""Environment variables that make glibc give large arrays back, rather than hoard them."""

log = logging.getLogger(__name__)


class EmbeddedWorker:
    """Keeps one worker process running for the length of a `with` block.

    Unlike a `Child`, it is never called: it finds its work in the database. It prints a line once
    it is ready and whenever it ends a run. It wakes at any byte on its standard input, and stops
    when that pipe closes, as it does even if this process is killed.
    """

    def __init__(self, log_level: str) -> None:
        self.endings = Endings()
        self._env = WORKER_DEFAULTS | os.environ
        self._env |= {"PRUNERY_BROKER_URL": "", "PRUNERY_LOG_LEVEL": log_level}
        self._their_end, self._our_end = os.pipe()
        os.set_blocking(self._our_end, False)
        self._stopping = threading.Event()
        self._process = self._start()
        self._supervisor = threading.Thread(target=self._supervise, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        os.close(self._our_end)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        self._process.kill()
        if self._supervisor.is_alive():
            self._supervisor.join(timeout=5)
        self._process.communicate()
        os.close(self._their_end)

    def wait_until_ready(self) -> None:
        assert self._process.stdout is not None
        if not self._process.stdout.readline():
            raise PruneryError("The worker could not start. The lines above say why.")
        self._supervisor.start()

    def wake(self, count: int) -> None:
        with suppress(BlockingIOError):
            os.write(self._our_end, b"\n")

    def _start(self) -> subprocess.Popen[bytes]:
        return spawn("prunery_workers", "--embedded", stdin=self._their_end, env=self._env)

    def _supervise(self) -> None:
        while True:
            for _ in self._process.stdout or ():
                self.endings.announce()
            status = self._process.wait()
            if self._stopping.wait(0.2):
                return
            log.warning("The worker ended with status %d. Starting another.", status)
            self._process.communicate()
            self._process = self._start()
