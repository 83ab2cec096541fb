from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.jobs import Job
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.tables import InProject


class Audit(InProject, Job):
    __tablename__ = "audits"
    __table_args__ = (
        UniqueConstraint("project_id", "idempotency_key"),
        Index(None, "project_id", "id"),
        Index(None, "project_id", "model", "id"),
        Index(None, "project_id", "model", "data_as_of", "snapshot_id", "id"),
        Index(None, "status", "project_id", "id"),
    )
    task = "recaudit.audit"

    snapshot_id: Mapped[str] = mapped_column(ForeignKey("snapshots.id"), index=True)
    model: Mapped[str]
    version: Mapped[str | None]
    labels: Mapped[dict[str, Any]]
    data_as_of: Mapped[datetime]
    options: Mapped[dict[str, Any]]
    verdict: Mapped[str | None]
    output_key: Mapped[str | None]
    """Storage prefix of the attempt that succeeded."""
    stored_bytes: Mapped[int | None] = mapped_column(BigInteger, index=True)
    """The size of its outputs. Null until it has ended and its other files have been cleared away."""
    user_rows_removed_by: Mapped[str | None]
    """`retention` or `erasure`."""
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]
    baseline_id: Mapped[str | None]
    """The audit to compare with, if the request named one."""
    monitor_id: Mapped[str | None]
    benchmark_id: Mapped[str | None] = mapped_column(index=True)
    """Set on a leaderboard's entries, which are no versions of a model."""

    def require_succeeded(self) -> None:
        if self.status != "succeeded":
            cause = f" {self.error['detail']}" if self.error else ""
            raise ApiError(409, "no_report", f"The audit has no report: its status is {self.status}.{cause}")

    @property
    def storage_key(self) -> str:
        return f"audits/{self.project_id}/{self.id}"

    @property
    def progress(self) -> dict[str, Any]:
        return {"stage": self.stage or self.status, "fraction": self.fraction}
