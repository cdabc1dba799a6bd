"""Heavy orders go to child processes, where they cannot keep the GIL from other requests."""

import os
from pathlib import Path

from anyio import CapacityLimiter, to_thread

from prunery.errors import PruneryError, TooLarge
from prunery.model.frozen import FrozenModel
from prunery.processes import Child
from prunery.serving.orders import Headers, Order, perform
from prunery.serving.served import ServedModel

_AT_WORK = CapacityLimiter(os.cpu_count() or 1)
_idle: dict[Child, str] = {}
"""In the parent: each child, and the id of the model that it holds."""
_held: list[ServedModel] = []
"""In a child: that model."""


async def perform_in_child(order: Order, served: ServedModel, out: Path) -> Headers:
    """As `perform`. Children are reused, and at most one a core is at work."""
    async with _AT_WORK:
        for dead in [child for child in _idle if child.process.poll() is not None]:
            del _idle[dead]
            dead.close()
        child, held = _idle.popitem() if _idle else (Child(), None)
        call = order, served.id, None if held == served.id else served.model, out
        try:
            return await to_thread.run_sync(child.call, _perform, call, abandon_on_cancel=True)
        except MemoryError:
            cause = "This request needs more memory than there is. Send fewer rows at a time."
            raise TooLarge(cause) from None
        except BaseException as error:
            if not isinstance(error, PruneryError):
                child.process.kill()
                child.process.wait()
            raise
        finally:
            _idle[child] = served.id


def _perform(call: tuple[Order, str, FrozenModel | None, Path]) -> Headers:
    order, model_id, model, out = call
    if model is not None:
        _held[:] = [ServedModel(model_id, model)]
    return perform(order, _held[0], out)
