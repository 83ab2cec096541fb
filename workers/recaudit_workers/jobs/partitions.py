"""Shares the partitions of a large audit among workers, as a shard for each partition and step.

States, steps and answers lie in storage under the audit's key, so any worker can take any shard, and a lost
worker costs only the shard that it held. The audit's own worker takes shards too. If that one is lost, the
next splits the inputs again, and then keeps every shard that was finished.
"""

import secrets
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from time import sleep
from typing import Any

from sqlalchemy import Select, func, select

from recaudit.core.kernels.threads import thread_count
from recaudit.core.progress import Counted, Tick
from recaudit.core.sums import Sums, total
from recaudit.core.work import map_in_order
from recaudit.pipeline.engines import Engine
from recaudit.pipeline.partitions import Advance, Answer, Loaders, Partitions
from recaudit.pipeline.sizing import partitions_at_once
from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import new_id
from recaudit_service.platform.jobs import publish
from recaudit_service.platform.problems import Problem
from recaudit_workers.jobs.sealed import load_sealed, save_sealed
from recaudit_workers.jobs.shard import PARTITION, Step, run_shard_job
from recaudit_workers.runtime.lease import Lease, LeaseLost, run_job

POLL_SECONDS = 0.05


class ShardEngine(Engine):
    def __init__(self, lease: Lease[Audit], prefix: str, scratch: Path) -> None:
        super().__init__(scratch)
        self.lease, self.prefix, self.has_offered = lease, prefix, False

    def partitions(self, loaders: Loaders, folder: Path) -> Partitions:
        self.has_offered = True
        return _Shards(self.lease, f"{self.prefix}/{version('recaudit')}-{len(loaders)}", loaders)


class _Shards:
    def __init__(self, lease: Lease[Audit], prefix: str, loaders: Loaders) -> None:
        self.lease, self.backend, self.prefix, self.count = lease, lease.backend, prefix, len(loaders)
        self.threads, self.steps = min(thread_count(), partitions_at_once()), 0
        with self.backend.database.read() as session:
            earlier = session.scalars(self._of(f"{prefix}/0", Shard.seal)).first()
        self.seal = earlier or secrets.token_hex(32)
        self.states = [f"{prefix}/rows-{lease.claim.attempt}/{number}" for number in range(self.count)]

        def store(number: int) -> None:
            save_sealed(self.backend.storage, self.states[number], loaders[number](), self.seal)

        for _ in map_in_order(store, range(0 if earlier else self.count), self.threads):
            lease.progress("reading", 1.0)

    def advance(self, step: Advance, tick: Tick) -> Sums:
        states = []

        def answers() -> Iterator[Sums]:
            for shard in self._run(Step(step, True, self.states), tick):
                states.append(shard.state_key)
                yield load_sealed(self.backend.storage, shard.answer_key, self.seal)

        sums = total(answers())
        for key in self.states:
            self.backend.storage.delete(key)
        self.states = states
        return sums

    def answers(self, step: Callable[[Any], Answer], tick: Tick) -> Iterator[Answer]:
        for shard in self._run(Step(step, False, self.states), tick):
            yield load_sealed(self.backend.storage, shard.answer_key, self.seal)

    def _of(self, folder: str, *columns: Any) -> Select[Any]:
        return select(*columns).where(Shard.audit_id == self.lease.claim.id, Shard.folder == folder)

    def _run(self, step: Step, tick: Tick) -> Iterator[Shard]:
        """Yields the step's shards in order, each once it has succeeded."""
        folder, self.steps = f"{self.prefix}/{self.steps}", self.steps + 1
        self._offer(step, folder)
        self._show(Counted(0, self.count), tick)
        with self._helped(folder):
            for number in range(self.count):
                while (shard := self._shard(folder, number)).status != "succeeded":
                    self._check(folder, tick)
                    if not self._take(folder):
                        sleep(POLL_SECONDS)
                yield shard
        tick(Counted(self.count, self.count))
        with self.lease.locked() as (_, audit):
            audit.partitions = None

    def _offer(self, step: Step, folder: str) -> None:
        with self.lease.locked() as (session, audit):
            if session.scalars(self._of(folder, Shard.id)).first():
                return
        common = {"audit_id": audit.id, "project_id": audit.project_id, "folder": folder, "seal": self.seal}
        shards = [
            Shard(id=new_id("shd"), solver=PARTITION, number=number, **common) for number in range(self.count)
        ]
        save_sealed(self.backend.storage, shards[0].arguments_key, step, self.seal)
        with self.lease.locked() as (session, _):
            session.add_all(shards)
        for shard in shards:
            if not publish(self.backend, Shard, shard.id):
                break

    def _shard(self, folder: str, number: int) -> Shard:
        with self.backend.database.read() as session:
            shard: Shard | None = session.scalar(self._of(folder, Shard).where(Shard.number == number))
        if shard is None:  # Only the end of the audit removes them.
            raise LeaseLost
        return shard

    def _check(self, folder: str, tick: Tick) -> None:
        with self.backend.database.read() as session:
            failed = session.scalars(self._of(folder, Shard).where(Shard.status == "failed")).first()
            done = session.scalar(self._of(folder, func.count()).where(Shard.status == "succeeded"))
        if failed:
            with self.lease.locked() as (session, audit):
                audit.settle(session, "failed", Problem.model_validate(failed.error))
            raise LeaseLost
        if done == self._shown.done:
            tick(self._shown)
        else:
            self._show(Counted(done or 0, self.count), tick)

    def _show(self, progress: Counted, tick: Tick) -> None:
        self._shown = progress
        tick(progress)
        with self.lease.locked() as (_, audit):
            audit.partitions = {"done": progress.done, "total": progress.total}

    def _take(self, folder: str) -> bool:
        """Works on a shard that nobody has taken, if there is one."""
        waiting = self._of(folder, Shard.id).where(Shard.status == "queued").order_by(Shard.number)
        with self.backend.database.read() as session:
            shard_id = session.scalar(waiting.limit(1))
        if shard_id:
            run_job(self.backend, Shard, shard_id, run_shard_job)
        return bool(shard_id)

    @contextmanager
    def _helped(self, folder: str) -> Iterator[None]:
        """This worker's other cores take shards as well."""
        stopping = threading.Event()

        def take_all() -> None:
            while not stopping.is_set() and self._take(folder):
                pass

        with ThreadPoolExecutor(self.threads) as pool:
            for _ in range(self.threads - 1):
                pool.submit(take_all)
            try:
                yield
            finally:
                stopping.set()
