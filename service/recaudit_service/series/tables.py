from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.jobs import Job
from recaudit_service.tenancy.tables import InProject


class Derivation(InProject, Job):
    """A comparison or a drawn report: worked out once by a worker, and kept for those who ask again."""

    __tablename__ = "derivations"
    __table_args__ = (UniqueConstraint("audit_id", "digest"), Index(None, "status", "project_id", "id"))
    task = "recaudit.derivation"

    audit_id: Mapped[str] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"))
    baseline_id: Mapped[str | None] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"), index=True)
    recipe: Mapped[str]
    arguments: Mapped[dict[str, Any]]
    digest: Mapped[str]
    """Of all that the result depends on."""
    result: Mapped[str | None] = mapped_column(deferred=True)
