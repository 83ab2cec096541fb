from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, Session

from recaudit_service.platform.jobs import Job, Status
from recaudit_service.platform.problems import Problem
from recaudit_service.tenancy.tables import InProject


class Erasure(InProject, Job):
    __tablename__ = "erasures"
    __table_args__ = (Index(None, "project_id", "id"), Index(None, "status", "project_id", "id"))
    task = "recaudit.erasure"

    user_ids: Mapped[list[str] | None]
    """Kept only until the erasure ends."""
    users: Mapped[int]
    receipt: Mapped[dict[str, Any]]

    def note(self, heading: str, entry: Any) -> None:
        self.receipt = self.receipt | {heading: [*self.receipt.get(heading, []), entry]}

    def settle(self, session: Session, status: Status, error: Problem | None = None) -> None:
        super().settle(session, status, error)
        self.user_ids = None
