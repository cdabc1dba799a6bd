"""The ledger of looks at test rows, and test results."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "seen_tables",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("dataset_id", sa.Text, nullable=False),
        sa.Column("content_hash", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("plain_target", sa.Text, nullable=False),
        sa.Column("n_rows", sa.Integer, nullable=False),
        sa.Column("profile", sa.Text, nullable=False),
        sa.Column("digests", sa.LargeBinary, nullable=False),
        sa.Column("positions", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "samples",
        sa.Column("table_id", sa.Text, sa.ForeignKey("seen_tables.id"), primary_key=True),
        sa.Column("dataset_id", sa.Text, _goes_with("datasets.id"), nullable=False),
        sa.Column("cells", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "fits",
        sa.Column("model_id", sa.Text, primary_key=True),
        sa.Column("table_id", sa.Text, sa.ForeignKey("seen_tables.id"), nullable=False, index=True),
        sa.Column("cross_validated", sa.Boolean, nullable=False),
        sa.Column("train_rows", sa.LargeBinary, nullable=False),
        sa.Column("test_rows", sa.LargeBinary),
        sa.Column("test_dataset_id", sa.Text),
        sa.Column("group_column", sa.Text),
    )
    op.create_table(
        "looks",
        sa.Column("entry", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("table_id", sa.Text, sa.ForeignKey("seen_tables.id"), nullable=False),
        sa.Column("look", sa.Integer, nullable=False),
        sa.Column("model_id", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("tree", sa.Text, nullable=False),
        sa.Column("rival_tree", sa.Text),
        sa.Column("rows", sa.LargeBinary, nullable=False),
        sa.Column("scores", sa.Text, nullable=False),
        sa.Column("engine_version", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("table_id", "look"),
    )
    op.create_table(
        "model_tests",
        sa.Column("model_id", sa.Text, _goes_with("models.id"), primary_key=True),
        sa.Column("entry", sa.Integer, primary_key=True),
        sa.Column("result", sa.Text, nullable=False),
    )
    op.create_table(
        "run_tests",
        sa.Column("run_id", sa.Text, _goes_with("runs.id"), primary_key=True),
        sa.Column("result", sa.Text, nullable=False),
    )


def _goes_with(owner: str) -> sa.ForeignKey:
    return sa.ForeignKey(owner, ondelete="CASCADE")
