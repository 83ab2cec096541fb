"""Shares among workers the heavy stages that do not go by partitions: pairs, and a small audit's ranking.

The audit's own worker keeps their inputs in memory, offers each large stage as shards, and solves whichever
nobody else takes. So nothing is read twice, and one worker alone still finishes. A shard has its own lease
and is redone alone. If the audit's worker is lost, the next one finds the finished shards and keeps them.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from time import sleep

import numpy as np
from sqlalchemy import delete, select

from recaudit.core.arrays import Arrays
from recaudit.core.progress import Tick, within
from recaudit.core.work import Runner, Work, run_here, split
from recaudit.pipeline.engines import Engine
from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import new_id
from recaudit_service.platform.jobs import UNFINISHED, lose_attempt, publish
from recaudit_service.platform.problems import Problem
from recaudit_workers.jobs.partitions import ShardEngine
from recaudit_workers.jobs.sealed import Damaged
from recaudit_workers.jobs.shard import hand_in, load_arrays, save_arrays
from recaudit_workers.runtime.lease import Lease, LeaseLost, run_job

MOST_SHARDS = 500
POLL_SECONDS = 0.1


@contextmanager
def shared_out(
    lease: Lease[Audit], audit: Audit, scratch: Path, stored: Mapping[Path, str]
) -> Iterator[tuple[Runner, Engine]]:
    """The shards of both are removed on leaving, unless another attempt will need them.

    If their files prove damaged, as after a power cut, the audit is queued to start over.
    """
    sharing = _Sharing(lease, audit, scratch, stored)
    try:
        yield sharing.run, sharing.engine
    except Damaged as damaged:
        sharing.clear()
        with lease.locked() as (session, locked):
            lose_attempt(lease.backend, session, locked, damaged.problem)
    except Exception:
        sharing.clear()
        raise
    else:
        sharing.clear()


class _Sharing:
    def __init__(self, lease: Lease[Audit], audit: Audit, scratch: Path, stored: Mapping[Path, str]) -> None:
        self.lease, self.audit, self.backend = lease, audit, lease.backend
        self.prefix, self.offered = f"{audit.storage_key}/shards", lease.claim.attempt > 1
        self.engine = ShardEngine(lease, self.prefix, scratch, stored)

    def run(self, work: Work, tick: Tick) -> Iterator[tuple[slice, Arrays]]:
        wanted = min(MOST_SHARDS, int(work.rows * work.seconds_per_row / self.backend.settings.shard_seconds))
        slices = split(work.rows, min(max(-(-work.rows // max(wanted, 1)), work.fewest_rows), work.most_rows))
        if min(wanted, len(slices)) < 2:
            yield from run_here(work, tick)
            return
        folder = f"{self.prefix}/{_digest(work, slices)}"
        self.offered = True
        if not self._shards(folder):
            self._offer(work, slices, folder, tick)
        for number, rows in enumerate(slices):
            while (shards := self._shards(folder, len(slices)))[number].status != "succeeded":
                self._advance(work, slices, shards, tick)
            yield rows, load_arrays(self.backend.storage, shards[number].answer_key)

    def clear(self) -> None:
        self.engine.deleting.shutdown(cancel_futures=True)
        if not (self.offered or self.engine.has_offered):
            return
        with self.backend.database.write() as session:
            audit = session.get(Audit, self.audit.id, with_for_update=True)
            if audit and audit.status in UNFINISHED and not self.lease.claim.lock(session):
                return
            session.execute(delete(Shard).where(Shard.audit_id == self.audit.id))
        self.backend.storage.delete(self.prefix)

    def _shards(self, folder: str, expected: int = 0) -> list[Shard]:
        of_stage = select(Shard).where(Shard.audit_id == self.audit.id, Shard.folder == folder)
        with self.backend.database.read() as session:
            shards = list(session.scalars(of_stage.order_by(Shard.number)))
        if len(shards) < expected:  # Only the end of the audit removes them.
            raise LeaseLost
        return shards

    def _offer(self, work: Work, slices: list[slice], folder: str, tick: Tick) -> None:
        owner = {"audit_id": self.audit.id, "project_id": self.audit.project_id}
        shards = [
            Shard(id=new_id("shd"), solver=work.solver.name, folder=folder, number=number, **owner)
            for number in range(len(slices))
        ]
        save_arrays(self.backend.storage, shards[0].arguments_key, work.solver.arguments)
        for shard, rows in zip(shards, slices, strict=True):
            save_arrays(self.backend.storage, shard.part_key, work.part(rows))
            tick(0.0)
        with self.lease.locked() as (session, _):
            session.add_all(shards)
        publish(self.backend, Shard, *(shard.id for shard in shards))

    def _advance(self, work: Work, slices: list[slice], shards: list[Shard], tick: Tick) -> None:
        """Solves a shard that nobody has taken, or waits a moment for those who took the rest."""
        if failed := next((shard for shard in shards if shard.status == "failed"), None):
            with self.lease.locked() as (session, audit):
                audit.settle(session, "failed", Problem.model_validate(failed.error))
            raise LeaseLost
        done = sum(shard.status == "succeeded" for shard in shards)
        tick(done / len(shards))
        if waiting := next((shard for shard in shards if shard.status == "queued"), None):
            progress = within(tick, done / len(shards), (done + 1) / len(shards))
            run_job(self.backend, Shard, waiting.id, partial(_solve, work, slices[waiting.number], progress))
        else:
            sleep(POLL_SECONDS)


def _solve(work: Work, rows: slice, tick: Tick, lease: Lease[Shard]) -> None:
    hand_in(lease, work.solver.solve(work.part(rows), tick))


def _digest(work: Work, slices: list[slice]) -> str:
    digest = hashlib.sha256(version("recaudit").encode())
    for arrays in chain([work.solver.arguments], map(work.part, slices)):
        for name, array in arrays.items():
            digest.update(f"{name} {array.dtype} {array.shape}".encode())
            digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()[:32]
