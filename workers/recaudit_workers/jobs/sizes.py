"""Which jobs are small enough to run beside a long one."""

from sqlalchemy import func, select, true

from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.monitoring.monitors.tables import MonitorRun
from recaudit_service.series.tables import Derivation
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.tables import Snapshot, SnapshotInput
from recaudit_workers.runtime.express import Small, in_idle_project

SMALL_BYTES = 32 * 2**20


def small_jobs() -> Small:
    inputs = select(func.coalesce(func.sum(File.size), 0)).join(
        SnapshotInput, SnapshotInput.file_id == File.id
    )
    inputs = inputs.where(SnapshotInput.snapshot_id == Audit.snapshot_id)
    # An erasure reads one file at a time, and a monitor's run only streams.
    large_file = select(File.id).where(File.project_id == Erasure.project_id, File.size > SMALL_BYTES)
    # Sources that are yet to be copied are of no known size.
    uncopied = select(Snapshot.id).where(Snapshot.id == Audit.snapshot_id, Snapshot.pending.is_not(None))
    return {
        Derivation: true(),
        Erasure: in_idle_project(Erasure) & ~large_file.exists(),
        MonitorRun: in_idle_project(MonitorRun),
        Audit: in_idle_project(Audit) & (inputs.scalar_subquery() <= SMALL_BYTES) & ~uncopied.exists(),
    }
