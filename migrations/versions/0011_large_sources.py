"""Lets workers copy a snapshot's sources, and sign the files of its partitions."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("snapshots", sa.Column("pending", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("shards", sa.Column("seal", sa.String(), nullable=True))
