from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Index
from sqlalchemy.orm import Mapped, Session

from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import Job, Status
from recaudit_service.platform.problems import Problem
from recaudit_service.tenancy.tables import InProject
from recaudit_service.uploads.files.pending_deletes import schedule_delete


class Erasure(InProject, Job):
    __tablename__ = "erasures"
    __table_args__ = (Index(None, "project_id", "id"), Index(None, "status", "project_id", "id"))
    task = "recaudit.erasure"

    user_ids: Mapped[list[str] | None]
    """Only from an earlier release. Now they wait at `ids_key`, since a database's logs would keep them."""
    users: Mapped[int]
    receipt: Mapped[dict[str, Any]]

    @property
    def ids_key(self) -> str:
        return f"erasures/{self.project_id}/{self.id}"

    @classmethod
    def startable(cls) -> ColumnElement[bool]:
        return cls.lease_expires_at.is_(None) | (cls.lease_expires_at <= now())

    def put_off(self, pause: timedelta) -> None:
        """It waits in the queue, under a lease that no worker holds."""
        self.requeue()
        self.lease_expires_at = now() + pause

    def note(self, heading: str, entry: Any) -> None:
        if entry not in (noted := self.receipt.get(heading, [])):
            self.receipt = self.receipt | {heading: [*noted, entry]}

    def forget_ids(self, session: Session) -> None:
        if self.user_ids is not None:
            self.note("tables_changed", self.__tablename__)
        self.user_ids = None
        schedule_delete(session, self.project_id, self.ids_key)

    def settle(self, session: Session, status: Status, error: Problem | None = None) -> None:
        super().settle(session, status, error)
        if status != "succeeded":
            self.forget_ids(session)
