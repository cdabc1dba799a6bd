"""Replies that are written to a temporary file first, so that their size costs no memory."""

from functools import partial

from anyio import to_thread
from starlette.background import BackgroundTask
from starlette.responses import Response, StreamingResponse

from prunery.scratch import scratch_folder
from prunery.serving.orders import Order, perform
from prunery.serving.pool import perform_in_child
from prunery.serving.served import ServedModel
from prunery.serving.traffic import Traffic

_CHUNK_BYTES = 2**18


async def spooled(order: Order, served: ServedModel, traffic: Traffic | None = None) -> Response:
    """Have the order performed off the event loop, and send what it wrote."""
    with scratch_folder() as folder:
        path = folder / "reply"
        if order.is_heavy(served):
            headers, tally = await perform_in_child(order, served, path)
        else:
            headers, tally = await to_thread.run_sync(perform, order, served, path)
        if traffic and tally:
            traffic.add(served.id, tally)
        if (size := path.stat().st_size) <= _CHUNK_BYTES:
            return Response(path.read_bytes(), headers=headers)
        reader = path.open("rb")  # It outlives the file's name.
    chunks = iter(partial(reader.read, _CHUNK_BYTES), b"")
    headers = headers | {"content-length": str(size)}
    return StreamingResponse(chunks, headers=headers, background=BackgroundTask(reader.close))
