"""Runs an audit from its stored snapshot."""

from pathlib import Path

from recaudit.pipeline.audit import run_audit
from recaudit.pipeline.options import parse_options
from recaudit_service.audits.tables import Audit
from recaudit_service.uploads.snapshots.create import local_sources
from recaudit_service.uploads.snapshots.tables import Snapshot
from recaudit_workers.jobs.conclusion import conclude_audit
from recaudit_workers.jobs.sharding import shared_out
from recaudit_workers.runtime.lease import Lease


def run_audit_job(lease: Lease[Audit]) -> None:
    storage = lease.backend.storage
    with lease.locked() as (session, audit):
        parts = session.get_one(Snapshot, audit.snapshot_id).parts
    with storage.scratch() as inputs, storage.scratch() as outputs:
        sources = local_sources(parts, storage, Path(inputs))
        with shared_out(lease, audit) as run:
            report = run_audit(sources, parse_options(audit.options), Path(outputs), lease.progress, run)
        conclude_audit(lease, audit, report, Path(outputs))
