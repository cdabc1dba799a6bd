"""How the service's processes start, share the cores and end."""

import gc
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def starting_up() -> Iterator[None]:
    """What imports create is never garbage: spare the collector, now and in every later pause."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def exit_with(parent: int) -> None:
    """End this process as soon as its parent is gone, however the parent died."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=follow, name="follow-parent", daemon=True).start()


def yield_cores() -> None:
    """Let requests go first when the cores are busy. Threads started from now on inherit this."""
    os.nice(10)
