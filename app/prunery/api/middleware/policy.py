"""How the gateway treats a route. Each route or router declares it among its dependencies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from fastapi import Depends, FastAPI
from fastapi.routing import RouteContext, iter_route_contexts
from starlette.types import Scope

from prunery.limits import Limits
from prunery.serving.answers import Reply
from prunery.serving.served import ServedModel


@dataclass(frozen=True)
class Policy:
    key: Literal["none", "predict", "full"] = "full"
    """The least that a caller needs. Only probes, and pages that hold no data, need none."""
    rows: bool = False
    """The body may be a table, and so as large as the settings allow."""
    busy: bool = False
    """Successes are counted, but logged only at the debug level."""
    shortcut: Callable[[ServedModel, Scope, bytes, Limits], Reply] | None = None
    """Answers a small request to a loaded model, before the framework sees it."""

    async def __call__(self) -> None:
        """The gateway has done it all by now."""

    def declared(self) -> list[Any]:
        return [Depends(self)]


def policy_of(route: RouteContext) -> Policy:
    declared = [each.dependency for each in getattr(route, "dependencies", ())]
    return next((each for each in reversed(declared) if isinstance(each, Policy)), Policy())


class Target(NamedTuple):
    """Where a request is going."""

    template: str
    policy: Policy
    params: dict[str, str]
    methods: frozenset[str] | None = None
    """If no route takes the request: the methods that its path does have."""


def finder(api: FastAPI) -> Callable[[str, str], Target]:
    """Finds the target of a method and a path. Any known key may learn that there is none."""
    routes = list(iter_route_contexts(api.routes))

    @lru_cache(maxsize=1024)
    def find(method: str, path: str) -> Target:
        method = "GET" if method == "HEAD" else method
        methods: set[str] = set()
        for route in routes:
            if match := route.path_regex.fullmatch(path):
                methods |= route.methods or set()
                if method in methods:
                    return Target(route.path or "", policy_of(route), match.groupdict())
        return Target("unmatched", Policy("predict"), {}, frozenset(methods))

    return find
