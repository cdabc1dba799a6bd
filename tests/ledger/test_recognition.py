"""Edited tables are recognised, row for row, and unrelated ones never are."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

from prunery.ledger.recognition.hashing import Hashed
from prunery.ledger.recognition.matching import NEW, AtHand, recognise


class Deleted(AtHand):
    def load(self, names):
        return None


@dataclass(frozen=True)
class Sampled(AtHand):
    loads: list

    def sample(self):
        return self.table.sample()

    def load(self, names):
        self.loads.append(names)
        return super().load(names)


def hashed(frame, target="y"):
    return Hashed(frame.with_columns(pl.selectors.integer().cast(pl.Float64)), target)


def link(new, old, kind=AtHand, target="y"):
    return recognise(hashed(new, target), kind(hashed(old)))


def customers(seed, rows=1000):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": [f"C{i:05}" for i in range(rows)],
            "Tenure Months": rng.integers(0, 72, rows),
            "plan": rng.choice(["Basic", "Plus", "Max"], rows),
            "member": rng.random(rows) < 0.3,
            "joined": (rng.integers(0, 900, rows) * 86_400_000_000).astype("datetime64[us]"),
            "charges": pl.Series(rng.uniform(20, 120, rows)).scatter([3, 5], None),
            "usage": rng.exponential(size=rows),
            "y": rng.choice(["No", "Yes"], rows, p=[0.7, 0.3]),
        }
    )


def xor(seed, rows):
    a, b = np.random.default_rng(seed).integers(0, 2, (2, rows))
    return pl.DataFrame({"a": a, "b": b, "y": a ^ b})


def led(seed, rows, noise=0):
    rng = np.random.default_rng(seed)
    digits = np.array([119, 18, 93, 91, 58, 107, 111, 82, 127, 123])
    y = rng.integers(0, 10, rows)
    lights = (digits[y, None] >> np.arange(7) & 1) ^ (rng.random((rows, 7)) < 0.1)
    return pl.DataFrame(np.c_[lights, rng.integers(0, 2, (rows, noise))]).with_columns(y=y)


def normal(seed, rows):
    x = np.random.default_rng(seed).normal(size=(rows, 4))
    return pl.DataFrame(x).with_columns(y=x[:, 0] > 0)


def survey(seed, rows):
    """Skewed answers, so that some rows are common and others are one of a kind."""
    rng = np.random.default_rng(seed)
    return pl.DataFrame(rng.geometric(0.6, (rows, 8))).with_columns(y=rng.random(rows) < 0.3)


def prices(seed, rows):
    """Only the target tells these rows apart."""
    return xor(seed, rows).with_columns(y=np.random.default_rng([seed, 1]).normal(size=rows))


def numbered(source):
    return lambda seed, rows: source(seed, rows).with_row_index()


EDITS = {
    "none": lambda t: t,
    "columns reversed": lambda t: t[:, ::-1],
    "column added": lambda t: t.with_columns(extra=pl.col("charges") * 2),
    "id dropped": lambda t: t.drop("id"),
    "ids dealt afresh": lambda t: t.with_columns(pl.col("id").reverse()),
    "names respelt": lambda t: t.rename({"Tenure Months": "tenure_months"}),
    "cells respelt": lambda t: t.with_columns(
        pl.col("plan").str.to_uppercase(),
        pl.col("member").cast(pl.Int8),
        pl.col("charges").cast(pl.Float32).cast(pl.Float64),
    ),
}
EDITS_THAT_NEED_CELLS = {
    "column dropped": lambda t: t.drop("charges"),
    "column renamed": lambda t: t.rename({"charges": "bill"}),
}
REWRITINGS = {
    "column rescaled": lambda t: t.with_columns(pl.col("charges").log()),
    "column encoded": lambda t: t.with_columns(pl.col("plan").rank("dense")),
    "classes encoded": lambda t: t.with_columns(pl.col("y") == "No"),
    "all encoded": lambda t: t.drop("id").with_columns(pl.col("plan", "y").rank("dense")),
}
EDITS_OF_THE_SAME_ROWS = {
    "gaps filled": lambda t: t.with_columns(pl.col("charges").fill_null(0)),
    "all renamed": lambda t: t.rename(lambda name: name if name == "y" else f"the {name}"),
}
ALL_EDITS = EDITS | EDITS_THAT_NEED_CELLS | REWRITINGS | EDITS_OF_THE_SAME_ROWS
SHUFFLED = np.random.default_rng(0).permutation(1000)


@pytest.mark.parametrize("edit", ALL_EDITS)
def test_the_same_rows_are_placed_after_any_edit(edit):
    old = customers(1)
    assert (link(ALL_EDITS[edit](old[SHUFFLED]), old).origins == SHUFFLED).all()


@pytest.mark.parametrize("edit", [edit for edit in ALL_EDITS if edit != "classes encoded"])
def test_the_same_rows_are_recognised_after_deletion(edit):
    old = customers(1)
    found = link(ALL_EDITS[edit](old[SHUFFLED]), old, Deleted)
    assert found.found.all()
    assert found.among(np.arange(1000) < 200)[SHUFFLED < 200].all()


@pytest.mark.parametrize(
    ("edit", "kind"),
    [(edit, Deleted) for edit in EDITS] + [(edit, AtHand) for edit in EDITS_THAT_NEED_CELLS],
)
@pytest.mark.parametrize(
    "rows", [range(0, 800, 7), range(1000), range(500, 1000), range(790, 1000)]
)
def test_filtered_and_grown_tables_are_placed(edit, kind, rows):
    whole, rows = customers(2), np.random.default_rng(0).permutation(rows)
    found = link(ALL_EDITS[edit](whole[rows]), whole[:800], kind)
    assert (found.origins == np.where(rows < 800, rows, NEW)).all()


@pytest.mark.parametrize("edit", REWRITINGS)
@pytest.mark.parametrize("rows", [range(0, 800, 7), range(1000), range(300, 1000)])
def test_filtered_and_grown_tables_are_placed_despite_rewriting(edit, rows):
    whole, rows = customers(2), np.random.default_rng(0).permutation(rows)
    found = recognise(hashed(REWRITINGS[edit](whole[rows])), Sampled(hashed(whole[:800]), []))
    assert (found.origins == np.where(rows < 800, rows, NEW)).all()


def test_one_distinctive_row_in_common_is_found():
    whole = normal(3, 1999)
    assert list(np.flatnonzero(link(whole[999:], whole[:1000]).found)) == [0]


def test_a_recoded_and_renamed_target_is_recognised():
    old = customers(4)
    new = old.with_columns(left=pl.col("y") == "Yes").drop("y")
    assert link(new, old, Deleted, target="left").found.all()


def test_a_few_coarse_columns_of_a_large_table_are_recognised():
    old = customers(14, rows=5000)
    assert link(old["plan", "member", "y"].reverse(), old, Deleted).found.all()
    assert link(customers(15, rows=5000)["plan", "member", "y"], old) is None


def test_a_design_with_fresh_measurements_is_unrelated():
    def trial(seed, rows):
        plot = pl.int_range(rows)
        return normal(seed, rows).with_columns(plot=plot, block=plot // 5, y=plot % 2)

    assert link(trial(1, 900), trial(2, 1000)) is None


def test_corrected_labels_count_as_new_rows():
    old = customers(5)
    new = old.with_columns(old["y"].clone().scatter(range(20), "Maybe"))
    assert list(np.flatnonzero(~link(new, old).found)) == list(range(20))


def test_copies_of_a_distinctive_row_are_that_row():
    old = normal(6, 300)
    assert (link(pl.concat([old, old]), old).origins == np.tile(range(300), 2)).all()


@pytest.mark.parametrize("source", [xor, led, survey, numbered(xor)])
def test_repeated_rows_keep_their_places_when_a_column_is_added(source):
    old = source(7, 1000)
    assert (link(old.with_columns(extra=1.0), old, Deleted).origins == np.arange(1000)).all()


@pytest.mark.parametrize("source", [survey, prices, numbered(xor), numbered(led)])
def test_overlap_is_found_among_plain_rows(source):
    whole = source(8, 3000)
    found = link(whole[1000:], whole[:2000]).found
    assert found[:1000].all()
    assert found[1000:].mean() < 0.3


@pytest.mark.parametrize(
    "sizes", [(12, 12), (60, 60), (400, 400), (3000, 3000), (2000, 40), (40, 2000)]
)
@pytest.mark.parametrize(
    "source",
    [
        xor,
        led,
        lambda seed, rows: led(seed, rows, noise=17),
        normal,
        survey,
        prices,
        numbered(xor),
        numbered(led),
        numbered(survey),
        lambda seed, rows: customers(seed, rows)["id", "plan", "y"],
    ],
)
def test_samples_from_one_source_are_unrelated(source, sizes):
    for seed in range(0, 20, 2):
        old, new = source(seed, sizes[0]), source(seed + 1, sizes[1])
        just_reordered = old.sort(pl.all()).equals(new.sort(pl.all()))
        assert (link(new, old) is not None) == just_reordered


@pytest.mark.parametrize("source", [customers, normal, survey, xor, lambda *a: led(*a, noise=3)])
@pytest.mark.parametrize("rows", [1000, 600])
def test_the_same_features_with_fresh_labels_are_unrelated(source, rows):
    old = source(9, 1000)
    for seed in range(5):
        assert link(old.with_columns(pl.col("y").shuffle(seed))[:rows], old) is None


def test_sharing_only_names_ids_or_the_target_is_not_enough():
    old, other = customers(10), customers(11)
    assert link(other, old) is None
    assert link(other["id", "y"].with_columns(size=np.arange(1000) / 7), old) is None
    assert link(other.with_columns(old["y"]), old) is None


def test_only_a_table_that_shows_a_match_in_its_sample_is_loaded():
    old, loads = customers(12, rows=5000), []
    earlier = Sampled(hashed(old), loads)
    assert recognise(hashed(customers(13, rows=4000).drop("plan")), earlier) is None
    assert recognise(hashed(old["member", "plan", "y"][:4000]), earlier) is None
    assert not loads
    assert recognise(hashed(old.drop("plan")[4800:]), earlier).found.all()
    assert len(loads) == 1


def test_stored_hashes_never_change():
    frame = pl.DataFrame(
        {
            "number": [1.5, None, 1e300, -0.0],
            "text": ["Ünï", "", None, "b"],
            "flag": [True, False, None, True],
            "time": np.array(["2024-01-31", "1900-01-01", "NaT", "2100-01-01"], "datetime64[us]"),
            "y": ["a", "b", "a", None],
        }
    )
    table = Hashed(frame, "y")
    assert table.index(table.names).digests.tolist() == [
        5770384684413286349,
        8926432209179631126,
        15044789640534240219,
        16754759618044612929,
    ]
    assert [column.fingerprint for column in table.columns.values()] == [
        9935546407085260186,
        14446177864149730369,
        4424114615346315988,
        1236991616491686642,
    ]
