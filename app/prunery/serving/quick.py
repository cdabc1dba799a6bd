"""Small, plain predictions, which cost less than a hop to a thread would.

Each function gives the reply that the same `Order` would, or else raises `NotPlain`.
"""

import simdjson
from starlette.types import Scope

from prunery.arrays import Floats
from prunery.limits import Limits
from prunery.model.plain import NotPlain
from prunery.serving import tensor_replies, tensors
from prunery.serving.answers import Extras, Reply, as_json, preferred
from prunery.serving.served import Answer, ServedModel

_EXTRAS = {b"": Extras(), b"explain=false": Extras(), b"explain=true": Extras(explain=True)}
_HEADER_LENGTH = tensors.HEADER_LENGTH.encode()
_MOST_NUMBERS = 100_000
_MOST_EXPLAINED = 100
_PARSER = simdjson.Parser()


def predict(served: ServedModel, scope: Scope, body: bytes, limits: Limits) -> Reply:
    extras, accept = _EXTRAS.get(scope["query_string"]), dict(scope["headers"]).get(b"accept")
    if extras is None or (accept and preferred(accept.decode("latin-1")) != "json"):
        raise NotPlain
    answer = _answer(served, served.plain.rows(body), limits, extras.explain)
    return Reply(as_json(served, answer, extras), answer=answer)


def infer(served: ServedModel, scope: Scope, body: bytes, limits: Limits) -> Reply:
    if scope["path_params"].get("version", served.id) != served.id:
        raise NotPlain
    length = dict(scope["headers"]).get(_HEADER_LENGTH)
    request = tensors.parse(body, None if length is None else length.decode("latin-1"), _PARSER)
    answer = _answer(served, tensors.plain_values(served, request), limits)
    return tensor_replies.reply(served, scope["path_params"]["ref"], request, answer)


def _answer(served: ServedModel, values: Floats, limits: Limits, explain: bool = False) -> Answer:
    """A small body can still ask for a large reply."""
    rows = values.shape[1]
    if rows * served.width > _MOST_NUMBERS or (explain and rows > _MOST_EXPLAINED):
        raise NotPlain
    return served.predict(values, limits)
