"""Choosing `cv.group` and `cv.time` where a spec leaves them out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from prunery.results.tuning import Finding
from prunery.spec import COPIES, RunSpec
from prunery.tables.table import Table
from prunery.tuning.planning.dependence.copied import count_copies
from prunery.tuning.planning.dependence.dates import Chronology, find_chronology
from prunery.tuning.planning.dependence.subjects import Subject, find_subject

_FEWER_FOLDS = 3
"""Tried where there are too few times or subjects for the usual number."""


@dataclass(frozen=True)
class Dependence:
    """What a table's columns show. It does not follow the features, so runs share their split."""

    subject: Subject | None
    chronology: Chronology | None
    copies: int

    @classmethod
    def of(cls, table: Table, spec: RunSpec) -> Self:
        barred = {spec.target, *filter(None, (spec.weight, spec.exposure))}
        subject, chronology = find_subject(table, barred), find_chronology(table, barred)
        return cls(subject, chronology, count_copies(table, spec.target))

    def splits(self, spec: RunSpec) -> Iterator[tuple[RunSpec, str]]:
        """The spec with each split that suits the table, best first, and a note that says why."""
        cv, given = spec.cv, spec.cv.model_fields_set
        if cv.group is not None or cv.time is not None:
            return
        for field, column, reason in self._choices(spec):
            if field in given or (field == "time" and cv.repeats > 1):
                continue
            note = f"{reason} Set cv.{field} to null to turn this off."
            fewer = [] if "folds" in given else [_FEWER_FOLDS]
            for folds in (cv.folds, *fewer):
                chosen = cv.model_copy(update={field: column, "folds": folds})
                few = "" if folds == cv.folds else f" There are only enough for {folds} folds."
                yield spec.model_copy(update={"cv": chosen}), note + few

    def _choices(self, spec: RunSpec) -> list[tuple[str, str, str]]:
        choices = []
        if (subject := self.subject) and subject.certain and not _asked_for(subject.column, spec):
            reason = (
                f"{subject.column!r} names {subject.number:,} subjects whose rows repeat, so it is "
                "cv.group and no feature: every score is for new subjects."
            )
            choices.append(("group", subject.column, reason))
        if order := self.chronology:
            reason = (
                f"The rows are in the order of {order.column!r}, so it is cv.time: every score is "
                "for later rows."
            )
            choices.insert(0 if order.throughout else len(choices), ("time", order.column, reason))
        if self.copies:
            reason = (
                f"{self.copies:,} rows are copies of others, more than chance would give, so "
                f"cv.group is {COPIES!r}: equal rows stay on one side of every split."
            )
            choices.append(("group", COPIES, reason))
        return choices

    def no_features(self, spec: RunSpec) -> dict[str, str]:
        """Columns that say who or when, which a tree could only learn by heart."""
        reasons = {}
        turned_off = "group" in spec.cv.model_fields_set and spec.cv.group is None
        if (subject := self.subject) and subject.certain and not turned_off:
            reasons[subject.column] = "an identifier: it names a subject whose rows repeat"
        if spec.cv.time is not None:
            reasons[spec.cv.time] = "the time column: later rows lie beyond any split on it"
        return reasons

    def doubts(self, spec: RunSpec) -> Iterator[Finding]:
        """What the resolved spec's split does not allow for."""
        group, time = spec.cv.group, spec.cv.time
        if (subject := self.subject) and group in (None, COPIES) and (subject.certain or not time):
            names = "names" if subject.certain else "may name"
            remedy = "set cv.group to it" + (" in place of cv.time" if time else "")
            yield Finding(
                code="repeated_subjects",
                message=f"{subject.column!r} {names} {subject.number:,} subjects, whose rows "
                "can be on both sides of a split. To score the tree on new subjects, "
                f"{remedy}.",
            )
        if self.chronology and time is None and (group is None or self.chronology.throughout):
            remedy = "set cv.time to it" + (" in place of cv.group" if group else "")
            yield Finding(
                code="time_order",
                message=f"The rows are in the order of {self.chronology.column!r}, but the split "
                f"is not. To score the tree on later rows, {remedy}.",
            )
        if self.copies and group is None and time not in (self.chronology or ())[:1]:
            yield Finding(
                code="copied_rows",
                message=f"{self.copies:,} rows are copies of others, and copies on both sides of a "
                f"split flatter every score. Remove them, or set cv.group to {COPIES!r}.",
            )


def _asked_for(column: str, spec: RunSpec) -> bool:
    return column in (spec.features or ()) or column in spec.categorical
