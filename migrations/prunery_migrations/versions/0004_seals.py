"""Seals, models' matrices apart from the rest, and an end to results that could not be read."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_FIGURES = {"baseline_score", "train_score", "cv_score", "cv_se", "gap", "score", "se", "shrinkage"}
_UNREADABLE = (
    "A score of this run came out as infinite or undefined, so its result could not be kept."
    " Rescale the target or the weights, and submit it again."
)


def upgrade() -> None:
    for table in ("models", "run_details"):
        op.add_column(table, sa.Column("matrices", sa.LargeBinary))
    op.create_table(
        "seals",
        sa.Column(
            "model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("table_id", sa.Text, sa.ForeignKey("seen_tables.id"), nullable=False, index=True),
        sa.Column("unspent", sa.LargeBinary, nullable=False),
    )
    _fail_unreadable_runs()
    _drop_null_figures("looks", "scores", "entry")
    _drop_null_figures("model_tests", "result", "model_id", "entry")
    _drop_null_figures("run_tests", "result", "run_id")


def _fail_unreadable_runs() -> None:
    """A figure that was not finite was stored as null. The run's model and looks stay."""
    database = op.get_bind()
    stored = database.execute(sa.text("SELECT id, result FROM runs WHERE result IS NOT NULL"))
    for run_id in [run_id for run_id, result in stored if _lacks_a_figure(json.loads(result))]:
        for statement in (
            "UPDATE runs SET status = 'failed', error = :error, result = NULL, key = NULL,"
            " finished_at = coalesce(finished_at, created_at) WHERE id = :id",
            "DELETE FROM units WHERE run_id = :id",
        ):
            database.execute(sa.text(statement), {"id": run_id, "error": _UNREADABLE})


def _lacks_a_figure(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_lacks_a_figure, value))
    if not isinstance(value, dict):
        return False
    return any(
        name in _FIGURES if field is None else _lacks_a_figure(field)
        for name, field in value.items()
    )


def _drop_null_figures(name: str, column: str, *key: str) -> None:
    """A test's figures are all optional, so it need only lose those that were not finite."""
    table = sa.table(name, sa.column(column), *map(sa.column, key))
    for text, *ids in op.get_bind().execute(sa.select(table)).all():
        test = json.loads(text)
        test["metrics"] = {k: v for k, v in test["metrics"].items() if v is not None}
        for holder in filter(None, (test, test["comparison"])):
            holder["interval"] = None if None in (holder["interval"] or ()) else holder["interval"]
        if "null" in json.dumps(test.get("residuals") or {}):
            test["residuals"] = None
        if test != json.loads(text):
            row = [table.c[part] == value for part, value in zip(key, ids, strict=True)]
            op.execute(sa.update(table).where(*row).values({column: json.dumps(test)}))
