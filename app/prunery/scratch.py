"""Temporary folders that do not outlast a kill: the next start sweeps them away."""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from prunery.errors import NoSpace

_PREFIX = "prunery-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for the length of a block. A lock tells `sweep` that its owner lives."""
    with needing_space():
        new = Path(tempfile.mkdtemp(prefix=".prunery-"))
        folder = new.with_name(new.name.replace(".prunery-", _PREFIX))
        with _locked(new):
            try:
                yield new.rename(folder)
            finally:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def needing_space() -> Iterator[None]:
    """For a block that writes temporary files. polars gives an error's number only in words."""
    try:
        yield
    except OSError as error:
        if any(os.strerror(n) in str(error) for n in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
            raise NoSpace(
                "The disk for temporary files is full. Free some space, or set TMPDIR to a folder "
                "on a larger one."
            ) from error
        raise


def sweep() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _locked(folder):
            shutil.rmtree(folder)


def _locked(folder: Path) -> ExitStack:
    with ExitStack() as stack:
        stack.callback(os.close, handle := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return stack.pop_all()
