"""Stores a measured audit's files and report."""

from pathlib import Path

from recaudit.report.schema import Report
from recaudit_service.audits.tables import Audit
from recaudit_service.reports.store import save_report
from recaudit_workers.lease import Lease, LeaseLost


def conclude_audit(lease: Lease[Audit], audit: Audit, report: Report, outputs: Path) -> None:
    storage = lease.backend.storage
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
