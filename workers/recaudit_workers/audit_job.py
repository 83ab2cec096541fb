"""Runs an audit from its stored snapshot."""

from pathlib import Path

from recaudit.options import parse_options
from recaudit.pipeline import run_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.snapshots.create import local_sources
from recaudit_service.snapshots.tables import Snapshot
from recaudit_workers.conclusion import conclude_audit
from recaudit_workers.lease import Lease
from recaudit_workers.shard_job import stage_solver
from recaudit_workers.sharing import shared_out


def run_audit_job(lease: Lease[Audit]) -> None:
    stage_solver.cache_clear()  # Its memory would count against this audit.
    storage = lease.backend.storage
    with lease.locked() as (session, audit):
        parts = session.get_one(Snapshot, audit.snapshot_id).parts
    with storage.scratch() as inputs, storage.scratch() as outputs:
        sources = local_sources(parts, storage, Path(inputs))
        with shared_out(lease, audit) as run:
            report = run_audit(sources, parse_options(audit.options), Path(outputs), lease.progress, run)
        conclude_audit(lease, audit, report, Path(outputs))
