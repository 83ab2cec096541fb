from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey, Index, PrimaryKeyConstraint
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.database import Base, now
from recaudit_service.tenancy.tables import InProject

AlertKind = Literal[
    "policy_failed", "policy_warned", "audit_failed", "audit_overdue", "no_new_snapshot", "waiver_ended"
]
AlertState = Literal["firing", "resolved"]
Resolution = Literal["recovered", "closed", "dismissed"]


class Alert(InProject, Base):
    """One spell of trouble. It outlives the audits and the monitor that it names."""

    __tablename__ = "alerts"
    __table_args__ = (
        Index(None, "project_id", "id"),
        Index(None, "project_id", "model", "state"),
        Index(None, "state", "project_id", "id"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    kind: Mapped[str]
    state: Mapped[str] = mapped_column(default="firing")
    message: Mapped[str]
    monitor_id: Mapped[str | None]
    audit_id: Mapped[str | None]
    """The audit that last found it."""
    details: Mapped[dict[str, Any]]
    fired_at: Mapped[datetime] = mapped_column(default=now)
    resolved_at: Mapped[datetime | None]
    resolution: Mapped[str | None]
    resolved_by: Mapped[str | None]
    reason: Mapped[str | None]
    told: Mapped[dict[str, Any] | None]
    """The faults that receivers last heard of, each with its size."""


class Outcome(InProject, Base):
    """What a model's state needs of one report."""

    __tablename__ = "outcomes"

    audit_id: Mapped[str] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"), primary_key=True)
    breaches: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    """Those that stood after it: its own, and earlier ones that it could not clear."""
    causes: Mapped[list[str]]
    missing: Mapped[list[str]]
    """Its warnings that a part of the data is missing."""


class Watch(InProject, Base):
    """Tells the scheduler when to look at a model, so that it need not look at them all."""

    __tablename__ = "watches"
    __table_args__ = (PrimaryKeyConstraint("project_id", "model"),)

    model: Mapped[str]
    status: Mapped[str | None]
    """The last that webhooks were told. Nothing is shown from it."""
    checked_at: Mapped[datetime | None]
    due_at: Mapped[datetime | None] = mapped_column(index=True)
