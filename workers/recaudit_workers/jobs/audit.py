"""Runs an audit from its stored snapshot."""

from functools import partial
from pathlib import Path

from recaudit.pipeline.audit import run_audit
from recaudit.pipeline.engines.spark import engine_for
from recaudit.pipeline.options import parse_options
from recaudit_service.audits.tables import Audit
from recaudit_service.uploads.snapshots.create import add_copied, copy_pending, local_sources
from recaudit_service.uploads.snapshots.tables import Snapshot
from recaudit_workers.jobs.conclusion import conclude_audit
from recaudit_workers.jobs.shard_engine import shard_engine
from recaudit_workers.runtime.lease import Lease


def run_audit_job(lease: Lease[Audit]) -> None:
    storage = lease.backend.storage
    with lease.locked() as (session, audit):
        snapshot = session.get_one(Snapshot, audit.snapshot_id)
    if snapshot.pending:
        copied = copy_pending(lease.backend, snapshot, partial(lease.progress, "copying"))
        with lease.locked() as (session, _):
            add_copied(session, snapshot.id, copied)
    with lease.backend.database.read() as session:
        parts = session.get_one(Snapshot, snapshot.id).parts
    with storage.scratch() as inputs, storage.scratch() as outputs:
        sources = local_sources(parts, storage, Path(inputs))
        files = {
            storage.local_path(part.file.storage_key, Path(inputs)): part.file.id
            for part in parts
            if part.file
        }
        # The verdict does not wait for the shards' files to be deleted.
        with shard_engine(lease, audit, Path(inputs), files) as shards:
            options = parse_options(audit.options).as_of(audit.data_as_of)
            with engine_for(sources, lease.backend.settings.spark_url, shards) as (sources, engine):
                report = run_audit(sources, options, Path(outputs), lease.progress, engine)
            conclude_audit(lease, audit, report, Path(outputs))
