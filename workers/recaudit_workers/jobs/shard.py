"""Runs one shard of an audit, which may be another worker's."""

from functools import lru_cache
from pathlib import Path

from sqlalchemy import delete

from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.core.memory import keep_freed_memory
from recaudit.pipeline.engines.spool import Spool
from recaudit.pipeline.engines.steps import Workplace
from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.jobs import UNFINISHED, Job
from recaudit_service.platform.storage import Storage
from recaudit_workers.jobs.stages import Stage, load, save
from recaudit_workers.runtime.lease import Lease, LeaseLost, job_starting


def run_shard_job(lease: Lease[Shard], stage: Stage | None = None) -> None:
    """The audit's own worker has the `stage` in hand."""
    storage = lease.backend.storage
    with lease.locked() as (session, shard):
        if session.get_one(Audit, shard.audit_id).status not in UNFINISHED:
            session.execute(delete(Shard).where(Shard.id == shard.id))
            return
    lease.progress("shard", 0.0)
    keep_freed_memory()
    stage = stage or stored_stage(storage, shard.stage_key)
    with storage.scratch() as scratch, single_threaded_blas():
        given, spool = (
            stage.inputs[shard.number].load(storage, shard.project_id, Path(scratch)),
            Spool(Path(scratch)),
        )
        answer = stage.step(
            given, Workplace(Path(scratch), spool.keep, lambda _, done: lease.progress("shard", done))
        )
        if spool.width:
            save(storage, shard.kept_key, (list(spool.values_at(number)) for number in range(spool.width)))
    save(storage, shard.answer_key, [(answer, bool(spool.width))])
    try:
        with lease.locked() as (session, locked):
            locked.settle(session, "succeeded")
    except LeaseLost:
        storage.delete(shard.answer_key)
        storage.delete(shard.kept_key)
        raise


@lru_cache(maxsize=1)
def stored_stage(storage: Storage, key: str) -> Stage:
    """Kept for the stage's next shard. The key names the audit and the stage, so it is never stale."""
    stage: Stage = load(storage, key)
    return stage


def _drop_stage(kind: type[Job]) -> None:
    """Its memory would count against a job that has no use for it."""
    if kind is not Shard:
        stored_stage.cache_clear()


job_starting.listen(_drop_stage)
