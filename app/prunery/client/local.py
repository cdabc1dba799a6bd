"""The service inside the caller's process: the same routes and worker, with no socket or broker."""

import asyncio
import atexit
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO

import httpx
from anyio import to_thread
from anyio.from_thread import BlockingPortalProvider
from starlette.types import Message

from prunery.api.main import create_app
from prunery.errors import Cancelled
from prunery.queue import Endings
from prunery.settings import Settings, load_settings
from prunery.storage import runs, units
from prunery.storage.database import Database, Unavailable
from prunery.tuning.warm import announcing
from prunery.waiting import tell
from prunery_workers.work import Worker

URL = "http://localhost"

_LOOP = BlockingPortalProvider()
"""One event loop for all stores, since the routes' limiters belong to the process."""
_CHUNK_BYTES, _BYTES_IN_MEMORY = 2**20, 2**24
_LOOK_SECONDS, _STOP_SECONDS = 0.1, 3


class LocalStore(httpx.BaseTransport):
    """Whoever can open the store's files needs no key to it."""

    def __init__(self, settings: Settings | None) -> None:
        settings = (settings or load_settings()).model_copy(
            update={"api_keys": [], "predict_keys": [], "broker_url": None}
        )
        endings = Endings()
        self._app = create_app(settings, endings=endings)
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(_LOOP)
        self._begin_lifespan()
        self.tuner = self._stack.enter_context(closing(_Tuner(settings, endings)))
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._stack.close()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        answer = self._portal.start_task_soon(self._answer, request)
        try:
            return answer.result()
        except Cancelled:
            raise KeyboardInterrupt from None
        finally:
            answer.cancel()

    def _begin_lifespan(self) -> None:
        events: asyncio.Queue[Message] = asyncio.Queue()
        replies: asyncio.Queue[Message] = asyncio.Queue()

        async def tell(event: str) -> None:
            await events.put({"type": f"lifespan.{event}"})
            await replies.get()

        self._portal.start_task_soon(self._app, {"type": "lifespan"}, events.get, replies.put)
        self._portal.call(tell, "startup")
        self._stack.callback(self._portal.call, tell, "shutdown")

    async def _answer(self, request: httpx.Request) -> httpx.Response:
        """Unlike httpx's own ASGI transport, this holds no large body in memory."""
        assert isinstance(request.stream, httpx.SyncByteStream)
        chunks, received, content = iter(request.stream), False, _Spool()
        start: Message = {}

        async def receive() -> Message:
            nonlocal received
            if received:
                await asyncio.Future()  # The caller never disconnects.
            chunk = await to_thread.run_sync(next, chunks, b"", abandon_on_cancel=True)
            received = not chunk
            return {"type": "http.request", "body": chunk, "more_body": not received}

        async def send(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
            content.file.write(message.get("body", b""))

        scope = {
            "type": "http",
            "asgi": {"spec_version": "2.4"},
            "method": request.method,
            "scheme": "http",
            "path": request.url.path,
            "query_string": request.url.query,
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
            "client": ("127.0.0.1", 0),
        }
        try:
            await self._app(scope, receive, send)
        except KeyboardInterrupt:
            # polars raises it in any thread that is at work, and it would end the event loop.
            raise Cancelled from None
        return httpx.Response(start["status"], headers=start["headers"], stream=content)


class _Spool(httpx.SyncByteStream):
    def __init__(self) -> None:
        self.file: IO[bytes] = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115

    def __iter__(self) -> Iterator[bytes]:
        self.file.seek(0)
        return iter(partial(self.file.read, _CHUNK_BYTES), b"")

    def close(self) -> None:
        self.file.close()

    __del__ = close


class _Tuner:
    """A thread that works on the runs that it is given, beside any other worker of the store."""

    def __init__(self, settings: Settings, endings: Endings) -> None:
        self._database, self._worker = Database(settings), Worker(settings, guest=True)
        self._worker.on_run_end = endings.announce
        self._runs: set[str] = set()
        self._changed, self._closed = threading.Event(), False
        self._thread = threading.Thread(target=self._work, name="tuner", daemon=True)
        self._thread.start()

    def take_up(self, run_id: str) -> None:
        if run_id not in self._runs:
            self._runs.add(run_id)
            self._changed.set()

    def close(self) -> None:
        """An unfinished run stays in the queue, for whoever waits for it next."""
        self._closed = True
        self._worker.stop()
        self._changed.set()
        self._thread.join(_STOP_SECONDS)
        self._database.close()

    def _work(self) -> None:
        while not self._closed:
            self._changed.wait(_LOOK_SECONDS if self._runs else None)
            self._changed.clear()
            with suppress(Unavailable, KeyboardInterrupt):  # See `_answer`.
                if self._runs:
                    self._work_on(frozenset(self._runs))

    def _work_on(self, run_ids: frozenset[str]) -> None:
        self._worker.only = run_ids
        with announcing(tell):
            self._worker.work()
        with self._database.reading() as session:
            self._runs -= {run_id for run_id in run_ids if not runs.is_active(session, run_id)}
            _, expired = units.backlog(session)
        if expired and self._runs:
            with self._database.writing() as session:
                units.reap(session)
