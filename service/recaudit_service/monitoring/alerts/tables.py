from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.database import Base, now
from recaudit_service.tenancy.tables import InProject

AlertKind = Literal[
    "policy_failed", "policy_warned", "audit_failed", "audit_overdue", "no_new_snapshot", "waiver_ended"
]
AlertState = Literal["firing", "resolved"]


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
    """The audit that set it off."""
    details: Mapped[dict[str, Any]]
    fired_at: Mapped[datetime] = mapped_column(default=now)
    resolved_at: Mapped[datetime | None]
