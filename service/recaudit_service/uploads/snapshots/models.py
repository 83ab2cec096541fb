from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, PrimaryKeyConstraint
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Mapped, Session, mapped_column

from recaudit_service.platform.database import Base, now
from recaudit_service.tenancy.tables import InProject


class Model(InProject, Base):
    """What is stored for a series of versions. Changes to its alerts take turns on this row."""

    __tablename__ = "models"
    __table_args__ = (PrimaryKeyConstraint("project_id", "name"),)

    name: Mapped[str]
    policy: Mapped[dict[str, Any] | None]
    baseline_id: Mapped[str | None] = mapped_column(ForeignKey("audits.id", ondelete="SET NULL"), index=True)
    """The pinned audit."""
    created_at: Mapped[datetime] = mapped_column(default=now)


def ensure_model(session: Session, project_id: str, name: str) -> None:
    if session.get(Model, {"project_id": project_id, "name": name}) is None:
        session.flush()
        try:
            with session.begin_nested():
                session.add(Model(project_id=project_id, name=name))
        except IntegrityError:
            return  # Another transaction has just added it.
