"""Whole examples for the OpenAPI document, put together from those of single fields."""

from typing import Any

Schema = dict[str, Any]

_UNDESCRIBED = "Successful Response"


def add_examples(document: Schema) -> None:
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
        if shape := _object(media["schema"], schemas):
            whole = {name: field["examples"][0] for name, field in shape["properties"].items()}
            media.setdefault("example", shape.get("examples", [whole])[0])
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
