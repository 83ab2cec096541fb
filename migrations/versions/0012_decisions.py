"""The event log, waivers, policy versions and approvals"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

JSON, TIME = sa.JSON(none_as_null=True), sa.DateTime(timezone=True)


def _project() -> sa.Column[str]:
    return sa.Column("project_id", sa.String(), sa.ForeignKey("projects.id"), nullable=False)


def upgrade() -> None:
    for table, flag in (("projects", "require_approval"), ("audits", "restricted")):
        op.add_column(table, sa.Column(flag, sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("audits", sa.Column("kept_anchor_id", sa.String()))
    op.create_table(
        "events",
        sa.Column("id", sa.String(), primary_key=True),
        _project(),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        *(sa.Column(name, sa.String()) for name in ("key_id", "key_name", "model", "subject", "reason")),
        sa.Column("details", JSON, nullable=False),
    )
    op.create_index("ix_events_project_id_id", "events", ["project_id", "id"])
    op.create_index("ix_events_project_id_model_id", "events", ["project_id", "model", "id"])
    op.create_table(
        "waivers",
        sa.Column("id", sa.String(), primary_key=True),
        _project(),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("model", "metric", "reason", "key_id")),
        sa.Column("group", JSON),
        sa.Column("limit", sa.Double()),
        *(sa.Column(name, TIME, nullable=name == "ended_at") for name in ("until", "created_at", "ended_at")),
    )
    op.create_index("ix_waivers_project_id_model_id", "waivers", ["project_id", "model", "id"])
    op.create_index("ix_waivers_ended_at_until", "waivers", ["ended_at", "until"])
    op.create_table(
        "policy_versions",
        _project(),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("policy", JSON),
        *(sa.Column(name, sa.String()) for name in ("text", "key_id", "reason")),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("project_id", "model", "number"),
    )
    # When a stored policy was last set is not known, so it is dated from its model.
    op.execute(
        "INSERT INTO policy_versions (project_id, model, number, policy, created_at) "
        "SELECT project_id, name, 1, policy, created_at FROM models WHERE policy IS NOT NULL"
    )
