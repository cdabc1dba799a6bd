"""Showing users' text, and advice, on a terminal."""

import shlex
from collections.abc import Sequence

from prunery.errors import Call, Remedy, SetOption
from prunery.text import UNSHOWABLE

_LAYOUT = "\n\u2068\u2069"
"""Line breaks, and the isolates that rules put around right-to-left names."""


def worded(cause: str, remedies: Sequence[Remedy]) -> str:
    """A cause with its remedies, in the command line's words."""
    sentences = [cause]
    for remedy in remedies:
        if isinstance(remedy, SetOption):
            value = "VALUE" if remedy.value is None else shlex.quote(remedy.value)
            sentences.append(f"To {remedy.purpose}, add --read {remedy.option}={value}.")
    if purposes := [remedy.purpose for remedy in remedies if isinstance(remedy, Call)]:
        sentences.append(f"To {' or '.join(purposes)}, use the pages or API of `prunery serve`.")
    return " ".join(sentences)


def inert(text: str) -> str:
    """Text with its control characters spelt out, so that a table cannot command the terminal."""
    return UNSHOWABLE.sub(lambda c: c[0] if c[0] in _LAYOUT else ascii(c[0])[1:-1], text)
