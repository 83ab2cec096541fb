from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from recaudit_service.platform.database import Base, now


class Project(Base):
    __tablename__ = "projects"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    last_served_at: Mapped[datetime | None]
    """When a worker last took one of its jobs."""
    # Each limit, where it is null, is the setting of the same name.
    max_requests_per_minute: Mapped[int | None]
    max_queued_audits: Mapped[int | None]
    max_storage_bytes: Mapped[int | None] = mapped_column(BigInteger)


class InProject:
    """A row that only its project's keys may see."""

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"))


class ApiKey(InProject, Base):
    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    scopes: Mapped[list[str]]
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]
    project: Mapped[Project] = relationship(lazy="joined", innerjoin=True)


class RequestCount(Base):
    """The requests that API processes have reserved for a project in the latest minute."""

    __tablename__ = "request_counts"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    minute: Mapped[int]
    reserved: Mapped[int] = mapped_column(BigInteger)
