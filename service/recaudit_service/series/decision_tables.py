from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Index, PrimaryKeyConstraint
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.database import Base, now
from recaudit_service.tenancy.tables import InProject

WaiverState = Literal["active", "expired", "withdrawn"]


class Waiver(InProject, Base):
    """It stays on record after it has ended."""

    __tablename__ = "waivers"
    __table_args__ = (Index(None, "project_id", "model", "id"), Index(None, "ended_at", "until"))

    id: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    metric: Mapped[str]
    group: Mapped[dict[str, Any] | None]
    reason: Mapped[str]
    until: Mapped[datetime]
    limit: Mapped[float | None]
    key_id: Mapped[str]
    person: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    ended_at: Mapped[datetime | None]
    """When it was withdrawn, or `until` once the scheduler has seen that pass."""

    @property
    def state(self) -> WaiverState:
        if self.ended_at and self.ended_at < self.until:
            return "withdrawn"
        return "expired" if self.ended_at or self.until <= now() else "active"


class PolicyVersion(InProject, Base):
    __tablename__ = "policy_versions"
    __table_args__ = (PrimaryKeyConstraint("project_id", "model", "number"),)

    model: Mapped[str]
    number: Mapped[int] = mapped_column(autoincrement=False)
    policy: Mapped[dict[str, Any] | None]
    """Null where the policy was removed."""
    text: Mapped[str | None]
    """As it was sent, with its comments."""
    key_id: Mapped[str | None]
    person: Mapped[str | None]
    reason: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
