"""What a model's state is worked out from, and why each alert ended"""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

JSON, TIME = sa.JSON(none_as_null=True), sa.DateTime(timezone=True)


def _project() -> sa.Column[str]:
    return sa.Column("project_id", sa.String(), sa.ForeignKey("projects.id"), nullable=False)


def upgrade() -> None:
    for name in ("resolution", "resolved_by", "reason"):
        op.add_column("alerts", sa.Column(name, sa.String()))
    op.add_column("alerts", sa.Column("told", JSON))
    by_hand = "FROM events WHERE events.type = 'alert.resolved' AND events.subject = alerts.id"
    op.execute(
        f"UPDATE alerts SET resolution = 'dismissed', resolved_by = (SELECT max(key_name) {by_hand}), "
        f"reason = 'It was closed by hand' || coalesce(': ' || (SELECT max(events.reason) {by_hand}), '.') "
        "WHERE id IN (SELECT subject FROM events WHERE type = 'alert.resolved')"
    )
    op.create_table(
        "outcomes",
        sa.Column("audit_id", sa.String(), sa.ForeignKey("audits.id", ondelete="CASCADE"), primary_key=True),
        _project(),
        *(sa.Column(name, JSON, nullable=False) for name in ("breaches", "causes", "missing")),
    )
    op.create_table(
        "watches",
        _project(),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("status", sa.String()),
        sa.Column("checked_at", TIME),
        sa.Column("due_at", TIME),
        sa.PrimaryKeyConstraint("project_id", "model"),
    )
    op.create_index("ix_watches_due_at", "watches", ["due_at"])
    op.execute(
        "INSERT INTO watches (project_id, model, due_at) SELECT project_id, name, created_at FROM models"
    )
    op.create_index("ix_monitors_project_id_model", "monitors", ["project_id", "model"])
