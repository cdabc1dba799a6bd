"""Heavy jobs in helper processes, where they cannot keep the GIL from other requests.

A helper reads one line of JSON for each order and writes one in answer, until its input closes.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from anyio import CapacityLimiter, to_thread
from pydantic import BaseModel, Field

from prunery.errors import InvalidInput, TooLarge
from prunery.model.frozen import FrozenModel
from prunery.processes import exit_with, yield_cores
from prunery.serving.jobs import Job, perform
from prunery.serving.served import ServedModel

_REFUSALS = {kind.__name__: kind for kind in (InvalidInput, TooLarge)}
_AT_WORK = CapacityLimiter(os.cpu_count() or 1)
_idle: list["_Helper"] = []


class _Order(BaseModel):
    model_id: str
    model: FrozenModel | None
    """Left out if the helper's last order was for the same model."""
    job: Job = Field(discriminator="kind")
    out: Path


async def perform_elsewhere(job: Job, served: ServedModel, out: Path) -> tuple[str, dict[str, str]]:
    """As `perform`. Helpers are reused, and at most one a core is at work."""
    async with _AT_WORK:
        _idle[:] = [helper for helper in _idle if helper.process.poll() is None]
        helper = _idle.pop() if _idle else _Helper()
        try:
            line = await to_thread.run_sync(helper.ask, job, served, out, abandon_on_cancel=True)
        except BaseException:
            helper.process.kill()
            raise
        _idle.append(helper)
    answer = json.loads(line)
    if "refusal" in answer:
        raise _REFUSALS[answer["refusal"]](answer["message"])
    return answer["media_type"], answer["headers"]


class _Helper:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
        pipe = subprocess.PIPE
        # In a group of its own, since Ctrl-C is for the parent.
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, process_group=0)
        self._model_id: str | None = None

    def ask(self, job: Job, served: ServedModel, out: Path) -> bytes:
        orders, answers = self.process.stdin, self.process.stdout
        assert orders is not None
        assert answers is not None
        model = None if served.id == self._model_id else served.model
        order = _Order(model_id=served.id, model=model, job=job, out=out)
        self._model_id = served.id
        with suppress(BrokenPipeError):
            orders.write(order.model_dump_json().encode() + b"\n")
            orders.flush()
        if line := answers.readline():
            return line
        if self.process.wait() > 0:
            raise RuntimeError("A helper process failed. Its traceback is above.")
        raise _out_of_memory()


def _out_of_memory() -> TooLarge:
    return TooLarge("This request needs more memory than there is. Send fewer rows at a time.")


def _serve() -> None:
    for line in sys.stdin.buffer:
        order = _Order.model_validate_json(line)
        if order.model is not None:
            served = ServedModel(order.model_id, order.model)
        try:
            media_type, headers = perform(order.job, served, order.out)
            answer = {"media_type": media_type, "headers": headers}
        except (InvalidInput, TooLarge, MemoryError) as error:
            refusal = _out_of_memory() if isinstance(error, MemoryError) else error
            answer = {"refusal": type(refusal).__name__, "message": str(refusal)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    yield_cores()
    exit_with(int(sys.argv[1]))
    _serve()
