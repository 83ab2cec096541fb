"""A model's metrics over time."""

import json
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.gate.policy import selects
from recaudit.report.rows import Group, MetricRow
from recaudit.report.rules import Verdict
from recaudit_service.audits.reports.store import group_key
from recaudit_service.audits.reports.tables import StoredMetric
from recaudit_service.audits.tables import Audit


class HistoryPoint(MetricRow):
    audit: str
    version: str | None
    data_as_of: datetime
    verdict: Verdict | None


def history_points(
    session: Session,
    audits: Sequence[Audit],
    metrics: Sequence[str] = (),
    group: Group | None = None,
    each: str | list[str] | None = None,
) -> list[HistoryPoint]:
    """Rows of these metrics (default: all) in the order of `audits`. `group` and `each` are as in a rule."""
    places = {audit.id: place for place, audit in enumerate(audits)}
    rows = select(StoredMetric).where(StoredMetric.audit_id.in_(places))
    if metrics:
        rows = rows.where(StoredMetric.name.in_(metrics))
    if not each:
        rows = rows.where(StoredMetric.group_key == group_key(group or {}))
    points = []
    for row in sorted(session.scalars(rows), key=lambda row: (places[row.audit_id], row.position)):
        audit, labels = audits[places[row.audit_id]], json.loads(row.group_key)
        if selects(each, group or {}, labels):
            points.append(
                HistoryPoint(
                    audit=audit.id,
                    version=audit.version,
                    data_as_of=audit.data_as_of,
                    verdict=audit.verdict,
                    name=row.name,
                    subject=row.subject,
                    group=labels,
                    value=row.value,
                    interval=None if row.low is None else (row.low, row.high),
                    n=row.n,
                    reason=row.reason,
                    withheld=row.withheld,
                )
            )
    return points
