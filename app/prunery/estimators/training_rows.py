"""The rows that a fitted estimator keeps, so that its evidence can wait until it is asked for."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import polars as pl

from prunery.control import Control
from prunery.errors import Conflict, InvalidInput
from prunery.results.validation import Validation
from prunery.tables.table import Table
from prunery.text import no_such_column
from prunery.tuning.planning.plan import Plan
from prunery.tuning.run import Outcome
from prunery.tuning.validation import OutOfFold, out_of_fold, validation


class TrainingRows:
    """A saved copy has the evidence, which is in summary, and none of the rows."""

    def __init__(self, plan: Plan, table: Table, outcome: Outcome, threads: int) -> None:
        self._rows: tuple[Plan, Table] | None = plan, table
        self._outcome, self._threads = outcome, threads

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = {"_rows": None, "_outcome": self._outcome}
        if self._outcome.result.nested_cv:
            state["_usual"] = self._usual
        return state

    def predictions(self) -> pl.DataFrame:
        return pl.concat(self._folds.frames(self._kept()[1]))

    def validation(self, slices: Sequence[str] | None) -> Validation:
        return self._usual if slices is None else self._sliced(slices)

    @cached_property
    def _usual(self) -> Validation:
        return self._sliced(None)

    def _sliced(self, slices: Sequence[str] | None) -> Validation:
        _, table = self._kept()
        for name in slices or ():
            if name not in table.columns:
                raise InvalidInput(no_such_column("slices", name, table.columns))
        return validation(self._folds, table, self._outcome.model, slices)

    @cached_property
    def _folds(self) -> OutOfFold:
        return out_of_fold(*self._kept(), self._outcome.result, Control(self._threads))

    def _kept(self) -> tuple[Plan, Table]:
        if self._rows is None:
            raise Conflict("A saved estimator keeps no training rows. Fit it again for this.")
        return self._rows
