"""Keeps a pipeline from passing itself by its choice of options or dates, where approval is required."""

from typing import Any

from sqlalchemy import func
from sqlalchemy.orm import Session

from recaudit.pipeline.options import Options
from recaudit.report.schema import Report
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import now
from recaudit_service.series.versions import (
    VERSION_ORDER,
    comes_before,
    pinned_baseline,
    series,
)
from recaudit_service.tenancy.approvals import CLOCK_SLACK

# These say how to read the day's files, or add to a report without bearing on its verdict.
FREE_OPTIONS = {"policy", "read", "remedies", "window"}
HELD = "This project requires approval, so this version cannot pass"


def held_for_approval(session: Session, audit: Audit) -> str | None:
    """Why an audit is at best inconclusive, if it is."""
    if not audit.restricted:
        return None
    if audit.data_as_of > audit.created_at + CLOCK_SLACK:
        return f"{HELD}: its data_as_of is in the future."
    if _is_back_dated(session, audit):
        return f"{HELD}: a version with a later data_as_of had already been sent."
    # Only an approver can give a monitor options of its own.
    if audit.monitor_id and audit.options:
        return None
    differences = [_differences(audit, approved) for approved in _approved_audits(session, audit)]
    if differences and all(differences):
        fewest = min(differences, key=len)
        names = ", ".join(fewest)
        return f"{HELD} until it is accepted: these options differ from the approved ones: {names}."
    return None


def held(report: Report, why: str) -> Report:
    verdict = "inconclusive" if report.verdict == "pass" else report.verdict
    return report.model_copy(update={"verdict": verdict, "caveats": [why, *report.caveats]})


def _is_back_dated(session: Session, audit: Audit) -> bool:
    later = series(audit.project_id, audit.model).where(
        ~comes_before(audit, VERSION_ORDER),
        Audit.snapshot_id != audit.snapshot_id,
        Audit.data_as_of <= now() + CLOCK_SLACK,
    )
    return session.scalar(later.limit(1)) is not None


def _approved_audits(session: Session, audit: Audit) -> list[Audit]:
    """The pinned audit, and the last that was accepted or sent with the right to choose; else the first."""
    versions = series(audit.project_id, audit.model).order_by(None)
    chosen = versions.where(Audit.accepted_at.is_not(None) | (~Audit.restricted & Audit.monitor_id.is_(None)))
    decided_at = func.coalesce(Audit.accepted_at, Audit.created_at)
    last = session.scalar(chosen.order_by(decided_at.desc()).limit(1))
    found = [each for each in (pinned_baseline(session, audit), last) if each]
    return found or list(session.scalars(versions.order_by(Audit.id).limit(1)))


def _differences(audit: Audit, approved: Audit) -> list[str]:
    ours, theirs = _with_defaults(audit), _with_defaults(approved)
    return [name for name in ours if ours[name] != theirs[name]]


def _with_defaults(audit: Audit) -> dict[str, Any]:
    given = {name: value for name, value in audit.options.items() if name not in FREE_OPTIONS}
    return Options.model_validate(given).model_dump(mode="json")
