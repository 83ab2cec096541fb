"""Shards of large audits"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    times = ("lease_expires_at", "published_at", "created_at", "started_at", "finished_at")
    op.create_table(
        "shards",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("project_id", sa.String(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("audit_id", sa.String(), sa.ForeignKey("audits.id", ondelete="CASCADE"), nullable=False),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("solver", "folder", "status")),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("number", "attempt", "lost_attempts")),
        *(sa.Column(name, sa.DateTime(timezone=True), nullable=name != "created_at") for name in times),
        sa.Column("stage", sa.String()),
        sa.Column("fraction", sa.Double(), nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True)),
        sa.UniqueConstraint("audit_id", "folder", "number"),
    )
    op.create_index("ix_shards_status_project_id_id", "shards", ["status", "project_id", "id"])
