from datetime import datetime
from typing import Any, Self

from sqlalchemy import BigInteger, ForeignKey, false
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from recaudit_service.platform.database import Base, now
from recaudit_service.platform.problems import ApiError


class Project(Base):
    __tablename__ = "projects"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    last_served_at: Mapped[datetime | None]
    """When a worker last took one of its jobs."""
    require_approval: Mapped[bool] = mapped_column(default=False, server_default=false())
    # Each limit, where it is null, is the setting of the same name.
    max_requests_per_minute: Mapped[int | None]
    max_queued_audits: Mapped[int | None]
    max_storage_bytes: Mapped[int | None] = mapped_column(BigInteger)
    uri_prefixes: Mapped[list[str] | None]


class InProject:
    """A row that only its project's keys may see."""

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"))

    @classmethod
    def of_project(cls, session: Session, project_id: str, row_id: str, **get: Any) -> Self:
        """Another project's row is as absent as one that never existed."""
        row = session.get(cls, row_id, **get) if row_id.isprintable() else None
        if row is None or row.project_id != project_id:
            raise cls.absence(session, project_id, row_id)
        return row

    @classmethod
    def absence(cls, session: Session, project_id: str, row_id: str) -> ApiError:
        return ApiError(404, "not_found", f"There is no {cls.__name__.lower()} {row_id!r}.")


class ApiKey(InProject, Base):
    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    scopes: Mapped[list[str]]
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]
    subject: Mapped[str | None]
    """The provider's id of the person whose key it is. Such a key has no secret."""
    project: Mapped[Project] = relationship(lazy="joined", innerjoin=True)

    @property
    def person(self) -> str | None:
        return self.name if self.subject else None


class RequestCount(Base):
    """The requests that API processes have reserved for a project in the latest minute."""

    __tablename__ = "request_counts"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    minute: Mapped[int]
    reserved: Mapped[int] = mapped_column(BigInteger)
