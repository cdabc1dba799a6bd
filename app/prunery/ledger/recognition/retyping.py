"""Seeing through a change of types: the same file, read with other options or by another release.

Sampled rows show how each column was read before. Of a deleted dataset only fingerprints are left,
which show it if the rows are just the same.
"""

from itertools import islice

import numpy as np
import polars as pl

from prunery.ledger.recognition.hashing import Hashed, Hashes, Profile
from prunery.tables.rereading import readings

_LEAST_GAIN = 3
"""Sampled cells that another reading must have beyond those of the present one."""


def as_read_before(
    table: Hashed, earlier: Profile, shared: dict[str, str], sample: Hashes | None
) -> Hashed | None:
    """The table with its columns read as the earlier one's were, unless that changes nothing."""
    chosen = {}
    if sample is not None:
        cells = dict(zip((earlier.target, *earlier.columns), sample, strict=True))
        for old, name in (shared | {earlier.target: table.target}).items():
            found = [np.isin(cells[old], values).sum() for values in table.sampled_readings(name)]
            if max(found) >= min(found[0] + _LEAST_GAIN, len(cells[old])):
                chosen[name] = int(np.argmax(found))
    elif (table.n_rows, table.label_collision) == (earlier.n_rows, earlier.label_collision):
        for old, name in shared.items():
            was = earlier.columns[old].fingerprint
            if table.columns[name].fingerprint != was and was in table.fingerprints(name):
                chosen[name] = table.fingerprints(name).index(was)
    if not any(chosen.values()):
        return None
    columns = (
        next(islice(readings(table.frame[name].alias("")), chosen.get(name, 0), None)).alias(name)
        for name in table.frame.columns
    )
    return Hashed(pl.DataFrame(list(columns)), table.target)
