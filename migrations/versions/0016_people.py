"""People who sign in through a provider, and their names on what they decide"""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("subject", sa.String(), nullable=True))
    op.add_column("audits", sa.Column("accepted_by", sa.String(), nullable=True))
    for table in ("events", "policy_versions", "waivers"):
        op.add_column(table, sa.Column("person", sa.String(), nullable=True))
