"""Solves one shard of another worker's audit."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import delete

from recaudit.accessibility.solvers.exact import ExactSolver
from recaudit.core.arrays import Arrays
from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.core.memory import keep_freed_memory
from recaudit.core.work import Solver
from recaudit.scoring.top_k import Ranker
from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.jobs import UNFINISHED, Job
from recaudit_service.platform.storage import Storage
from recaudit_workers.jobs.sealed import load_sealed, save_sealed
from recaudit_workers.jobs.steps import Step
from recaudit_workers.runtime.lease import Lease, LeaseLost, job_starting

SOLVERS: dict[str, Callable[..., Solver]] = {solver.name: solver for solver in (Ranker, ExactSolver)}
PARTITION = "Partition"


def run_shard_job(lease: Lease[Shard]) -> None:
    storage = lease.backend.storage
    with lease.locked() as (session, shard):
        if session.get_one(Audit, shard.audit_id).status not in UNFINISHED:
            session.execute(delete(Shard).where(Shard.id == shard.id))
            return
    if shard.seal:
        _run_step(lease, shard, shard.seal)
        return
    with single_threaded_blas():
        solver = stage_solver(storage, shard.solver, shard.arguments_key)
        answer = solver.solve(load_arrays(storage, shard.part_key), partial(lease.progress, "shard"))
    hand_in(lease, answer)


def _run_step(lease: Lease[Shard], shard: Shard, seal: str) -> None:
    storage = lease.backend.storage
    lease.progress("shard", 0.0)
    keep_freed_memory()
    step: Step = stage_solver(storage, PARTITION, shard.arguments_key, seal)
    with single_threaded_blas():
        answer = step(storage, shard, seal, partial(lease.progress, "shard"))
    save_sealed(storage, shard.answer_key, answer, seal)
    _settle(lease, shard.answer_key, shard.state_key)


@lru_cache(maxsize=1)
def stage_solver(storage: Storage, name: str, arguments_key: str, seal: str | None = None) -> Any:
    """Kept for the stage's next shard. The key holds a hash or the audit's id, so it is never stale."""
    if seal:
        return load_sealed(storage, arguments_key, seal)
    return SOLVERS[name](**load_arrays(storage, arguments_key))


def _drop_solver(kind: type[Job]) -> None:
    """Its memory would count against a job that has no use for it."""
    if kind is not Shard:
        stage_solver.cache_clear()


job_starting.listen(_drop_solver)


def hand_in(lease: Lease[Shard], answer: Arrays) -> None:
    storage = lease.backend.storage
    with lease.locked() as (_, shard):
        key = shard.answer_key
    save_arrays(storage, key, answer)
    _settle(lease, key)


def _settle(lease: Lease[Shard], *written: str) -> None:
    try:
        with lease.locked() as (session, shard):
            shard.settle(session, "succeeded")
    except LeaseLost:
        for key in written:
            lease.backend.storage.delete(key)
        raise


def save_arrays(storage: Storage, key: str, arrays: dict[str, Any]) -> None:
    with storage.scratch() as scratch:
        path = Path(scratch, "arrays.npz")
        np.savez(path, **arrays)
        storage.put(path, key)


def load_arrays(storage: Storage, key: str) -> Arrays:
    with storage.open(key) as file, np.load(file, allow_pickle=False) as saved:
        return dict(saved)
