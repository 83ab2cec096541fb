"""Runs an audit from its stored snapshot."""

from pathlib import Path

from recaudit.options import parse_options
from recaudit.pipeline import run_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.reports.store import save_report
from recaudit_service.snapshots.create import local_sources
from recaudit_service.snapshots.tables import Snapshot
from recaudit_workers.lease import Lease, LeaseLost


def run_audit_job(lease: Lease[Audit]) -> None:
    storage = lease.backend.storage
    with lease.locked() as (session, audit):
        parts = session.get_one(Snapshot, audit.snapshot_id).parts
    # Each attempt has its own place, so a worker that thaws after losing its lease overwrites nothing.
    output_key = f"{audit.storage_key}/{lease.claim.attempt}"
    with storage.scratch() as inputs, storage.scratch() as outputs:
        sources = local_sources(parts, storage, Path(inputs))
        report = run_audit(sources, parse_options(audit.options), Path(outputs), lease.progress)
        for path in list(Path(outputs).iterdir()):
            storage.put(path, f"{output_key}/{path.name}")
    try:
        with lease.locked() as (session, audit):
            save_report(session, audit, report, output_key)
    except LeaseLost:
        storage.delete(output_key)
        raise
