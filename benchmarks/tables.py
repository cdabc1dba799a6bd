"""The tables that benchmarks run on: generated ones of any shape, or your own files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from prunery.limits import Limits
from prunery.tables.options import ReadOptions
from prunery.tables.reader import read_table
from prunery.tables.table import DTYPES, Column, Table

FILE_HELP = "a table of your own, as FILE:TARGET or FILE:TARGET:EXCLUDED,EXCLUDED"


@dataclass(frozen=True)
class Sample:
    name: str
    frame: pl.DataFrame
    target: str = "y"

    @property
    def table(self) -> Table:
        types = {dtype: name for name, dtype in DTYPES.items()}
        columns = {c.name: Column(name=c.name, type=types[c.dtype]) for c in self.frame}
        return Table(self.frame, columns)


def from_file(argument: str) -> Sample:
    path, target, *excluded = argument.split(":")
    frame = read_table(Path(path), ReadOptions(), Limits()).frame
    dropped = excluded[0].split(",") if excluded else []
    return Sample(Path(path).name.split(".")[0], frame.drop(dropped).drop_nulls(target), target)


def generated(rows: int, columns: int, kind: str, classes: int, seed: int = 0) -> Sample:
    """A noisy, nonlinear target of the first five columns. With no classes, it is a number."""
    rng = np.random.default_rng([seed, rows, columns, classes])
    x = rng.normal(size=(columns, rows))
    if kind in ("few-valued", "categorical"):
        x = np.clip(np.round(2 * x), -4, 4) / 2
    elif kind == "mostly-zero":
        x *= rng.random(x.shape) < 0.2
    y = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + np.abs(x[4])
    y += 0.4 * y.std() * rng.normal(size=rows)
    y -= y.min()  # Never negative, for the poisson criterion.
    if kind == "half-missing":
        x[rng.random(x.shape) < 0.5] = np.nan
    frame = pl.DataFrame({f"x{i}": column for i, column in enumerate(x)}, nan_to_null=True)
    if kind == "categorical":
        frame = frame.select(
            ("level " + pl.col(name).cast(pl.String)).alias(name) for name in frame.columns
        )
    target = pl.Series(y)
    if classes:
        target = "class " + pl.Series(y.argsort().argsort() * classes // rows).cast(pl.String)
    task = f"{classes} classes" if classes else "regression"
    return Sample(f"{rows:,} × {columns:,} {kind}, {task}", frame.with_columns(y=target))


def waveform(rows: int, rng: np.random.Generator) -> Sample:
    """Breiman et al. (1984): noisy blends of two of three triangular waves, at 21 points."""
    waves = np.maximum(6 - np.abs(np.arange(1, 22) - np.array([[7], [15], [11]])), 0)
    y, blend = rng.integers(0, 3, rows), rng.random((rows, 1))
    x = blend * waves[np.array([0, 0, 1])[y]] + (1 - blend) * waves[np.array([1, 2, 2])[y]]
    return _labelled("waveform", x + rng.normal(size=x.shape), y)


def led(rows: int, rng: np.random.Generator) -> Sample:
    """Breiman et al. (1984): a digit's seven segments, each wrong one time in ten, and 17 coins."""
    lit = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]
    digits = np.array([[segment in digit for segment in "abcdefg"] for digit in lit])
    y = rng.integers(0, 10, rows)
    x = np.hstack([digits[y] ^ (rng.random((rows, 7)) < 0.1), rng.random((rows, 17)) < 0.5])
    return _labelled("LED", x.astype(float), y)


def _labelled(name: str, x: np.ndarray, y: np.ndarray) -> Sample:
    frame = pl.DataFrame({f"x{i}": column for i, column in enumerate(x.T)})
    return Sample(name, frame.with_columns(y="class " + pl.Series(y).cast(pl.String)))
