"""The OpenAPI document has words and an example for everything, and the examples are valid."""

import pytest
from jsonschema_rs import Draft202012Validator

from tests.support.calls import ok


@pytest.fixture(scope="module")
def document(sqlite_service):
    return ok(sqlite_service.client.get("/openapi.json"))


@pytest.fixture(scope="module")
def routes(document):
    return {
        f"{method} {path}": operation
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    }


def fields(node, place=""):
    """Every property of every schema, wherever in the document it is declared."""
    members = node.items() if isinstance(node, dict) else enumerate(node)
    for key, member in members:
        if key == "properties":
            yield from ((f"{place}/{name}", field) for name, field in member.items())
        if isinstance(member, dict | list) and key not in ("example", "examples"):
            yield from fields(member, f"{place}/{key}")


def faults(document, place, schema, examples):
    if not examples:
        return [f"{place} has no example"]
    validator = Draft202012Validator(schema | {"components": document["components"]})
    return [f"{place}: {e.message}" for example in examples for e in validator.iter_errors(example)]


def test_every_route_and_reply_is_described(routes):
    assert "post /v1/models/{ref}/predict" in routes
    for name, route in routes.items():
        assert route.get("description"), name
        for status, reply in route["responses"].items():
            assert reply["description"] not in ("", "Successful Response"), (name, status)
            assert (reply["description"] == "Done.") == ("content" not in reply), (name, status)


def test_every_parameter_and_header(document, routes):
    found = []
    for name, route in routes.items():
        for parameter in route.get("parameters", []):
            place, schema = f"{name} {parameter['name']}", parameter["schema"]
            assert parameter.get("description"), place
            found += faults(document, place, schema, schema.get("examples"))
        for reply in route["responses"].values():
            for header, about in reply.get("headers", {}).items():
                assert about.keys() >= {"description", "example"}, (name, header)
    assert found == []


def test_every_body_has_an_example(document, routes):
    found = []
    for name, route in routes.items():
        for kind, body in {"request": route.get("requestBody", {}), **route["responses"]}.items():
            for media_type, media in body.get("content", {}).items():
                examples = [media["example"]] if "example" in media else []
                found += faults(document, f"{name} {kind} {media_type}", media["schema"], examples)
    assert found == []


def test_every_field(document):
    schemas, declared = document["components"]["schemas"], dict(fields(document))
    assert "/components/schemas/Grid/ccp_alpha" in declared
    assert [name for name, each in (schemas | declared).items() if "description" not in each] == []
    found = [faults(document, name, f, f.get("examples")) for name, f in declared.items()]
    assert [each for each in found if each] == []


def test_a_list_shows_a_whole_item(routes):
    (run,) = routes["get /v1/runs"]["responses"]["200"]["content"]["application/json"]["example"][
        "items"
    ]
    assert run["result"]["selected"]["cv_se"] > 0
