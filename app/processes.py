"""Manners for processes that work on another's behalf."""

import os
import threading
import time


def exit_with(parent: int) -> None:
    """End this process as soon as its parent is gone, however the parent died."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=follow, name="follow-parent", daemon=True).start()


def yield_cores() -> None:
    """Let requests go first when the cores are busy. Threads started from now on inherit this."""
    os.nice(0)
