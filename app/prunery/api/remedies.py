"""Remedies in the words of HTTP."""

import json
from collections.abc import Iterable
from typing import TypeVar
from urllib.parse import quote, urlencode

from fastapi import FastAPI, Request
from fastapi.routing import iter_route_contexts

from prunery.errors import Call, Remedy
from prunery.replies.models import ModelView
from prunery.replies.runs import RunView

_View = TypeVar("_View", RunView, ModelView)


def advised(request: Request, view: _View) -> _View:
    """The view, with the ways on added to its test's message."""
    test = view.test if isinstance(view, ModelView) else view.result and view.result.test
    if test and test.remedies:
        test.cause = test.message or ""
        test.message = worded(request.app, test.cause, test.remedies)
    return view


def worded(api: FastAPI, cause: str, remedies: Iterable[Remedy]) -> str:
    return " ".join([cause, *(f"To {each.purpose}, {_request(api, each)}." for each in remedies)])


def _request(api: FastAPI, remedy: Remedy) -> str:
    if not isinstance(remedy, Call):
        value = "…" if remedy.value is None else quote(remedy.value, safe="/:,")
        return f"add {remedy.option}={value} to the URL's query"
    route = next(r for r in iter_route_contexts(api.routes) if r.name == remedy.operation)
    method, given = min(route.methods or ()), remedy.arguments
    request = f"{method} {route.path}".format_map(given)
    if not (rest := {k: v for k, v in given.items() if k not in route.param_convertors}):
        return request
    rest = {name: "…" if value is None else value for name, value in rest.items()}
    if route.body_field is None:
        return f"{request}?{urlencode(rest)}"
    return f"{request} with {json.dumps(rest, ensure_ascii=False)}"
