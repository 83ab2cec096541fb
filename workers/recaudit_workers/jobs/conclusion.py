"""Compares and judges a measured audit, then stores its files and report."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sqlalchemy.exc import NoResultFound
from sqlalchemy.orm import Session

from recaudit.core.errors import InputError
from recaudit.gate.comparison import Audited
from recaudit.gate.deciding import decide
from recaudit.gate.doubts import doubts_of
from recaudit.gate.policy import Policy
from recaudit.gate.waivers import waives_a_change
from recaudit.pipeline.options import parse_options
from recaudit.report.schema import Report
from recaudit_service.audits.reports.store import save_report
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.erasures.holds import held_by_erasure
from recaudit_service.monitoring.monitors.shrinkage import with_shrinkage_warnings
from recaudit_service.monitoring.state.model_state import watched_groups
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.problems import ApiError
from recaudit_service.series.approved import held, held_for_approval
from recaudit_service.series.policy_versions import judging_policy
from recaudit_service.series.verdicts import sides_of
from recaudit_service.series.versions import anchor_of, default_baseline, may_vouch
from recaudit_service.series.waivers import active_waivers
from recaudit_workers.runtime.lease import Lease, LeaseLost


def conclude_audit(lease: Lease[Audit], audit: Audit, report: Report, outputs: Path) -> None:
    storage = lease.backend.storage
    lease.progress("judging", 0.0)
    report, digest, kept_anchor_id = _judged(lease.backend, audit, report, outputs)
    # Each attempt has its own place, so a worker that thaws after losing its lease overwrites nothing.
    output_key = f"{audit.storage_key}/{lease.claim.attempt}"
    # Folders are working files with rows of users, and are never stored.
    for path in [path for path in outputs.iterdir() if path.is_file()]:
        storage.put(path, f"{output_key}/{path.name}")
    try:
        with lease.locked() as (session, locked):
            locked.rules_digest, locked.kept_anchor_id = digest, kept_anchor_id
            save_report(session, locked, report, output_key)
    except LeaseLost:
        storage.delete(output_key)
        raise


def _judged(
    backend: Backend, audit: Audit, report: Report, outputs: Path
) -> tuple[Report, str | None, str | None]:
    """The report with its verdict, the digest of the rules that vouch for it, and any anchor to keep."""
    own_policy = parse_options(audit.options).policy
    if audit.benchmark_id:
        return decide(Audited.in_folder(report, outputs), own_policy), None, None
    with backend.database.read() as session:
        current = Audited.in_folder(with_shrinkage_warnings(session, audit, report), outputs)
    current = replace(current, is_scheduled=audit.monitor_id is not None)
    while True:
        with backend.database.read() as session:
            policy, source = judging_policy(session, audit, own_policy)
            waivers = active_waivers(session, audit.project_id, audit.model)
            hold = held_for_approval(session, audit) if policy else None
            baseline = _baseline(session, audit, policy)
            anchor = anchor_of(session, audit) if baseline and policy and policy.has_drift else None
            watched = watched_groups(session, audit.project_id, audit.model)
            slipped = audit.baseline_id and baseline and not may_vouch(session, baseline, audit)
        used = [each for each in (baseline, anchor) if each]
        try:
            earlier, oldest = sides_of(backend, baseline, anchor)
            report = decide(current, policy, earlier, oldest, watched, waivers)
        except (ApiError, FileNotFoundError, NoResultFound):
            if _still_stored(backend, used):
                raise
        else:
            if _still_stored(backend, used):
                break
    with backend.database.read() as session:
        hold = hold or held_by_erasure(session, audit, current, report)
    report = (held(report, hold) if hold else report).model_copy(update={"policy": source})
    kept = (anchor or baseline) if waives_a_change(report) else None
    vouches = not (slipped or (report.verdict == "inconclusive" and doubts_of(report)))
    return report, policy.digest() if policy and vouches else None, kept.id if kept else None


def _still_stored(backend: Backend, audits: Iterable[Audit]) -> bool:
    """An audit that is deleted while it is being read looks as if it never had tables."""
    with backend.database.read() as session:
        return all(session.get(Audit, audit.id) for audit in audits)


def _baseline(session: Session, audit: Audit, policy: Policy | None) -> Audit | None:
    if audit.baseline_id is None:
        return default_baseline(session, audit, policy)
    if named := session.get(Audit, audit.baseline_id):
        return named
    raise InputError("baseline_removed", f"The baseline {audit.baseline_id} has been deleted.")
