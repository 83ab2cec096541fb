from contextlib import suppress
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfoNotFoundError

from cronsim import CronSimError
from sqlalchemy import BigInteger, ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.monitoring.monitors.schedule import day_note, upcoming
from recaudit_service.platform.database import Base, now
from recaudit_service.platform.jobs import Job
from recaudit_service.tenancy.tables import InProject

SHOWN_RUNS = 5


class Monitor(InProject, Base):
    __tablename__ = "monitors"
    __table_args__ = (Index(None, "project_id", "id"), Index(None, "project_id", "model"))

    id: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    cron: Mapped[str]
    timezone: Mapped[str]
    options: Mapped[dict[str, Any]]
    policy: Mapped[dict[str, Any] | None]
    inputs: Mapped[dict[str, Any]]
    """`uri` sources by role. With none, a run audits the model's newest snapshot."""
    expected_period_seconds: Mapped[int | None] = mapped_column(BigInteger)
    next_run_at: Mapped[datetime | None] = mapped_column(index=True)
    """Null while paused."""
    watching_since: Mapped[datetime] = mapped_column(default=now)
    """When it was created or last resumed."""
    seen_files: Mapped[list[str] | None]
    """Hashes of the pulled files that its recent audits could read, newest first."""
    fresh_at: Mapped[datetime | None]
    """When it last pulled such a file that it had not seen before."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def paused(self) -> bool:
        return self.next_run_at is None

    @property
    def next_runs(self) -> list[datetime]:
        # A monitor whose zone or schedule is no longer understood must still be listed.
        with suppress(ZoneInfoNotFoundError, CronSimError):
            return (
                upcoming(self.cron, self.timezone, self.next_run_at, SHOWN_RUNS) if self.next_run_at else []
            )
        return []

    @property
    def schedule_note(self) -> str | None:
        return day_note(self.cron)


class MonitorRun(InProject, Job):
    """Finds or pulls a snapshot. It has succeeded once its audit is queued."""

    __tablename__ = "monitor_runs"
    __table_args__ = (Index(None, "monitor_id", "id"), Index(None, "status", "project_id", "id"))
    task = "recaudit.monitor_run"

    monitor_id: Mapped[str] = mapped_column(ForeignKey("monitors.id", ondelete="CASCADE"))
    scheduled_for: Mapped[datetime | None]
    """Null when someone asked for the run."""
    audit_id: Mapped[str | None] = mapped_column(ForeignKey("audits.id", ondelete="SET NULL"), index=True)
    digest: Mapped[str | None]
    """Of all that its audit depends on."""
    unchanged: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Nothing had changed, so `audit_id` is an earlier run's."""
    backfill: Mapped[bool] = mapped_column(default=False, server_default=false())
    """It is for a past time, and alerts nobody."""
