"""Notices an export that has lost a part, which no reader can tell from a whole one."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.core.notes import ReportWarning
from recaudit.gate.caveats import INCOMPLETE
from recaudit.inputs.window import DAY, Window, day_of
from recaudit.report.schema import Report
from recaudit_service.audits.reports.store import load_report
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.series.versions import pinned_baseline, series
from recaudit_service.uploads.snapshots.tables import SnapshotInput

ROWS_FELL = "rows_fell"
NAMED_DAYS = 7
RUNS_LOOKED_AT = 30
FAR = 0.75
FAR_WITH_FEWER_FILES = 0.9


def with_shrinkage_warnings(session: Session, audit: Audit, report: Report) -> Report:
    """Call it before judging."""
    monitor = session.get(Monitor, audit.monitor_id) if audit.monitor_id else None
    if monitor is None or not (monitor.inputs or monitor.options.get("window")):
        return report
    warnings = _days_missing(session, audit) + _late_rows(audit, report)
    # An empty list is a monitor whose sources or options have just been replaced.
    warnings += [] if monitor.seen_files == [] else _rows_fell(session, audit, report)
    return report.model_copy(update={"warnings": [*report.warnings, *warnings]})


def _late_rows(audit: Audit, report: Report) -> list[ReportWarning]:
    """Only the folders within a day of the window were pulled, and by now there may be later ones."""
    is_old = "window" in report.provenance and audit.created_at - audit.data_as_of > 2 * DAY
    if not is_old or all(warning.code != "misdated_folders" for warning in report.warnings):
        return []
    message = "Rows of this log come days late, and folders over a day after the window were not pulled."
    return [ReportWarning(code="late_rows", count=1, message=message)]


def _days_missing(session: Session, audit: Audit) -> list[ReportWarning]:
    """The window's finished days that have no folder. One of seven is too few rows for `_rows_fell`."""
    present = _days_with_folders(session, [audit.snapshot_id])
    if not present or None in present or not (lacking := set(_finished_days(audit)) - present):
        return []
    own = series(audit.project_id, audit.model).filter_by(monitor_id=audit.monitor_id)
    if accepted := session.scalar(own.where(Audit.accepted_at.is_not(None)).limit(1)):
        lacking -= set(_finished_days(accepted)) - _days_with_folders(session, [accepted.snapshot_id])
        recent = session.scalars(own.with_only_columns(Audit.snapshot_id).limit(RUNS_LOOKED_AT))
        logged = {day.weekday() for day in present | _days_with_folders(session, recent) if day}
        lacking = {day for day in lacking if day.weekday() in logged}
    if not lacking:
        return []
    days = [f"{day:%Y-%m-%d}" for day in sorted(lacking)]
    more = f" and {len(days) - NAMED_DAYS} more days" if len(days) > NAMED_DAYS else ""
    message = (
        f"The log has no folder for {', '.join(days[:NAMED_DAYS])}{more}, so a part of the window was not "
        "audited. If nothing was shown then, accept this audit."
    )
    return [ReportWarning(code="days_missing", count=len(days), message=message)]


def _days_with_folders(session: Session, snapshot_ids: Iterable[str]) -> set[datetime | None]:
    """None stands for a file in no dated folder, which may hold any day."""
    names = select(SnapshotInput.name).filter_by(role="impressions").distinct()
    names = names.where(SnapshotInput.snapshot_id.in_(list(snapshot_ids)))
    return {day_of(f"/{name}") for name in session.scalars(names)}


def _finished_days(audit: Audit) -> list[datetime]:
    if not (window := audit.options.get("window")):
        return []
    span = Window.model_validate(window).span(audit.data_as_of)
    first = span.start.replace(hour=0, minute=0, second=0, microsecond=0)
    return [first + each * DAY for each in range((min(span.end, audit.created_at) - first) // DAY)]


def _rows_fell(session: Session, audit: Audit, report: Report) -> list[ReportWarning]:
    """Rows are held against the monitor's last whole run, not a run as short."""
    before, after = _last_whole_reading(session, audit), _reading(report)
    return [
        ReportWarning(
            code=ROWS_FELL,
            count=before[role]["rows"] - read["rows"],
            message=f"{role} has {read['rows']:,} rows; the last whole run had {before[role]['rows']:,}. "
            "A part of the export may be missing. If not, accept this audit.",
        )
        for role, read in after.items()
        if role in before and _fell(before[role], read)
    ]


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
        if (
            each is pinned
            or each.accepted
            or all(warning.code not in INCOMPLETE for warning in report.warnings)
        ):
            return _reading(report)
    return {}
