"""Compares and judges a measured audit, then stores its files and report."""

from pathlib import Path

from sqlalchemy.orm import Session

from recaudit.core.errors import InputError
from recaudit.gate.comparison import Audited
from recaudit.gate.judging import judge
from recaudit.pipeline.options import parse_options
from recaudit.report.schema import Report
from recaudit_service.audits.reports.store import save_report
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.backend import Backend
from recaudit_service.series.comparing import compare_with
from recaudit_service.series.versions import default_baseline, stored_policy
from recaudit_workers.runtime.lease import Lease, LeaseLost


def conclude_audit(lease: Lease[Audit], audit: Audit, report: Report, outputs: Path) -> None:
    storage = lease.backend.storage
    lease.progress("judging", 0.0)
    report = _judged(lease.backend, audit, report, outputs)
    # Each attempt has its own place, so a worker that thaws after losing its lease overwrites nothing.
    output_key = f"{audit.storage_key}/{lease.claim.attempt}"
    for path in list(outputs.iterdir()):
        storage.put(path, f"{output_key}/{path.name}")
    try:
        with lease.locked() as (session, locked):
            save_report(session, locked, report, output_key)
    except LeaseLost:
        storage.delete(output_key)
        raise


def _judged(backend: Backend, audit: Audit, report: Report, outputs: Path) -> Report:
    policy, baseline = parse_options(audit.options).policy, None
    if not audit.benchmark_id:
        with backend.database.read() as session:
            policy = policy or stored_policy(session, audit.project_id, audit.model)
            baseline = _baseline(session, audit)
    if baseline:
        comparison = compare_with(backend, Audited.in_folder(report, outputs), baseline)
        report = report.model_copy(update={"comparison": comparison})
    return judge(report, policy) if policy else report


def _baseline(session: Session, audit: Audit) -> Audit | None:
    if audit.baseline_id is None:
        return default_baseline(session, audit)
    if named := session.get(Audit, audit.baseline_id):
        return named
    raise InputError("baseline_removed", f"The baseline {audit.baseline_id} has been deleted.")
