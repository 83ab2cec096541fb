"""Marks the runs of a monitor that fill in its history."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column(
        "monitor_runs", sa.Column("backfill", sa.Boolean(), nullable=False, server_default=sa.false())
    )
