"""Keeping a worker process alive, beside the API or on its own."""

import logging
import os
import selectors
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from prunery.errors import PruneryError
from prunery.processes import spawn
from prunery.queue import PULSE_SECONDS, READY, RUN_ENDED, Endings
from prunery.settings import Settings

_DEFAULTS = {"MALLOC_MMAP_THRESHOLD_": str(2**22), "MALLOC_TRIM_THRESHOLD_": str(2**25)}
"""Environment variables that make glibc give large arrays back, rather than hoard them."""
_LEAST_PATIENCE_SECONDS = 5
_STARTING_PATIENCE_SECONDS = 60.0

log = logging.getLogger(__name__)


class Supervisor:
    """Runs one worker for the length of a `with` block, and replaces it if it dies or freezes.

    Unlike a `Child`, a worker is never called: it finds its work in the database. It wakes at any
    byte on its standard input, and stops when that pipe closes, as it does even if this process is
    killed. On its standard output it sends a pulse, and says when it is ready or has ended a run.
    """

    def __init__(self, settings: Settings) -> None:
        self.endings = Endings()
        self._patience = max(settings.lease_seconds, _LEAST_PATIENCE_SECONDS)
        self._env = _DEFAULTS | os.environ | {"PRUNERY_LOG_LEVEL": settings.log_level}
        self._env["PRUNERY_BROKER_URL"] = settings.broker_url or ""
        self._their_end, self._our_end = os.pipe()
        os.set_blocking(self._our_end, False)
        self._stopping = threading.Event()
        self._start()
        self._thread = threading.Thread(target=self._supervise, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        os.close(self._our_end)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        self._process.kill()
        if self._thread.is_alive():
            self._thread.join(timeout=5)
        self._process.communicate()
        os.close(self._their_end)

    def wait_until_ready(self) -> None:
        if not any(READY in said for said in self._messages):
            raise PruneryError("The worker could not start. The lines above say why.")
        self._thread.start()

    def wake(self, count: int) -> None:
        with suppress(BlockingIOError):
            os.write(self._our_end, b"\n")

    def _start(self) -> None:
        self._process = spawn("prunery_workers", stdin=self._their_end, env=self._env)
        self._messages = self._listen()

    def _listen(self) -> Iterator[bytes]:
        """What the worker says, until it dies or falls silent."""
        assert self._process.stdout is not None
        # Silence is counted in waits and not by the clock, which runs on while this process sleeps.
        pipe, silence, patience = self._process.stdout.fileno(), 0.0, _STARTING_PATIENCE_SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            while silence < patience:
                if not selector.select(PULSE_SECONDS):
                    silence += PULSE_SECONDS
                elif said := os.read(pipe, 4096):
                    silence, patience = 0, self._patience if READY in said else patience
                    yield said
                else:
                    return
        log.warning("The worker has been frozen for %g seconds, and is being killed.", silence)
        self._process.kill()

    def _supervise(self) -> None:
        while True:
            for said in self._messages:
                if RUN_ENDED in said:
                    self.endings.announce()
            status = self._process.wait()
            if self._stopping.wait(0.2):
                return
            log.warning("The worker ended with status %d. Starting another.", status)
            self._process.communicate()
            self._start()
