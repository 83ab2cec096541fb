"""A model's metrics over time."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from flask import Response
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, RowMapping, select
from sqlalchemy.orm import Session

from recaudit.gate.policy import EVERY_GROUP
from recaudit.report.rows import Group, MetricRow
from recaudit.report.rules import Verdict
from recaudit_service.audits.reports.store import group_key
from recaudit_service.audits.reports.tables import StoredMetric
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import Database

Each = str | list[str] | None
ANY_LABEL = r'(null|"([^"\\]|\\.)*")'
BATCH = 2000


class HistoryPoint(MetricRow):
    audit: str
    version: str | None
    data_as_of: datetime
    verdict: Verdict | None


_POINTS = TypeAdapter(list[HistoryPoint])


def history_points(
    session: Session,
    audits: Sequence[Audit],
    metrics: Sequence[str] = (),
    group: Group | None = None,
    each: Each = None,
) -> list[HistoryPoint]:
    """Rows of these metrics (default: all) in the order of `audits`. `group` and `each` are as in a rule."""
    return _points(session, audits, _wanted(metrics, group, each))


def history_response(
    database: Database,
    audits: Sequence[Audit],
    metrics: Sequence[str],
    group: Group,
    each: Each,
    next_cursor: str | None,
) -> Response:
    """A page of `history_points`, sent a batch at a time. No connection is held while the client reads."""
    wanted = _wanted(metrics, group, each)

    def pieces() -> Iterator[bytes]:
        yield b'{"data":['
        comma = b""
        for audit in audits:
            with database.read() as session:
                points = _points(session, [audit], wanted)
            for start in range(0, len(points), BATCH):
                yield comma + _POINTS.dump_json(points[start : start + BATCH])[1:-1]
                comma = b","
        yield f'],"next_cursor":{json.dumps(next_cursor)}}}'.encode()

    return Response(pieces(), mimetype="application/json")


def _wanted(metrics: Sequence[str], group: Group | None, each: Each) -> list[ColumnElement[bool]]:
    column = StoredMetric.group_key
    named: list[ColumnElement[bool]] = [StoredMetric.name.in_(metrics)] if metrics else []
    if not each:
        return [*named, column == group_key(group or {})]
    if each == EVERY_GROUP:
        return [*named, column != group_key({})]
    keys = [json.dumps(key) for key in sorted({each} if isinstance(each, str) else set(each))]
    pairs = ", ".join(f"{re.escape(key)}: {ANY_LABEL}" for key in keys)
    # The prefix only spares most rows the slower pattern.
    return [
        *named,
        column.startswith(f"{{{keys[0]}", autoescape=True),
        column.regexp_match(rf"^\{{{pairs}\}}$"),
    ]


def _points(
    session: Session, audits: Sequence[Audit], wanted: list[ColumnElement[bool]]
) -> list[HistoryPoint]:
    by_audit: dict[str, list[RowMapping]] = {audit.id: [] for audit in audits}
    rows = select(StoredMetric.__table__).where(StoredMetric.audit_id.in_(by_audit), *wanted)
    for row in session.execute(rows.order_by(StoredMetric.audit_id, StoredMetric.position)).mappings():
        by_audit[row["audit_id"]].append(row)
    shared = MetricRow.model_fields.keys() & StoredMetric.__table__.columns.keys()
    return [
        HistoryPoint(
            audit=audit.id,
            group=json.loads(row["group_key"]),
            interval=None if row["low"] is None else (row["low"], row["high"]),
            **{name: getattr(audit, name) for name in ("version", "data_as_of", "verdict")},
            **{name: row[name] for name in shared},
        )
        for audit in audits
        for row in by_audit[audit.id]
    ]
