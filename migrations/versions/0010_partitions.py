"""Records how many partitions of a running audit's stage are done."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("audits", sa.Column("partitions", sa.JSON(none_as_null=True)))
