"""Heavy orders go to child processes, where they cannot keep the GIL from other requests."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from anyio import CapacityLimiter, to_thread

from prunery.errors import NotFound, PruneryError, TooLarge
from prunery.model.frozen import FrozenModel
from prunery.processes import Child
from prunery.serving.orders import Order, Outcome, perform
from prunery.serving.served import ServedModel

_AT_WORK = CapacityLimiter(os.cpu_count() or 1)
_MOST_SECONDS = 3600
_idle: list[Child] = []
_held: dict[str, ServedModel] = {}
"""In a child: the model of its last order."""


async def perform_in_child(order: Order, served: ServedModel, out: Path) -> Outcome:
    """As `perform`. Children are reused, and at most one a core is at work."""
    async with _AT_WORK:
        for dead in [child for child in _idle if child.process.poll() is not None]:
            _idle.remove(dead)
            dead.close()
        child = _idle.pop() if _idle else Child()
        try:
            return await to_thread.run_sync(_ask, child, order, served, out, abandon_on_cancel=True)
        except BaseException as error:
            if not isinstance(error, PruneryError):
                child.process.kill()
                child.process.wait()
            raise
        finally:
            _idle.append(child)


def _ask(child: Child, order: Order, served: ServedModel, out: Path) -> Outcome:
    try:
        with suppress(NotFound):
            return child.call(_perform, (order, served.id, None, out))
        return child.call(_perform, (order, served.id, served.model, out))
    except (MemoryError, TimeoutError) as error:
        lacking = "memory" if isinstance(error, MemoryError) else "time"
        cause = f"This request needs more {lacking} than there is. Send fewer rows at a time."
        raise TooLarge(cause) from None


def _perform(call: tuple[Order, str, FrozenModel | None, Path]) -> Outcome:
    order, model_id, model, out = call
    if model is not None:
        _held.clear()
        _held[model_id] = ServedModel(model_id, model)
    if model_id not in _held:
        raise NotFound("This process holds another model.")
    signal.alarm(_MOST_SECONDS)
    try:
        return perform(order, _held[model_id], out)
    finally:
        signal.alarm(0)
