"""Shards name their step and are no longer signed. An audit that had some starts again from its snapshot."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.execute(sa.text("DELETE FROM shards"))
    with op.batch_alter_table("shards") as shards:
        shards.drop_column("seal")
        shards.alter_column("solver", new_column_name="step")
