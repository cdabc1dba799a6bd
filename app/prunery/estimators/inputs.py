"""A frame's columns as the numbers that a model's tree sees."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prunery.arrays import Floats
from prunery.errors import InvalidInput
from prunery.frames import Frame, columns_of, has_names, is_pandas
from prunery.model.encoding import encode
from prunery.model.frozen import FrozenModel
from prunery.model.plain import NotPlain, PlainReader

_FEW_ROWS = 100
"""Up to here, looking up each value in Python is quicker than starting the table reader."""
_BLOCK_CELLS = 2**17
"""A block stays in the processor's cache from being gathered to being routed."""


class FrameReader:
    """Reads the required columns as the service would. Plain values take a shorter way there."""

    def __init__(
        self,
        model: FrozenModel,
        names: Sequence[str],
        by_name: bool = True,
        owner: str = "the model",
    ) -> None:
        """`names` are those of an array's columns. Errors speak of the `owner`."""
        self._arguments = model, names, by_name, owner
        self._model, self._names, self._by_name, self._owner = self._arguments
        self._required = required = model.required
        self._plain = PlainReader(required)
        self._is_number = [
            f.column.type == "number" and f.levels is None and not f.column.missing
            for f in required
        ]
        self._doubtful = cache(self._find_doubtful)

    def __reduce__(self) -> tuple[Any, ...]:
        return FrameReader, self._arguments

    def blocks(self, frame: Frame, read: Mapping[str, Any] | None = None) -> Iterator[Floats]:
        """Encoded (required, rows) matrices that hold the frame's rows, in order."""
        cells, height = self._cells(frame)
        if not height:
            yield np.empty((len(cells), 0))
            return
        columns = [None if read else self._quickly(i, each) for i, each in enumerate(cells)]
        if rest := [i for i, column in enumerate(columns) if column is None]:
            for i, column in zip(rest, self._thoroughly(rest, cells, read), strict=True):
                columns[i] = column
        step = _BLOCK_CELLS // (len(columns) + 1) + 1
        for start in range(0, height, step):
            block = np.empty((len(columns), min(step, height - start)))
            for out, column in zip(block, columns, strict=True):
                out[:] = column[start : start + step]  # type: ignore[index]
            if np.isinf(block).any():
                self._thoroughly(range(len(cells)), cells, read)  # It refuses, and says where.
            yield block

    def _cells(self, frame: Frame) -> tuple[list[Any], int]:
        """The required columns as they came, and the number of rows."""
        wanted = [feature.name for feature in self._required]
        by_name = self._by_name and has_names(frame)
        if by_name and isinstance(frame, pl.DataFrame):
            with suppress(pl.exceptions.ColumnNotFoundError):
                return list(map(frame.get_column, wanted)), frame.height
        elif by_name and is_pandas(frame, "DataFrame") and frame.columns.is_unique:
            with suppress(KeyError):
                return [frame[name] for name in wanted], len(frame)
        columns = columns_of(frame)
        if not by_name:
            if len(columns) != len(self._names):
                raise InvalidInput(
                    f"X has {len(columns)} features, but {self._owner} is expecting "
                    f"{len(self._names)} features as input. With no names, they go by position."
                )
            columns = dict(zip(self._names, columns.values(), strict=True))
        if not columns.keys() >= set(wanted):
            from prunery.tables.convert import match_names

            wanted = list(match_names(wanted, columns).values())
        try:
            (height,) = set(map(len, columns.values())) or {0}
        except (TypeError, ValueError):
            raise InvalidInput("Give columns of one length, or a list of records.") from None
        return [columns[name] for name in wanted], height

    def _quickly(self, index: int, cells: Any) -> NDArray[Any] | None:
        if self._is_number[index] and (numbers := _numbers(cells)) is not None:
            return self._widened(index, numbers) if numbers.dtype == np.float32 else numbers
        if len(cells) <= _FEW_ROWS and _is_listed_as_is(cells):
            with suppress(NotPlain):
                return self._plain.column(index, [None if v != v else v for v in _listed(cells)])
        return None

    def _thoroughly(
        self, chosen: Sequence[int], cells: list[Any], read: Mapping[str, Any] | None
    ) -> Floats:
        # Slow to import, and a frame of numbers has no need of it.
        from prunery.estimators.tables import typed_like

        features = [self._required[i] for i in chosen]
        columns = {self._required[i].name: cells[i] for i in chosen}
        return encode(typed_like(columns, features, read), features)

    def _widened(self, index: int, numbers: NDArray[np.float32]) -> NDArray[Any]:
        """A 32-bit 0.8 is read as 0.8, wherever the difference could matter."""
        if not len(doubtful := self._doubtful(index)):
            return numbers
        wide, rows = numbers.astype(np.float64), np.isin(numbers, doubtful)
        wide[rows] = _as_written(doubtful)[doubtful.searchsorted(numbers[rows])]
        return wide

    def _find_doubtful(self, index: int) -> NDArray[np.float32]:
        """The 32-bit numbers that a threshold parts from the decimals that they stand for."""
        nodes, position = self._model.nodes, self._model.features.index(self._required[index])
        pairs = zip(nodes.feature, nodes.threshold, strict=True)
        cuts = np.array([t for feature, t in pairs if feature == position and t is not None])
        with np.errstate(over="ignore"):
            near = cuts.astype(np.float32)
        return np.unique(near[(near <= cuts) != (_as_written(near) <= cuts)])


def _numbers(cells: Any) -> NDArray[Any] | None:
    """The column's own array if it holds plain numbers, with NaN for a gap."""
    if isinstance(cells, pl.Series):
        is_plain = cells.dtype in (pl.Float64, pl.Float32, pl.Int64, pl.Int32)
        return cells.to_numpy() if is_plain else None
    array = cells.values if is_pandas(cells, "Series") else cells
    is_plain = type(array) is np.ndarray and array.dtype.kind in "fiu" and array.dtype != np.float16
    return array if is_plain else None


def _is_listed_as_is(cells: Any) -> bool:
    """A list of its values would tell all that its type does."""
    dtype = getattr(cells, "dtype", None)
    if isinstance(cells, pl.Series):
        return dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Int64, pl.Float64)
    if isinstance(dtype, np.dtype):
        return dtype.kind in "biuOU" or dtype == np.float64
    return dtype is None or str(dtype) in ("str", "category")


def _listed(cells: Any) -> list[Any]:
    values = list(cells.tolist() if hasattr(cells, "tolist") else cells)
    if not set(map(type, values)) <= {str, int, float, bool, type(None)}:
        raise NotPlain
    return values


def _as_written(numbers: NDArray[np.float32]) -> Floats:
    return numbers.astype(str).astype(np.float64)
