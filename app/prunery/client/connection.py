"""Requests to the API: where they go, which are tried again, and the errors that they raise."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import httpx

from prunery.advice import advised
from prunery.client.bodies import Body
from prunery.errors import Busy, Conflict, InvalidInput, NotFound, PruneryError, TooLarge
from prunery.replies.common import Problem
from prunery.spec.python import as_json

if TYPE_CHECKING:
    from prunery.client.local import LocalStore
    from prunery.settings import Settings

URL_VARIABLE, KEY_VARIABLE = "PRUNERY_URL", "PRUNERY_API_KEY"


class Unreachable(PruneryError):
    """The service is away or failing, or something else answers at its address."""


class Denied(PruneryError):
    """The service does not accept this key, or this caller, for the request."""


_ERRORS = {401: Denied, 403: Denied, 404: NotFound, 409: Conflict, 413: TooLarge, 429: Busy}
_NOTHING_DONE = (429, 503)
_OUTCOME_UNKNOWN = (502, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30


def address(given: str) -> str:
    url = given if "://" in given else f"http://{given}"
    with suppress(ValueError, httpx.InvalidURL):
        if httpx.URL(url).scheme in ("http", "https") and urlsplit(url).hostname:
            return url.rstrip("/").removesuffix("/v1")
    raise InvalidInput(f"{given!r} is not an address such as http://127.0.0.1:8000.")


class Connection:
    def __init__(
        self, url: str | None, key: str | None, retries: int, settings: "Settings | None"
    ) -> None:
        self.local: LocalStore | None = None
        self._retries = retries
        if url is None and settings is None:
            url = os.environ.get(URL_VARIABLE) or None
        if url is None:
            from prunery.client import local

            self.local = local.LocalStore(settings)
            self._http = httpx.Client(base_url=local.URL, transport=self.local)
            return
        key = (os.environ.get(KEY_VARIABLE, "") if key is None else key).strip()
        if not key.isprintable():
            raise InvalidInput(f"The key, or {KEY_VARIABLE}, holds a line break or the like.")
        self._http = httpx.Client(
            base_url=address(url),
            headers={b"Authorization": f"Bearer {key}".encode()} if key else None,
            timeout=httpx.Timeout(None, connect=10),
        )

    @property
    def place(self) -> str:
        """The address, without any password in it."""
        url = self._http.base_url.copy_with(userinfo=b"")
        return "the local store" if self.local else str(url).rstrip("/")

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Body | None = None,
        *,
        accept: str | None = None,
        safe: bool = False,
        stream: bool = False,
    ) -> httpx.Response:
        """A success. A GET, or a request that is `safe`, does no harm if it arrives twice."""
        params = {name: value for name, value in as_json(query or {}).items() if value is not None}
        headers = (body.headers if body else {}) | ({"Accept": accept} if accept else {})
        safe = safe or method == "GET"
        for attempt in count():
            may_retry = attempt < self._retries and (body is None or body.repeatable)
            pause = _FIRST_PAUSE * 2**attempt
            request = self._http.build_request(
                method, path, params=params, headers=headers, content=body and body.chunks()
            )
            try:
                reply = self._http.send(request, stream=stream)
                if reply.is_success:
                    break
                reply.read()
            except httpx.TransportError as error:
                unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if not (may_retry and (unsent or safe)):
                    raise Unreachable(f"No answer from {self.place} ({error}).") from error
            else:
                if not (may_retry and reply.status_code in _NOTHING_DONE + _OUTCOME_UNKNOWN * safe):
                    raise self._refusal(reply)
                with suppress(KeyError, ValueError):
                    pause = int(reply.headers["Retry-After"])
            time.sleep(min(max(pause, 0), _LONGEST_PAUSE))
        return reply

    def _refusal(self, reply: httpx.Response) -> PruneryError:
        status = reply.status_code
        if not reply.headers.get("content-type", "").startswith("application/problem+json"):
            return Unreachable(f"{self.place} answered {status}, and not as Prunery does.")
        problem = Problem.model_validate_json(reply.content)
        cause = problem.cause or problem.detail
        if status == 401:
            cause = f"The service needs a key that it knows. Put one in {KEY_VARIABLE}."
        kind = _ERRORS.get(status, InvalidInput if status < 500 else Unreachable)
        return advised(kind(cause, *problem.remedies))
