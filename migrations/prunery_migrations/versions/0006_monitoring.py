"""The tables that models were monitored on, and the ledger's note of their rows."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "monitored_tables",
        sa.Column(
            "model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("dataset_id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("result", sa.Text, nullable=False),
    )
    op.create_table(
        "monitored_rows",
        sa.Column("tree", sa.Text, primary_key=True),
        sa.Column("table_id", sa.Text, sa.ForeignKey("seen_tables.id"), primary_key=True),
        sa.Column("rows", sa.LargeBinary, nullable=False),
    )
