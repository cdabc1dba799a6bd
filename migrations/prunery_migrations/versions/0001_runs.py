"""Datasets, runs and models."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "datasets",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("content_hash", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("n_rows", sa.Integer, nullable=False),
        sa.Column("columns", sa.Text, nullable=False),
        sa.Column("notes", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "chunks",
        _owner("dataset_id", "datasets.id"),
        sa.Column("start", sa.Integer, primary_key=True),
        sa.Column("stop", sa.Integer, nullable=False),
        sa.Column("parquet", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("dataset_id", sa.Text, nullable=False),
        sa.Column("parent_id", sa.Text),
        sa.Column("name", sa.Text),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("leaves", sa.Integer, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("engine_version", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("frozen", sa.Text, nullable=False),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, unique=True),
        sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id"), nullable=False, index=True),
        sa.Column("test_dataset_id", sa.Text, sa.ForeignKey("datasets.id")),
        sa.Column("model_id", sa.Text, sa.ForeignKey("models.id")),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("error", sa.Text),
        sa.Column("engine_version", sa.Text, nullable=False),
        sa.Column("waiting_since", sa.Double, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("spec", sa.Text, nullable=False),
        sa.Column("result", sa.Text),
    )
    op.create_table(
        "run_details",
        _owner("run_id", "runs.id"),
        sa.Column("plan", sa.LargeBinary, nullable=False),
        sa.Column("depth_curve", sa.Text),
        sa.Column("candidates", sa.Text),
        sa.Column("cutback", sa.Text),
        sa.Column("path", sa.LargeBinary),
    )
    op.create_table(
        "units",
        _owner("run_id", "runs.id"),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("token", sa.Integer, nullable=False),
        sa.Column("leased_until", sa.Double),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("fraction", sa.Double, nullable=False),
    )
    op.create_table(
        "result_parts",
        _owner("run_id", "runs.id"),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("start", sa.BigInteger, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )


def _owner(name: str, refers_to: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(refers_to, ondelete="CASCADE"), primary_key=True)
