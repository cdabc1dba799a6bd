"""How the service's processes start, work for each other, share the cores and end."""

import gc
import os
import pkgutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar, get_type_hints

from pydantic import TypeAdapter

from prunery import errors

_Argument = TypeVar("_Argument")
_Result = TypeVar("_Result")
_REFUSAL = TypeAdapter(tuple[str, str, list[errors.Remedy]])
_OUT_OF_MEMORY = 3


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


def spawn(*command: str, stdin: int, env: dict[str, str], **more: Any) -> subprocess.Popen[bytes]:
    """A module's process, on pipes. It has its own session, since Ctrl-C is for the parent."""
    pipes = {"stdin": stdin, "stdout": subprocess.PIPE, **more}
    python = [sys.executable, "-P", "-m"]  # -P: whatever files the working directory holds.
    return subprocess.Popen([*python, *command], env=env, start_new_session=True, **pipes)


class Child:
    """A process of low priority that calls functions for its parent, with a line of JSON each way.

    anyio's pool will not do. It unpickles the replies of a process that has parsed strangers'
    files, runs the caller's script again, and fails to start in a folder that has a `signal.py`.
    """

    def __init__(self, *modules: str) -> None:
        """The process imports `modules` at once, and any other at the first call to it."""
        self._modules = modules
        self._start()

    def _start(self) -> None:
        env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
        self.process = spawn(
            __name__,
            str(os.getpid()),
            *self._modules,
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=env,
        )

    def call(self, function: Callable[[_Argument], _Result], argument: _Argument) -> _Result:
        """Raises the function's `PruneryError`, `MemoryError`, `TimeoutError` if it set an alarm
        that rang, or else `ChildProcessError`. A frozen process is replaced, and asked again."""
        takes, gives = _adapters(function)
        name = f"{function.__module__}:{function.__name__}".encode()
        while (line := self._exchange(b"%s %s\n" % (name, takes.dump_json(argument)))) is None:
            self.close()
            self._start()
        outcome, _, reply = line.partition(b" ")
        if outcome == b"returned":
            return gives.validate_json(reply)  # type: ignore[no-any-return]
        if outcome == b"raised":
            kind, cause, remedies = _REFUSAL.validate_json(reply)
            raise getattr(errors, kind, ChildProcessError)(cause, *remedies)
        if (status := self.process.wait()) in (_OUT_OF_MEMORY, -signal.SIGABRT, -signal.SIGKILL):
            raise MemoryError
        raise TimeoutError if status == -signal.SIGALRM else ChildProcessError(f"Status {status}.")

    def _exchange(self, line: bytes) -> bytes | None:
        """The reply, which is empty if the process has died; or None if it was frozen."""
        process, done, frozen = self.process, threading.Event(), threading.Event()
        assert process.stdin is not None and process.stdout is not None  # noqa: PT018

        def watch() -> None:
            with suppress(ChildProcessError):
                while not done.wait(1):
                    if os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG):
                        frozen.set()
                        process.kill()

        threading.Thread(target=watch, name="watch-child", daemon=True).start()
        with suppress(BrokenPipeError):
            process.stdin.write(line)
            process.stdin.flush()
        reply: bytes = process.stdout.readline()
        done.set()
        return None if frozen.is_set() else reply

    def close(self) -> None:
        with suppress(BrokenPipeError), self.process:
            self.process.kill()


@cache
def _adapters(function: Callable[..., Any]) -> list[TypeAdapter[Any]]:
    """For its one argument and its result."""
    return [TypeAdapter(hint) for hint in get_type_hints(function).values()]


def _answer(call: bytes) -> bytes:
    name, _, argument = call.partition(b" ")
    try:
        function = pkgutil.resolve_name(name.decode())
        takes, gives = _adapters(function)
        return b"returned " + gives.dump_json(function(takes.validate_json(argument)))
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY)
    except errors.PruneryError as error:
        kind = next(k.__name__ for k in type(error).__mro__ if k.__module__ == errors.__name__)
        return b"raised " + _REFUSAL.dump_json((kind, str(error), list(error.remedies)))
    except BaseException:  # A panic in Rust is no Exception.
        return b"raised " + _REFUSAL.dump_json(("", traceback.format_exc(), []))


if __name__ == "__main__":
    os.nice(5)
    exit_with(int(sys.argv[1]))
    for module in sys.argv[2:]:
        pkgutil.resolve_name(module)
    for line in sys.stdin.buffer:
        sys.stdout.buffer.write(_answer(line) + b"\n")
        sys.stdout.buffer.flush()
