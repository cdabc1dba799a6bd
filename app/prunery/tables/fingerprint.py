"""A table's identity: its names, types and values, however they were written."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from prunery.tables.table import Table

_ROWS_AT_ONCE = 2**18


def content_hash(table: Table) -> str:
    """Equal for equal typed tables. It hashes plain values, so no library's version matters."""
    header = [table.frame.height, [(c.name, c.type) for c in table.columns.values()]]
    digest = hashlib.sha256(json.dumps(header).encode())
    if table.frame.height < _ROWS_AT_ONCE:
        parts = list(map(_column_hash, table.frame))
    else:
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            parts = list(pool.map(_column_hash, table.frame))
    digest.update(b"".join(parts))
    return digest.hexdigest()


def _column_hash(column: pl.Series) -> bytes:
    digest = hashlib.sha256()
    for start in range(0, len(column), _ROWS_AT_ONCE):
        cells = column.slice(start, _ROWS_AT_ONCE).alias("")
        if cells.has_nulls():
            digest.update(b"gaps" + np.packbits(cells.is_null().to_numpy()).tobytes())
            cells = cells.drop_nulls()
        if cells.dtype == pl.String:
            digest.update(cells.str.len_bytes().to_numpy().astype("<u4").data)
            digest.update(cells.str.join().item().encode())
        elif cells.dtype == pl.Float64:
            digest.update((cells.to_numpy() + 0.0).astype("<f8", copy=False).data)  # −0 is 0
        else:
            digest.update(cells.cast(pl.Int64).to_numpy().astype("<i8", copy=False).data)
    return digest.digest()
