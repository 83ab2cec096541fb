"""Project limits, retention, erasures and the state of the service's processes"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TIME = sa.DateTime(timezone=True)
JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    _limits()
    _retention()
    _erasures()
    _processes()


def _project(**options: Any) -> sa.Column[str]:
    return sa.Column("project_id", sa.String(), sa.ForeignKey("projects.id"), nullable=False, **options)


def _limits() -> None:
    op.add_column("projects", sa.Column("last_served_at", TIME))
    op.add_column("projects", sa.Column("max_requests_per_minute", sa.Integer()))
    op.add_column("projects", sa.Column("max_queued_audits", sa.Integer()))
    op.add_column("projects", sa.Column("max_storage_bytes", sa.BigInteger()))
    op.create_table(
        "request_counts",
        _project(primary_key=True),
        sa.Column("minute", sa.Integer(), nullable=False),
        sa.Column("reserved", sa.BigInteger(), nullable=False),
    )


def _retention() -> None:
    op.add_column("files", sa.Column("expected_uses", sa.Integer(), nullable=False, server_default="0"))
    op.create_index("ix_files_last_used_at", "files", ["last_used_at"])
    op.add_column(
        "snapshots", sa.Column("made_for_audit", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("audits", sa.Column("stored_bytes", sa.BigInteger(), index=True))
    op.add_column("audits", sa.Column("user_rows_removed_by", sa.String()))
    op.create_table(
        "removed_files",
        sa.Column("id", sa.String(), primary_key=True),
        _project(),
        sa.Column("cause", sa.String(), nullable=False),
        sa.Column("removed_at", TIME, nullable=False),
    )
    op.create_table(
        "discards",
        sa.Column("id", sa.String(), primary_key=True),
        _project(),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("due_at", TIME, nullable=False, index=True),
    )


def _erasures() -> None:
    op.create_table(
        "erasures",
        sa.Column("id", sa.String(), primary_key=True),
        _project(),
        sa.Column("user_ids", JSON),
        sa.Column("users", sa.Integer(), nullable=False),
        sa.Column("receipt", JSON, nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("stage", sa.String()),
        sa.Column("fraction", sa.Double(), nullable=False),
        sa.Column("error", JSON),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("lost_attempts", sa.Integer(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        *(
            sa.Column(name, TIME)
            for name in ("lease_expires_at", "published_at", "started_at", "finished_at")
        ),
        sa.Index("ix_erasures_project_id_id", "project_id", "id"),
        sa.Index("ix_erasures_status_project_id_id", "status", "project_id", "id"),
    )


def _processes() -> None:
    op.create_table(
        "heartbeats",
        sa.Column("role", sa.String(), primary_key=True),
        sa.Column("host", sa.String(), primary_key=True),
        sa.Column("seen_at", TIME, nullable=False),
    )
    op.create_table(
        "stage_times",
        sa.Column("stage", sa.String(), primary_key=True),
        sa.Column("bucket", sa.Integer(), primary_key=True),
        sa.Column("runs", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
    )
