"""Phrases that notes and errors share. Whatever comes from a file is kept short."""

import difflib
import json
import re
from collections.abc import Collection, Iterable

UNSHOWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
"""What would break a line, command a terminal, turn the text around it or make XML invalid."""

_SHOWN = 5
_LONGEST = 60


def scrubbed(text: str) -> str:
    """`text` with "?" for each lone surrogate, which no encoding can hold."""
    return text.encode(errors="replace").decode()


def quoted(text: object) -> str:
    text = scrubbed(str(text))
    return json.dumps(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…", ensure_ascii=False)


def listed(items: Iterable[str], total: int | None = None) -> str:
    """The first few of `items`, and how many more there are in `total`."""
    items = list(items)
    shown = items[:_SHOWN]
    more = (len(items) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def named(names: Iterable[object]) -> str:
    return listed(map(quoted, names))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def nearest(name: str, candidates: Iterable[str], names: Iterable[str]) -> str:
    """A sentence that helps to find the column that was meant, among a file's `names`."""
    close = difflib.get_close_matches(name[:_LONGEST], [n[:_LONGEST] for n in candidates], 1)
    if close:
        return f"The nearest name in the file is {quoted(close[0])}."
    return f"The file has {named(names)}."


def no_such_column(option: str, name: str, names: Collection[str]) -> str:
    hint = nearest(name, names, names)
    return f"`{option}` names {quoted(name)}, which is not a column. {hint}"


def number(value: float) -> str:
    """Three significant digits, or every whole one."""
    if 100 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:z#.3g}".removesuffix(".") if value else "0"


def abridged(text: str) -> str:
    """At most 200 characters, from both ends."""
    return text if len(text) <= 200 else f"{text[:150]} … {text[-40:]}"
