from datetime import datetime
from typing import Any, Literal

from sqlalchemy import BigInteger, UniqueConstraint, case
from sqlalchemy.orm import Mapped, Session, mapped_column

from recaudit_service.platform.database import Base, now
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.tables import InProject

Cause = Literal["retention", "erasure"]


class File(InProject, Base):
    __tablename__ = "files"
    __table_args__ = (UniqueConstraint("project_id", "sha256"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    sha256: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    created_at: Mapped[datetime] = mapped_column(default=now)
    last_used_at: Mapped[datetime] = mapped_column(default=now, index=True)
    expected_uses: Mapped[int] = mapped_column(default=1, server_default="0")
    """Uploads that no snapshot has followed yet. While there are any, a caller may be about to use it."""

    @classmethod
    def absence(cls, session: Session, project_id: str, row_id: str) -> ApiError:
        removed = session.get(RemovedFile, row_id) if row_id.isprintable() else None
        if removed and removed.project_id == project_id:
            detail = f"File {row_id} was removed by {removed.cause} on {removed.removed_at:%Y-%m-%d}."
            return ApiError(410, f"removed_by_{removed.cause}", detail)
        return super().absence(session, project_id, row_id)

    def expect_use(self) -> None:
        self.last_used_at, self.expected_uses = now(), self.expected_uses + 1

    @classmethod
    def once_used(cls) -> dict[Any, Any]:
        """What an UPDATE sets when a snapshot takes the file."""
        fewer = case((cls.expected_uses > 0, cls.expected_uses - 1), else_=0)
        return {cls.last_used_at: now(), cls.expected_uses: fewer}

    @property
    def storage_key(self) -> str:
        return file_key(self.project_id, self.id)


def file_key(project_id: str, file_id: str) -> str:
    return f"files/{project_id}/{file_id}"


class RemovedFile(InProject, Base):
    """What is left of a file that its owner did not delete, so that routes can say where it went."""

    __tablename__ = "removed_files"

    id: Mapped[str] = mapped_column(primary_key=True)
    cause: Mapped[str]
    removed_at: Mapped[datetime] = mapped_column(default=now)
