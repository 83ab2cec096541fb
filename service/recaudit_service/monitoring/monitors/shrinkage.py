"""Notices an export that has lost a part, which no reader can tell from a whole one."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.core.notes import ReportWarning
from recaudit.report.schema import Report
from recaudit_service.audits.reports.store import load_report
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.series.versions import pinned_baseline

ROWS_FELL = "rows_fell"
FAR = 0.75
FAR_WITH_FEWER_FILES = 0.9


def with_shrinkage_warnings(session: Session, audit: Audit, report: Report) -> Report:
    """Call it before judging. Rows are held against the monitor's last whole run, not a run as short."""
    monitor = session.get(Monitor, audit.monitor_id) if audit.monitor_id else None
    # An empty list is a monitor whose sources or options have just been replaced.
    if monitor is None or not (monitor.inputs or monitor.options.get("window")) or monitor.seen_files == []:
        return report
    before, after = _last_whole_reading(session, audit), _reading(report)
    warnings = [
        ReportWarning(
            code=ROWS_FELL,
            count=before[role]["rows"] - read["rows"],
            message=f"{role} has {read['rows']:,} rows; the last whole run had {before[role]['rows']:,}. "
            "A part of the export may be missing. If not, accept this audit.",
        )
        for role, read in after.items()
        if role in before and _fell(before[role], read)
    ]
    return report.model_copy(update={"warnings": [*report.warnings, *warnings]})


def thin_window(session: Session, audit: Audit) -> str | None:
    """Why a succeeded audit of a window is cause for an alert all the same."""
    warnings = load_report(session, audit).warnings if audit.options.get("window") else []
    return next((warning.message for warning in warnings if warning.code == ROWS_FELL), None)


def _reading(report: Report) -> dict[str, Any]:
    """Of a log, only the rows in the window count, however many files hold them."""
    reading: dict[str, Any] = dict(report.provenance.get("reading", {}))
    if "window" in report.provenance:
        reading["impressions"] = {"files": [], "rows": reading["impressions"]["rows_kept"]}
    return reading


def _fell(before: Any, after: Any) -> bool:
    share = FAR_WITH_FEWER_FILES if len(after["files"]) < len(before["files"]) else FAR
    return bool(after["rows"] <= share * before["rows"] and before["rows"])


def _last_whole_reading(session: Session, audit: Audit) -> Any:
    earlier = select(Audit).filter_by(
        project_id=audit.project_id, model=audit.model, monitor_id=audit.monitor_id, status="succeeded"
    )
    if audit.options.get("window"):
        earlier = earlier.where(Audit.data_as_of <= audit.data_as_of)
    pinned = pinned_baseline(session, audit)
    for each in session.scalars(
        earlier.where(Audit.id < audit.id).order_by(Audit.data_as_of.desc(), Audit.id.desc())
    ).all():
        report = load_report(session, each)
        if each is pinned or each.accepted or all(warning.code != ROWS_FELL for warning in report.warnings):
            return _reading(report)
    return {}
