"""Marks the metric rows of small groups, which only their reason told apart."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("metrics", sa.Column("withheld", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.execute(
        "UPDATE metrics SET withheld = true WHERE reason LIKE 'The group has fewer than min_group_size%'"
    )
