"""Waiting for long work in a terminal or a notebook, with a progress bar and Ctrl-C."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

Show = Callable[[str, float], None]
"""Takes the stage that the work is at, and the share of it that is done."""

_Result = TypeVar("_Result")
_LOOK = {"bar_format": "{desc:<10} {bar} {percentage:3.0f}% {elapsed}", "ncols": 56, "nrows": 9}


@contextmanager
def progress_bar(wanted: bool | None = None, delay: float = 1) -> Iterator[Show]:
    """A bar on standard error, which goes when the block ends. By default, if anyone watches."""
    if wanted is None:
        wanted = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if not wanted:
        yield lambda stage, fraction: None
        return
    from tqdm import tqdm

    with tqdm(total=1, delay=delay, leave=False, mininterval=0, miniters=0, **_LOOK) as bar:

        def show(stage: str, fraction: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(fraction - bar.n)

        yield show


def tell(message: str) -> None:
    """A line on standard error, above any bar."""
    from tqdm import tqdm

    tqdm.write(message, sys.stderr)


def in_background(work: Callable[[], _Result]) -> Future[_Result]:
    """Ctrl-C then reaches the caller at once, and the work does not keep the process alive."""
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="prunery", daemon=True).start()
    return future
