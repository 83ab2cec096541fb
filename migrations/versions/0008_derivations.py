"""Stored comparisons and charts, prefixes by project, rotated secrets, and what monitors have pulled"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

JSON, TIME = sa.JSON(none_as_null=True), sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("projects", sa.Column("uri_prefixes", JSON))
    op.add_column("webhooks", sa.Column("old_secrets", JSON))
    op.add_column("webhooks", sa.Column("disabled_at", TIME))
    op.add_column("webhooks", sa.Column("held_until", TIME))
    op.add_column("monitors", sa.Column("seen_files", JSON))
    op.add_column("monitors", sa.Column("fresh_at", TIME))
    op.add_column("monitor_runs", sa.Column("digest", sa.String()))
    op.add_column(
        "monitor_runs", sa.Column("unchanged", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    times = ("lease_expires_at", "published_at", "created_at", "started_at", "finished_at")
    op.create_table(
        "derivations",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("project_id", sa.String(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("audit_id", sa.String(), sa.ForeignKey("audits.id", ondelete="CASCADE"), nullable=False),
        sa.Column("baseline_id", sa.String(), sa.ForeignKey("audits.id", ondelete="CASCADE")),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("recipe", "digest", "status")),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("attempt", "lost_attempts")),
        *(sa.Column(name, TIME, nullable=name != "created_at") for name in times),
        *(sa.Column(name, sa.String()) for name in ("stage", "result")),
        sa.Column("arguments", JSON, nullable=False),
        sa.Column("fraction", sa.Double(), nullable=False),
        sa.Column("error", JSON),
        sa.UniqueConstraint("audit_id", "digest"),
    )
    op.create_index("ix_derivations_status_project_id_id", "derivations", ["status", "project_id", "id"])
    op.create_index("ix_derivations_baseline_id", "derivations", ["baseline_id"])
