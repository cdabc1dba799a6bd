"""Whether one model can take another's place without its callers noticing."""

from collections.abc import Iterator

from prunery.model.frozen import FrozenModel
from prunery.model.rules import literal
from prunery.text import listed, named, quoted


def breaking_changes(old: FrozenModel, new: FrozenModel) -> list[str]:
    """Each way in which a request that suits `old` could fail or mean something else to `new`."""
    return [*_answers(old, new), *_inputs(old, new)]


def _answers(old: FrozenModel, new: FrozenModel) -> Iterator[str]:
    before, after = (list(map(literal, model.classes or [])) for model in (old, new))
    if old.target.name != new.target.name:
        yield f"the target is {quoted(new.target.name)}, not {quoted(old.target.name)}"
    elif old.task != new.task:
        yield f"the task is {new.task}, not {old.task}"
    elif old.exposure != new.exposure:
        was, now = (quoted(model.exposure) if model.exposure else "row" for model in (old, new))
        yield f"it predicts per {now}, not per {was}"
    elif before != after:
        changed = listed(sorted(set(before) ^ set(after))) or "their order"
        yield f"the classes differ in {changed}"


def _inputs(old: FrozenModel, new: FrozenModel) -> Iterator[str]:
    sent = {feature.name: feature.column for feature in old.required}
    needed = {feature.name: feature.column for feature in new.required}
    if added := [name for name in needed if name not in sent]:
        yield f"it newly requires {named(added)}"
    for name, column in needed.items():
        was = sent.get(name, column)
        if was.type != column.type:
            yield f"{quoted(name)} has the type {column.type}, not {was.type}"
        elif was.decimal != column.decimal:
            yield f"{quoted(name)} has the decimal mark {column.decimal!r}, not {was.decimal!r}"
        elif was.date_format not in (None, column.date_format):
            yield f"{quoted(name)} no longer reads dates written as {was.date_format}"
    # A 2-D tensor of another width is refused. One of the same width would be misread silently.
    if len(old.features) == len(new.features):
        pairs = zip(old.features, new.features, strict=True)
        if moved := [
            b.name for a, b in pairs if a.name != b.name and b.name in sent.keys() & needed
        ]:
            yield f"the position of {named(moved)} among the features has changed"
