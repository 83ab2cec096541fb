"""Records which rules judged an audit, and that its change was accepted."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("audits", sa.Column("rules_digest", sa.String(), nullable=True))
    op.add_column("audits", sa.Column("accepted_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("audits", sa.Column("accepted_reason", sa.String(), nullable=True))
