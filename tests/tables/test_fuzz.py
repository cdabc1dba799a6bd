"""Seeded damage to files. FUZZ_ROUNDS makes it longer, as `make fuzz` does."""

import os
import random
import re

import polars as pl
import pytest

from prunery.errors import InvalidInput, TooLarge
from tests.support.reading import read, read_as, workbook, written, zipped

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "120"))
FRAME = pl.DataFrame({"n": [1.5, None], "day": ["2024-01-31", "NA"], "note": ["a", "b"]})
TEXTS = {
    "csv": 'n,day,note\n1.5,31/01/2024,"a, b"\n$2,01/02/2024 10:00,NA\n3,,true\nTotal,6.5,\n',
    "margins": "Title\n\ng;n;t\n;kg;\nN;1;9:30\nN;2;26:00\nN Total;3;\nS;4;1h\nS Total;4;\n\nA b",
    "aligned": 'n    day   note\n1.5  9:00  "a b"\n2    9:30  c\\" d\n',
    "json": '[{"n": 1.5, "day": "2024-01-31", "note": {"a": [1]}},\n {"n": null, "note": "x"}]',
    "split": '{"dataframe_split": {"columns": ["n", "day", "note"], "data": [[1, null, "a"]]}}',
}
CONFINED = {
    "arff": "@relation t\n@attribute n real\n@attribute day date\n@attribute k {a}\n@data\n1,?,a",
    "zip": zipped({"t.csv": TEXTS["csv"]}),
    "parquet": written(FRAME.write_parquet),
    "workbook": workbook({"A": "0%"}, ["C2:C3"], Data=[FRAME.columns, *FRAME.rows()]),
}
PIECES = [bytes([byte]) for byte in b'",;|\t\n\r\0 {}[]:09e-\\#%.\xe9\x81'] + [
    b"\n\n",
    b"  ",
    b"NA",
]


def damaged(content, rng):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.randint(1, 4)):
        at, start = rng.randrange(len(data)), rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 9])] = rng.choice([*PIECES, data[start : start + 20]])
    return bytes(data)


def outcome(reader, *arguments):
    """A table, or None for a refusal. A crash of the confined process is no refusal."""
    try:
        return reader(*arguments)
    except (InvalidInput, TooLarge) as error:
        if "Traceback" in str(error.__cause__) or "seconds" in str(error):
            raise AssertionError(f"{arguments[-1]!r}: {error.__cause__}") from error
        return None
    except Exception as error:
        raise AssertionError(repr(arguments[-1])) from error


@pytest.mark.parametrize("name", TEXTS | CONFINED)
def test_any_damage_gives_a_table_or_a_refusal(name):
    rng, model = random.Random(name), read("n,day,note\n1.5,31/01/2024,a\n")
    refusals = 0
    for _ in range(ROUNDS if name in TEXTS else ROUNDS // 6):
        content = damaged((TEXTS | CONFINED)[name], rng)
        table, rows = outcome(read, content), outcome(read_as, model, content)
        refusals += table is None
        assert table is None or table.frame.height
        assert rows is None or rows[0].schema == model.frame.schema
    assert refusals


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_row_is_lost_without_a_note(delimiter):
    rng, tables = random.Random(delimiter), 0
    for _ in range(ROUNDS):
        rows = [[f"<{i}>", str(rng.randrange(9)), rng.choice("ab"), "9:30"] for i in range(8)]
        for _ in range(rng.randint(1, 3)):
            row, at = rng.choice(rows), rng.randint(1, 3)
            row[at : at + 1] = rng.choice(
                [[""], ['"'], ['"a'], ['b"'], ["Total"], ["a\\"], [], ["a", "1"]]
            )
        content = "".join(delimiter.join(row) + "\n" for row in [["mark", "n", "k", "t"], *rows])
        if table := outcome(read, content):
            tables += 1
            skipped = any(
                re.match("Skipped.* (row|line|remark|totals)|Some quoted cells span", n)
                for n in table.notes
            )
            assert table.frame.height >= 8 or skipped, content
    assert tables
