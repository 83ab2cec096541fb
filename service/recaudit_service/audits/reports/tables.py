from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from recaudit_service.platform.database import Base
from recaudit_service.tenancy.tables import InProject


class StoredReport(InProject, Base):
    __tablename__ = "reports"

    audit_id: Mapped[str] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"), primary_key=True)
    document: Mapped[dict[str, Any]]


class StoredMetric(InProject, Base):
    """The report's metric rows again, for queries across audits."""

    __tablename__ = "metrics"
    __table_args__ = (Index(None, "audit_id", "name"),)

    audit_id: Mapped[str] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    subject: Mapped[str]
    group_key: Mapped[str]
    """The group as JSON with sorted keys; `{}` is overall."""
    value: Mapped[float | None]
    low: Mapped[float | None]
    high: Mapped[float | None]
    n: Mapped[int] = mapped_column(BigInteger)
    reason: Mapped[str | None]
    withheld: Mapped[bool] = mapped_column(default=False, server_default=false())
