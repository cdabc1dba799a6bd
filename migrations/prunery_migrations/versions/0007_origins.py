"""How each model came about. Until now, any with a parent was a refit."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("models", sa.Column("origin", sa.Text, nullable=False, server_default="tuned"))
    op.add_column("models", sa.Column("edits", sa.Text, nullable=False, server_default="[]"))
    op.add_column("models", sa.Column("by_hand", sa.Boolean, nullable=False, server_default="0"))
    op.execute("UPDATE models SET origin = 'refit' WHERE parent_id IS NOT NULL")
