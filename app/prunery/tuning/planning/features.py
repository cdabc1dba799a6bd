"""Which columns a tree may split on, judged from the training rows alone."""

import polars as pl

from prunery.errors import InvalidInput
from prunery.spec import RunSpec
from prunery.tables.table import Table
from prunery.tuning.planning.names import NAMED_LIKE_AN_ID

_FEWEST_TO_JUDGE = 20
"""Among fewer values, all being different says nothing."""

_NEARLY_ALL = 0.95


def choose_features(
    spec: RunSpec, train: Table, unfit: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The features, and the reason for each column that was left out by default.

    `unfit` holds the columns that are already known to have a reason.
    """
    roles = {spec.target: "target", spec.weight: "weight", spec.cv.group: "cv.group"}
    roles[spec.exposure] = "exposure"
    for name in spec.features or ():
        if name in roles:
            raise InvalidInput(f"features names {name!r}, which is the {roles[name]} column.")
    barred = {*roles, *spec.exclude}
    names = [name for name in dict.fromkeys(spec.features or train.columns) if name not in barred]
    if not names:
        raise InvalidInput("No column is left to split on. Check features and exclude.")
    if spec.features is not None:
        return names, {}

    judged = [name for name in names if name not in spec.categorical]
    reasons = {name: unfit.get(name) or _why_not(name, train.cells(name)) for name in judged}
    left_out = {name: reason for name, reason in reasons.items() if reason}
    kept = [name for name in names if name not in left_out]
    return (kept, left_out) if kept else (names, {})


def _why_not(name: str, cells: pl.Series) -> str | None:
    filled = len(cells) - cells.null_count()
    if filled < _FEWEST_TO_JUDGE:
        return None
    if cells.dtype == pl.String:
        cells = cells.drop_nulls()
        sample = cells.gather_every(max(1, filled // 1_000))
        if sample.n_unique() < len(sample) / 10:  # Far too few, with no need to count them all.
            return None
        distinct = cells.n_unique()
        if distinct <= max(_FEWEST_TO_JUDGE - 1, filled / 5):
            return None
        if cells.head(1_000).str.count_matches(" ").to_numpy().mean() >= 4:
            return "free text"
        return "an identifier: most of its values differ" if distinct > filled / 2 else None
    if cells.dtype == pl.Float64 and filled == len(cells):
        if NAMED_LIKE_AN_ID.search(name) and _are_whole_and_distinct(cells, _NEARLY_ALL):
            return "an identifier: a different whole number in every row, or nearly"
        if _counts(cells) and _are_whole_and_distinct(cells):
            return "a row number"
    return None


def _counts(cells: pl.Series) -> bool:
    """Up or down the file. Test rows leave gaps, so not every step is 1."""
    in_order = cells.is_sorted() or cells.is_sorted(descending=True)
    return in_order and (cells.diff().abs() == 1).sum() >= len(cells) / 4


def _are_whole_and_distinct(cells: pl.Series, share: float = 1.0) -> bool:
    return (cells == cells.floor()).all() and cells.n_unique() >= share * len(cells)
