"""Showing users' text, and advice, on a terminal."""

import shlex
import sys
from collections.abc import Sequence

from prunery.errors import Call, Remedy, SetOption
from prunery.text import UNSHOWABLE

_LAYOUT = "\n\u2068\u2069"
"""Line breaks, and the isolates that rules put around right-to-left names."""


def worded(cause: str, remedies: Sequence[Remedy]) -> str:
    """A cause with its remedies, in the command line's words."""
    sentences, elsewhere = [cause], []
    for remedy in remedies:
        if isinstance(remedy, SetOption):
            value = "VALUE" if remedy.value is None else shlex.quote(remedy.value)
            sentences.append(f"To {remedy.purpose}, add --read {remedy.option}={value}.")
        elif command := _command(remedy):
            sentences.append(f"To {remedy.purpose}, run `prunery {command}`.")
        else:
            elsewhere.append(remedy.purpose)
    if elsewhere:
        sentences.append(f"To {' or '.join(elsewhere)}, use the pages or API of `prunery serve`.")
    return " ".join(sentences)


def _command(call: Call) -> str | None:
    given = call.arguments
    if call.operation == "score_model":
        return (
            f"test {given['ref']}"
            + " FILE" * ("dataset_id" in given)
            + " --reuse" * ("reuse" in given)
        )
    if call.operation == "set_alias":
        return f"alias {given['name']} {given['model_id']}" + " --force" * ("force" in given)
    return None


def write(content: bytes) -> None:
    """A file's content: as it is into a file or pipe, and inert on a terminal."""
    if sys.stdout.isatty():
        content = inert(content.decode(errors="replace")).encode()
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def inert(text: str) -> str:
    """Text with its control characters spelt out, so that a table cannot command the terminal."""
    return UNSHOWABLE.sub(lambda c: c[0] if c[0] in _LAYOUT else ascii(c[0])[1:-1], text)
