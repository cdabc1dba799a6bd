"""Who may call what. With keys, the key decides; with none, only this machine is answered."""

import hashlib
import hmac
import re
from functools import lru_cache

from starlette.responses import Response
from starlette.types import Scope

from prunery.api.errors import problem
from prunery.settings import Settings, is_loopback

Headers = dict[bytes, bytes]

_PROXY_HEADERS = frozenset(
    b"forwarded via x-real-ip x-client-ip true-client-ip cf-connecting-ip x-forwarded-for"
    b" x-forwarded-host x-forwarded-port x-forwarded-prefix x-forwarded-proto"
    b" x-forwarded-server".split()
)
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d+)?")


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keys = [
            (_digest(key.get_secret_value().encode()), full)
            for keys, full in ((settings.predict_keys, False), (settings.api_keys, True))
            for key in keys
        ]

    def refusal(self, scope: Scope, headers: Headers) -> Response | None:
        if self._keys:
            return self._by_key(scope, headers)
        if stranger := _stranger(scope, headers):
            return problem(
                scope,
                403,
                f"With no keys set, only this machine's own programs are answered, and {stranger}."
                " Set PRUNERY_API_KEYS to serve others.",
            )
        return None

    def _by_key(self, scope: Scope, headers: Headers) -> Response | None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        sent = _digest(key.strip() if scheme.lower() == b"bearer" else b"")
        grants = [full for known, full in self._keys if hmac.compare_digest(sent, known)]
        scope["predict_only"] = True not in grants
        if True in grants or scope["policy"].key == "none":
            return None
        if not grants:
            detail = "Send a known key in the header Authorization: Bearer KEY."
            return problem(scope, 401, detail, {"WWW-Authenticate": "Bearer"})
        if scope["policy"].key == "predict":
            return None
        detail = "This key may only predict and read model metadata. Use one of PRUNERY_API_KEYS."
        return problem(scope, 403, detail)


def _digest(key: bytes) -> bytes:
    """Equal in length for all keys, so that comparing them reveals not even that."""
    return hashlib.blake2s(key).digest()


def _stranger(scope: Scope, headers: Headers) -> str | None:
    """The sign, if any, that a request comes from another machine or another site's page."""
    peer, host = scope.get("client"), headers.get(b"host", b"")
    if not peer or not is_loopback(peer[0]):
        return "this request came from elsewhere"
    if not _PROXY_HEADERS.isdisjoint(headers):
        return "this request came through a proxy"
    if not _names_this_machine(host):
        return "this request's Host header names another"
    origin = headers.get(b"origin")
    foreign = origin is not None and origin.partition(b"://")[2] != host
    if foreign or headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
        follows_link = scope["method"] == "GET" and headers.get(b"sec-fetch-dest") == b"document"
        if not (follows_link and scope["policy"].key == "none"):
            return "this request came from another site's page"
    return None


@lru_cache(maxsize=64)
def _names_this_machine(host: bytes) -> bool:
    match = _HOST.fullmatch(host.decode("latin-1"))
    return match is not None and is_loopback(match[1] or match[2])
