"""The life of a job row: queued, claimed under a lease, then settled exactly once.

Every write by a worker is conditional on its `attempt`, so one that lost its lease changes nothing.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar, Generic, Literal, TypeVar

from sqlalchemy import ColumnElement, select, true, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Mapped, Session, mapped_column

from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import Base, now
from recaudit_service.platform.hooks import Hook
from recaudit_service.platform.problems import Problem

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


class Job(Base):
    __abstract__ = True
    task: ClassVar[str]
    """Name of the Celery task that runs rows of this kind."""

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    status: Mapped[str] = mapped_column(default="queued")
    stage: Mapped[str | None]
    fraction: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[dict[str, Any] | None]
    attempt: Mapped[int] = mapped_column(default=0)
    lost_attempts: Mapped[int] = mapped_column(default=0)
    lease_expires_at: Mapped[datetime | None]
    published_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @classmethod
    def startable(cls) -> ColumnElement[bool]:
        """The condition that a queued row waits for nothing but a worker."""
        return true()

    def settle(self, session: Session, status: Status, error: Problem | None = None) -> None:
        """Ends the job, and tells those who listen to `job_ended`."""
        self.status, self.error = status, error.model_dump() if error else None
        self.finished_at, self.lease_expires_at, self.stage = now(), None, None
        if status == "succeeded":
            self.fraction = 1.0
        job_ended(session, self)

    def requeue(self) -> None:
        self.status, self.stage, self.fraction = "queued", None, 0.0
        self.lease_expires_at = self.published_at = None


job_ended: Hook[[Session, Job]] = Hook()
Kind = TypeVar("Kind", bound=Job)


@dataclass(frozen=True)
class Claim(Generic[Kind]):
    kind: type[Kind]
    id: str
    attempt: int

    def lock(self, session: Session) -> Kind | None:
        """The locked row, unless it was cancelled, deleted or given to another worker."""
        kind = self.kind
        held = select(kind).where(kind.id == self.id, kind.attempt == self.attempt, kind.status == "running")
        return session.scalar(held.with_for_update(of=kind))


def job_kinds() -> list[type[Job]]:
    return Job.__subclasses__()


def lease_end(backend: Backend) -> datetime:
    return now() + timedelta(seconds=backend.settings.lease_seconds)


def publish(backend: Backend, kind: type[Job], *job_ids: str) -> bool:
    """Nudges a worker about each of these committed rows."""
    if not backend.broker.nudge(kind.task, *job_ids):
        return False
    # The jobs are safe already. Without this note they are only published again.
    with suppress(SQLAlchemyError), backend.database.write() as session:
        queued = update(kind).where(kind.id.in_(job_ids), kind.status == "queued")
        session.execute(queued.values(published_at=now()))
    return True


def claim(backend: Backend, kind: type[Kind], job_id: str) -> Claim[Kind] | None:
    """Takes a queued job. A duplicate message gets None."""
    take = update(kind).where(kind.id == job_id, kind.status == "queued", kind.startable())
    take = take.returning(kind.attempt).values(
        status="running", attempt=kind.attempt + 1, lease_expires_at=lease_end(backend), started_at=now()
    )
    with backend.database.write() as session:
        attempt = session.scalar(take)
    return None if attempt is None else Claim(kind, job_id, attempt)


def lose_attempt(backend: Backend, session: Session, job: Job, last_error: Problem) -> None:
    """Requeues a locked job, or fails it with `last_error` if it has no attempt left."""
    job.lost_attempts += 1
    if job.lost_attempts < backend.settings.max_attempts:
        job.requeue()
    else:
        job.settle(session, "failed", last_error)
