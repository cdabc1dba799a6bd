import numpy as np
import polars as pl

from prunery.storage import datasets
from prunery.storage.schema import Chunk
from prunery.tables.table import Column, Table


def test_any_rows_and_columns_come_back_across_chunks(database, monkeypatch):
    monkeypatch.setattr(datasets, "_CHUNK_BYTES", 300)
    rng = np.random.default_rng(0)
    names = ["*", "^a.*$", "nul\0", "a"]
    cells = {name: rng.random(100).tolist() for name in names}
    table = Table(pl.DataFrame(cells), {name: Column(name=name, type="number") for name in names})
    with database.writing() as session:
        dataset, _ = datasets.add(session, datasets.describe(table, "0" * 64, "t"), table.frame)
        assert session.query(Chunk).count() > 10
        for _ in range(60):
            start, length = int(rng.integers(0, 110)), int(rng.integers(1, 40))
            wanted = rng.permutation(4)[: rng.integers(1, 5)]
            part = datasets.load(
                session, dataset.id, [names[i] for i in wanted], range(start, start + length)
            )
            assert part.frame.to_dict(as_series=False) == {
                names[i]: cells[names[i]][start : start + length] for i in wanted
            }
        for wanted in (names, names[:1], names[1:3]):
            whole = datasets.load(session, dataset.id, wanted).frame
            assert whole.to_dict(as_series=False) == {name: cells[name] for name in wanted}
        datasets.delete(session, dataset.id)
        assert session.query(Chunk).count() == 0
