from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from recaudit_service.platform.database import Base, now
from recaudit_service.tenancy.tables import InProject
from recaudit_service.uploads.files.tables import File


class SnapshotInput(Base):
    __tablename__ = "snapshot_inputs"

    snapshot_id: Mapped[str] = mapped_column(ForeignKey("snapshots.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    role: Mapped[str]
    name: Mapped[str]
    file_id: Mapped[str | None] = mapped_column(ForeignKey("files.id"), index=True)
    """Null once the file has been removed."""
    file: Mapped[File | None] = relationship(lazy="selectin")


class Snapshot(InProject, Base):
    __tablename__ = "snapshots"
    __table_args__ = (Index(None, "project_id", "id"), Index(None, "project_id", "model", "data_as_of"))

    id: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    version: Mapped[str | None]
    labels: Mapped[dict[str, Any]]
    data_as_of: Mapped[datetime]
    created_at: Mapped[datetime] = mapped_column(default=now)
    made_for_audit: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Its inputs came with an audit, so it is deleted with the last audit that uses it."""
    pending: Mapped[dict[str, Any] | None]
    """The `role` and `uri` of each source that a worker has yet to copy, by its first part's position."""
    parts: Mapped[list[SnapshotInput]] = relationship(
        order_by=SnapshotInput.position, cascade="all, delete-orphan"
    )

    @property
    def inputs(self) -> dict[str, list[dict[str, str | None]]]:
        by_role: dict[str, list[dict[str, str | None]]] = {}
        for part in self.parts:
            by_role.setdefault(part.role, []).append({"file": part.file_id, "name": part.name})
        for source in (self.pending or {}).values():
            by_role.setdefault(source["role"], []).append(
                {"file": None, "name": source["uri"], "copy": "later"}
            )
        return by_role
