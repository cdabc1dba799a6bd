"""Category labels: which spellings are one label, and which known level a spelling means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

import polars as pl

from prunery.tables.values.missing import PADDING
from prunery.tables.values.times import is_span, parse_spans

BOOLEANS = {"true": True, "false": False}
BOOLEAN_WORDS = BOOLEANS | {
    **dict.fromkeys(["t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["f", "no", "n", "0", "0.0"], False),
}
"""What is read in a column that is already known to be boolean."""

_ODD_SPACES = "\xa0\u202f\0"
_PLAIN_SPACES = str.maketrans(dict.fromkeys(_ODD_SPACES, " "))
_PLAIN_PUNCTUATION = str.maketrans("’‘“”–—", "''\"\"--")
_DECIMAL = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?")


def tidy(text: str) -> str:
    """A name or label without the differences that no one can see."""
    text = text.strip(PADDING)
    if text.isascii() and "\0" not in text:
        return text
    return unicodedata.normalize("NFC", text).translate(_PLAIN_SPACES)


def tidied(text: pl.Series) -> pl.Series:
    """`tidy` for a whole column, which is copied only if some cell may need it."""
    if not text.str.contains(r"[^ -~]|^ | $").any():
        return text
    text = text.str.strip_chars(PADDING).str.normalize("NFC")
    return text.str.replace_many(list(_ODD_SPACES), [" "])


def folded(label: str, keep_case: bool = False) -> str:
    """Equal for labels that differ by case, spacing, type style or a final full stop."""
    if not label.isascii():
        label = unicodedata.normalize("NFKC", label).translate(_PLAIN_PUNCTUATION)
    label = " ".join(label.split())
    label = label.removesuffix(".") or label
    return label if keep_case else label.casefold()


def match_levels(labels: Iterable[str], levels: Sequence[str], keep_case: bool) -> dict[str, str]:
    """For labels that are not levels, the one level that they spell differently, if there is one.

    A number fits a level of the same value, so 2134 finds the postcode 02134. So does a time.
    """
    labels, spans = list(labels), {}
    if any(":" in label and is_span(label) for label in labels):
        texts = [*labels, *levels]
        spans = dict(zip(texts, parse_spans(pl.Series(texts)), strict=True))

    def key(label: str) -> object:
        if spans.get(label) is not None:
            return "microseconds", spans[label]
        return Decimal(label) if _DECIMAL.fullmatch(label) else folded(label, keep_case)

    fitting = defaultdict(list)
    for level in levels:
        fitting[key(level)].append(level)
    fits = {label: fitting[key(label)] for label in labels}
    return {label: found[0] for label, found in fits.items() if len(found) == 1}


def name_key(name: str) -> str:
    """Equal for `Monthly Charges`, `monthly_charges` and `MonthlyCharges`."""
    return re.sub(r"[\s_-]+", "", folded(name))


def respelt(text: pl.Series, changes: Mapping[str, str | None]) -> pl.Series:
    changes = {old: new for old, new in changes.items() if old != new}
    return text.replace(list(changes), list(changes.values())) if changes else text


def parse_booleans(text: pl.Series, words: Mapping[str, bool]) -> pl.Series:
    meanings = {c: words.get(c.strip(PADDING).lower()) for c in text.unique().drop_nulls()}
    return text.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
