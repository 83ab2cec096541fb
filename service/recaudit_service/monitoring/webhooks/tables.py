from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.database import Base, now
from recaudit_service.tenancy.tables import InProject


class Webhook(InProject, Base):
    __tablename__ = "webhooks"
    __table_args__ = (Index(None, "project_id", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    url: Mapped[str]
    secret: Mapped[str]
    old_secrets: Mapped[dict[str, Any] | None]
    """Rotated secrets, each with the Unix time until which it still signs."""
    format: Mapped[str]
    events: Mapped[list[str]]
    model: Mapped[str | None]
    disabled_at: Mapped[datetime | None]
    """When the receiver answered 410."""
    held_until: Mapped[datetime | None]
    """The receiver asked, with Retry-After, for nothing before this."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class Delivery(InProject, Base):
    """The outbox, and afterwards the log."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "webhook_id", "id"), Index(None, "status", "webhook_id", "thread", "id"))

    id: Mapped[str] = mapped_column(primary_key=True)
    webhook_id: Mapped[str] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    event: Mapped[str]
    thread: Mapped[str]
    """A webhook's deliveries of one thread leave in order."""
    payload: Mapped[dict[str, Any]]
    status: Mapped[str] = mapped_column(default="pending")
    attempts: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)
    next_attempt_at: Mapped[datetime | None] = mapped_column(default=now, index=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
