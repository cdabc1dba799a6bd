"""The OpenAPI document: complete enough to read, and plain enough to generate clients from."""

import json
from copy import deepcopy
from functools import cache
from typing import Any

from fastapi import FastAPI, Request
from fastapi.routing import APIRoute, iter_route_contexts

from prunery.api.middleware.policy import policy_of
from prunery.replies.common import Problem

Schema = dict[str, Any]

_UNDESCRIBED = "Successful Response"


def operation_id(route: APIRoute) -> str:
    return route.name + "_by_version" * ("{version}" in route.path)


def document(request: Request) -> Schema:
    prefix = request.scope.get("root_path")
    return _document(request.app) | ({"servers": [{"url": prefix}]} if prefix else {})


@cache
def _document(api: FastAPI) -> Schema:
    """With what the gateway does, which FastAPI cannot see."""
    document = deepcopy(api.openapi())
    components = document["components"]
    problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    components["schemas"] = problem.pop("$defs") | components["schemas"] | {"Problem": problem}
    about = "One of PRUNERY_API_KEYS or PRUNERY_PREDICT_KEYS, if any is set."
    scheme = {"type": "http", "scheme": "bearer", "description": about}
    components["securitySchemes"] = {"key": scheme}
    for route in iter_route_contexts(api.routes):
        for operation in document["paths"].get(route.path, {}).values():
            operation["security"] = [] if policy_of(route).key == "none" else [{"key": []}]
    _add_examples(document)
    for schema in components["schemas"].values():
        for field in schema.get("properties", {}).values():
            _for_generators(field)
    return document


def _for_generators(field: Schema) -> None:
    """A generated client sends every `default`, which would override what `from_run` inherits.
    It also takes a `const` in a union for the only choice."""
    if (default := field.pop("default", None)) not in (None, "", [], {}):
        shown = "" if "$ref" in field else f" The default is `{json.dumps(default)}`."
        field["description"] += shown
    for form in field.get("anyOf", ()):
        if "const" in form:
            form["enum"] = [form.pop("const")]


def _add_examples(document: Schema) -> None:
    """Complete the example of each field that holds objects, and give each body one."""
    schemas = document["components"]["schemas"]
    for schema in schemas.values():
        for field in schema.get("properties", {}).values():
            field["examples"] = [_completed(field["examples"][0], field, schemas)]
    for operations in document["paths"].values():
        for operation in operations.values():
            for body in (operation.get("requestBody", {}), *operation["responses"].values()):
                _describe(body, schemas)


def _describe(body: Schema, schemas: Schema) -> None:
    about = "Done."
    for media in body.get("content", {}).values():
        item = media["schema"].get("items")
        if shape := _object(item or media["schema"], schemas):
            whole = {name: field["examples"][0] for name, field in shape["properties"].items()}
            example = shape.get("examples", [whole])[0]
            media.setdefault("example", [example] if item else example)
            about = shape.get("description", about)
    if body.get("description") == _UNDESCRIBED:
        body["description"] = about


def _completed(example: Any, field: Schema, schemas: Schema) -> Any:
    """The example, with an item in an empty list of objects, and all that an object requires."""
    for form in field.get("anyOf", [field]):
        if isinstance(example, list) and _object(form.get("items", {}), schemas):
            return [_completed(item, form["items"], schemas) for item in example or [{}]]
        if isinstance(example, dict) and (shape := _object(form, schemas)):
            parts = shape["properties"]
            given = {name: parts[name]["examples"][0] for name in shape.get("required", ())}
            return {k: _completed(v, parts[k], schemas) for k, v in (given | example).items()}
        if isinstance(example, dict) and isinstance(each := form.get("additionalProperties"), dict):
            return {key: _completed(value, each, schemas) for key, value in example.items()}
    return example


def _object(schema: Schema, schemas: Schema) -> Schema | None:
    """The schema with named fields that this one is, refers to, or allows besides null."""
    first = schema.get("anyOf", [schema])[0]
    shape = schemas[first["$ref"].rpartition("/")[2]] if "$ref" in first else first
    return shape if "properties" in shape else None
