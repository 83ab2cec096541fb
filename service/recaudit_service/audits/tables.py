from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, ForeignKey, Index, UniqueConstraint, exists, false, tuple_
from sqlalchemy.orm import Mapped, aliased, mapped_column

from recaudit_service.platform.jobs import UNFINISHED, Job
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.tables import InProject
from recaudit_service.uploads.snapshots.models import Model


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
    partitions: Mapped[dict[str, Any] | None]
    """`done` and `total`, in a stage that goes by partitions."""
    rules_digest: Mapped[str | None]
    """Of the policy that judged it. Null too if it avoided being compared with a good version."""
    accepted_at: Mapped[datetime | None]
    accepted_reason: Mapped[str | None]
    accepted_by: Mapped[str | None]
    restricted: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Its project requires approval, and no key with that scope chose its options."""
    kept_anchor_id: Mapped[str | None]
    """If it needed a waiver of a change rule, the anchor that later versions keep."""

    @classmethod
    def startable(cls) -> ColumnElement[bool]:
        """An audit with a policy waits for its model's earlier versions, since one may be its baseline."""
        earlier = aliased(cls)
        pending = exists().where(
            earlier.status.in_(UNFINISHED),
            earlier.project_id == cls.project_id,
            earlier.model == cls.model,
            earlier.benchmark_id.is_(None),
            tuple_(earlier.data_as_of, earlier.snapshot_id) < tuple_(cls.data_as_of, cls.snapshot_id),
        )
        stored_policy = exists().where(
            Model.project_id == cls.project_id,
            Model.name == cls.model,
            Model.policy["rules"].as_string().is_not(None),
        )
        judged = cls.options["policy"].as_string().is_not(None) | stored_policy.correlate(cls)
        waits: ColumnElement[bool] = cls.benchmark_id.is_(None) & judged & pending.correlate(cls)
        return ~waits

    def require_succeeded(self) -> None:
        if self.status != "succeeded":
            cause = f" {self.error['detail']}" if self.error else ""
            raise ApiError(409, "no_report", f"The audit has no report: its status is {self.status}.{cause}")

    @property
    def accepted(self) -> dict[str, Any] | None:
        acceptance = {"reason": self.accepted_reason, "at": self.accepted_at, "person": self.accepted_by}
        return acceptance if self.accepted_at else None

    @property
    def storage_key(self) -> str:
        return f"audits/{self.project_id}/{self.id}"

    @property
    def progress(self) -> dict[str, Any]:
        partitions = self.partitions if self.status == "running" else None
        return {"stage": self.stage or self.status, "fraction": self.fraction, "partitions": partitions}
