"""Showing users' text on a terminal."""


def inert(text: str) -> str:
    """Text with its control characters spelt out, so that a table cannot command the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
