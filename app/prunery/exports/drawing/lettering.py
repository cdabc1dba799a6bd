"""Fitting users' text into a drawing, where nothing wraps by itself."""

import textwrap
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache


def ems(text: str) -> float:
    """Room enough for text in any usual sans-serif font, which only the viewer can measure."""
    return sum(map(_ems, text))


@cache
def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Cf", "Mn"):
        return 0.0
    if character in " ,.:;'!|ijlftrI()-/":
        return 0.38
    if character in "mwMW@%…" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.63 if character.islower() or character.isdigit() else 0.78


def wrap(phrases: Iterable[str], room: int) -> list[str]:
    """Lines of at most `room` characters. They break inside a phrase only if it needs two."""
    lines: list[str] = []
    for phrase in phrases:
        if lines and len(joined := f"{lines[-1]} {phrase}") <= room:
            lines[-1] = joined
        elif len(phrase) <= room:
            lines.append(phrase)
        else:
            lines += textwrap.wrap(phrase, room)
    return lines


def shorten(text: str, room: int) -> str:
    """Text cut in the middle, since long names often differ only at one end."""
    if len(text) <= room:
        return text
    tail = room // 3
    return f"{text[: room - tail - 1]}…{text[-tail:]}"


def abbreviations(texts: Iterable[str], room: int) -> dict[str, str]:
    """Each text in about `room` characters, and no two alike."""
    alike = defaultdict(list)
    for text in dict.fromkeys(texts):
        alike[shorten(text, room)].append(text)
    found, edge = {}, room // 4
    for short, group in alike.items():
        if len(group) == 1:
            found[group[0]] = short
            continue
        # Keep the stretch in which they differ, with a little on each side of it.
        start = max(edge, _shared(group) - edge // 2)
        shared_end = max(edge, _shared([text[::-1] for text in group]) - edge // 2)
        for text in group:
            middle = shorten(text[start:-shared_end], room - 2 * edge - 2)
            found[text] = f"{text[:edge]}…{middle}…{text[-edge:]}"
    uses = Counter(found.values())
    return {
        text: short if uses[short] == 1 else f"{short} ({number})"
        for number, (text, short) in enumerate(found.items(), 1)
    }


def _shared(texts: list[str]) -> int:
    """How many characters they all start with."""
    first, last = min(texts), max(texts)
    return next((i for i, character in enumerate(first) if character != last[i]), len(first))
