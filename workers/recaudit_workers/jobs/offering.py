"""Offers the steps of a partitioned audit as shards, and waits for them while working on some."""

import secrets
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import sleep
from typing import Any

from sqlalchemy import Select, func, select

from recaudit.core.cores import thread_count
from recaudit.core.progress import Counted, Tick
from recaudit.pipeline.sizing import partitions_at_once
from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import new_id
from recaudit_service.platform.jobs import publish
from recaudit_service.platform.problems import Problem
from recaudit_workers.jobs.sealed import Damaged, load_sealed, save_sealed
from recaudit_workers.jobs.shard import PARTITION, run_shard_job
from recaudit_workers.jobs.steps import Step
from recaudit_workers.runtime.lease import Lease, LeaseLost, run_job

POLL_SECONDS = 0.05


class Offering:
    """Steps are numbered in order, so the audit's next attempt finds those that were done."""

    def __init__(self, lease: Lease[Audit], prefix: str) -> None:
        self.lease, self.backend, self.prefix = lease, lease.backend, prefix
        self.threads, self._steps = min(thread_count(), partitions_at_once()), 0
        with self.backend.database.read() as session:
            earlier = session.scalars(self._of(self.next_folder, Shard.seal)).first()
        self.seal = earlier or secrets.token_hex(32)

    @property
    def next_folder(self) -> str:
        return f"{self.prefix}/{self._steps}"

    def was_offered(self, folder: str) -> bool:
        with self.backend.database.read() as session:
            return bool(session.scalars(self._of(folder, Shard.id)).first())

    def run(self, step: Step, tick: Tick) -> Iterator[tuple[str, Any]]:
        """Yields each shard's `state_key` and answer in order, once it has succeeded."""
        folder, count = self.next_folder, len(step)
        self._steps += 1
        if not self.was_offered(folder):
            self._offer(step, folder)
        self._show(Counted(0, count), tick)
        with self._helped(folder):
            for number in range(count):
                while (shard := self._shard(folder, number)).status != "succeeded":
                    self._check(folder, tick)
                    if not self._take(folder):
                        sleep(POLL_SECONDS)
                yield shard.state_key, load_sealed(self.backend.storage, shard.answer_key, self.seal)
        tick(Counted(count, count))
        with self.lease.locked() as (_, audit):
            audit.partitions = None

    def _of(self, folder: str, *columns: Any) -> Select[Any]:
        return select(*columns).where(Shard.audit_id == self.lease.claim.id, Shard.folder == folder)

    def _offer(self, step: Step, folder: str) -> None:
        with self.lease.locked() as (_, audit):
            common = {
                "audit_id": audit.id,
                "project_id": audit.project_id,
                "folder": folder,
                "seal": self.seal,
            }
        shards = [
            Shard(id=new_id("shd"), solver=PARTITION, number=number, **common) for number in range(len(step))
        ]
        save_sealed(self.backend.storage, shards[0].arguments_key, step, self.seal)
        with self.lease.locked() as (session, _):
            session.add_all(shards)
        publish(self.backend, Shard, *(shard.id for shard in shards))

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
            if (reason := Problem.model_validate(failed.error)).code == Damaged.CODE:
                raise Damaged
            with self.lease.locked() as (session, audit):
                audit.settle(session, "failed", reason)
            raise LeaseLost
        if done == self._shown.done:
            tick(self._shown)
        else:
            self._show(Counted(done or 0, self._shown.total), tick)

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
