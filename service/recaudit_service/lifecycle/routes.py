"""The DELETE routes of everything that holds stored files. Generated clients know each by its resource."""

from flask_openapi3.models.tag import Tag

from recaudit_service.audits.benchmarks.routes import BenchmarkPath
from recaudit_service.audits.benchmarks.store import locked_audits
from recaudit_service.audits.benchmarks.tables import Benchmark
from recaudit_service.audits.tables import Audit
from recaudit_service.audits.views import AuditPath
from recaudit_service.lifecycle import deletion
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key, owned, resource
from recaudit_service.tenancy.events import Why, record
from recaudit_service.uploads.files.pending_deletes import run_pending_deletes
from recaudit_service.uploads.files.routes import FilePath
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.routes import SnapshotPath
from recaudit_service.uploads.snapshots.tables import Snapshot

api = resource("lifecycle", tagged=False)


@api.delete(
    "/audits/<audit_id>",
    responses={204: None},
    tags=[Tag(name="audits")],
    operation_id="audits_delete_audit_audits__audit_id__delete",
)
def delete_audit(path: AuditPath, query: Why) -> Reply:
    """Delete an audit with its results and the uploads that came with it, stopping it if it runs"""
    backend = current_backend()
    with backend.database.write() as session:
        audit = owned(session, Audit, path.audit_id, with_for_update=True)
        deletion.delete_audit_for(session, current_key(), audit, query.reason)
    run_pending_deletes(backend, audit.project_id)
    return "", 204


@api.delete(
    "/benchmarks/<benchmark_id>",
    responses={204: None},
    tags=[Tag(name="benchmarks")],
    operation_id="benchmarks_remove_benchmark_benchmarks__benchmark_id__delete",
)
def remove_benchmark(path: BenchmarkPath, query: Why) -> Reply:
    """Delete a benchmark with its audits"""
    backend = current_backend()
    with backend.database.write() as session:
        benchmark = owned(session, Benchmark, path.benchmark_id, with_for_update=True)
        for audit in locked_audits(session, benchmark):
            deletion.delete_audit(session, audit)
        session.delete(benchmark)
        record(session, current_key(), "benchmark.deleted", benchmark.id, reason=query.reason)
    run_pending_deletes(backend)
    return "", 204


@api.delete(
    "/snapshots/<snapshot_id>",
    responses={204: None},
    tags=[Tag(name="snapshots")],
    operation_id="snapshots_delete_snapshot_snapshots__snapshot_id__delete",
)
def delete_snapshot(path: SnapshotPath, query: Why) -> Reply:
    """Delete a snapshot that no audit uses, with the files that nothing else uses"""
    with current_backend().database.write() as session:
        snapshot = owned(session, Snapshot, path.snapshot_id, with_for_update=True)
        if audit_id := deletion.audit_using(session, snapshot):
            raise ApiError(409, "snapshot_in_use", f"Audit {audit_id} uses this snapshot. Delete it first.")
        deletion.delete_snapshot(session, snapshot)
        what = {"model": snapshot.model, "reason": query.reason, "version": snapshot.version}
        record(session, current_key(), "snapshot.deleted", snapshot.id, **what)
    run_pending_deletes(current_backend(), snapshot.project_id)
    return "", 204


@api.delete(
    "/files/<file_id>",
    responses={204: None},
    tags=[Tag(name="files")],
    operation_id="files_delete_file_files__file_id__delete",
)
def delete_file(path: FilePath, query: Why) -> Reply:
    """Delete a file that no snapshot uses"""
    with current_backend().database.write() as session:
        file = owned(session, File, path.file_id, with_for_update=True)
        if snapshot_id := deletion.snapshot_using(session, file):
            raise ApiError(409, "file_in_use", f"Snapshot {snapshot_id} uses this file. Delete it first.")
        deletion.delete_file(session, file)
        record(session, current_key(), "file.deleted", file.id, reason=query.reason)
    run_pending_deletes(current_backend(), file.project_id)
    return "", 204
