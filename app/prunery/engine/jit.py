"""How kernels are compiled and cached."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _cache_folder() -> Path:
    """Named by the kernels' sources, since Numba misses changes to a callee in another file."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    version = hashlib.sha256(sources + numba.__version__.encode()).hexdigest()[:16]
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("prunery")) / version


def _writable(folder: Path) -> Path:
    """The folder, or else a copy for this process: Numba loads only from where it can write."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return folder
    copy = Path(tempfile.mkdtemp(prefix="prunery-kernels-"))
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    for file in folder.glob("*/*.nb?"):
        with suppress(OSError):
            (copy / file.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(file, copy / file.relative_to(folder))
    return copy


LASTING_FOLDER = _cache_folder()
CACHE_FOLDER = _writable(LASTING_FOLDER)

# Without Numba's runtime a kernel cannot allocate, but it also counts no references, which would
# otherwise cost more than the work at a small node. Callers pass every array in.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. It runs without the GIL."""
    # Numba reads this setting as it decorates, so other code in the process keeps its own cache.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        return cast(_Function, numba.njit(function, cache=True, nogil=True, **_OPTIONS))
    finally:
        numba.config.CACHE_DIR = usual


def step(function: _Function) -> _Function:
    """Compile a function that only kernels call, and inline it into them."""
    compiled = numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(_Function, compiled)


@step
def unsigned(index: int) -> int:
    """An index below 2³², in a form that plainly does not count from the end of an array."""
    return index & 0xFFFF_FFFF
