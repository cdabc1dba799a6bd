"""Seeing through the edits that rewrite whole columns: encoding, rescaling, recoding the classes.

A sample of the earlier table's rows shows which columns to disregard and what each class became.
This only prepares a join, which still decides whether rows are the same.
"""

from collections import Counter

import numpy as np

from prunery.arrays import Ints
from prunery.ledger.recognition.hashing import (
    LABEL_BITS,
    Hashed,
    Hashes,
    Profile,
    digest,
    find,
    rare,
)

FEW_VALUES = 50
"""A column with no more than this, all of them new, was encoded. Any other may be new data."""
LEAST_ROWS = 5
"""Sampled rows that must be found: in all, and for each class that is to be restored."""


def see_through(
    table: Hashed, earlier: Profile, shared: dict[str, str], sample: Hashes
) -> tuple[Hashed, dict[str, str]] | None:
    """The table with its earlier classes, and those of `shared` that have kept their values.

    None if nothing was rewritten, or if the sampled rows are not found on what is left.
    """
    cells = dict(zip(earlier.columns, sample[1:], strict=True))
    least = min(1, table.n_rows / earlier.n_rows) / 2
    kept = {old: name for old, name in shared.items() if table.holds(name, cells[old]) >= least}
    telling = [old for old in kept if not earlier.columns[old].serial]
    doubtful = [old for old in shared.keys() - kept if earlier.columns[old].distinct > FEW_VALUES]
    recoded = table.holds(table.target, sample[0]) < 1 and earlier.label_collision > 1 / FEW_VALUES
    if len(telling) <= len(doubtful) or (kept == shared and not recoded):
        return None

    index = table.index(list(kept.values()))
    keys = digest(sample[0], map(cells.__getitem__, kept)) >> LABEL_BITS
    at, _ = find(keys << LABEL_BITS, index.digests)
    found = index.digests[at] >> LABEL_BITS == keys
    chance = table.unlabelled_collision([kept[old] for old in telling])
    rivals = table.n_rows if len(telling) == len(kept) else 1  # An id leaves one row to match.
    # Rows that are found as they stand show no rewriting.
    intact = digest(sample[0], map(cells.__getitem__, shared))
    matches = int(found.sum() - find(intact, table.index(list(shared.values())).digests)[1].sum())
    if matches < LEAST_ROWS or not rare(matches, len(found), chance * rivals):
        return None
    return (
        _restored(table, index.positions[at[found]], sample[0][found]) if recoded else table
    ), kept


def _restored(table: Hashed, rows: Ints, earlier_labels: Hashes) -> Hashed:
    """The table with each class as it mostly was in these rows, if they can show that."""
    labels = table.cells(table.target)
    pairs = Counter(zip(labels[rows].tolist(), earlier_labels.tolist(), strict=True))
    was = dict(pair for pair, _ in reversed(pairs.most_common()))
    if not len(set(was.values())) == len(was) <= len(rows) / LEAST_ROWS:
        return table
    restored = labels.copy()
    for label, earlier in was.items():
        restored[labels == np.uint64(label)] = earlier
    return table.relabelled(restored)
