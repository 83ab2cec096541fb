from datetime import datetime
from typing import Any

from sqlalchemy import Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.database import Base, now
from recaudit_service.tenancy.tables import InProject


class Benchmark(InProject, Base):
    """No job itself: its state is that of the audits that carry its id."""

    __tablename__ = "benchmarks"
    __table_args__ = (UniqueConstraint("project_id", "idempotency_key"), Index(None, "project_id", "id"))

    id: Mapped[str] = mapped_column(primary_key=True)
    snapshot_id: Mapped[str] = mapped_column(index=True)
    model: Mapped[str]
    version: Mapped[str | None]
    labels: Mapped[dict[str, Any]]
    plan: Mapped[dict[str, Any]]
    """The leaderboard as it was queued."""
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
