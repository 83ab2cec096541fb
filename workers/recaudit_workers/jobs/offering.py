"""Offers each stage of an audit as shards, and waits for them while working on some."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from time import sleep
from typing import Any

from sqlalchemy import Select, func, select

from recaudit.core.progress import Counted, Tick
from recaudit.pipeline.engines.local import threads_at_once
from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import new_id
from recaudit_service.platform.jobs import publish
from recaudit_service.platform.problems import Problem
from recaudit_workers.jobs.shard import run_shard_job
from recaudit_workers.jobs.stages import Damaged, Stage, load, save
from recaudit_workers.runtime.lease import Lease, LeaseLost, run_job

POLL_SECONDS = 0.05


class Offering:
    """Stages are numbered in order, so the audit's next attempt finds those that were done."""

    def __init__(self, lease: Lease[Audit], prefix: str) -> None:
        self.lease, self.backend, self.prefix = lease, lease.backend, prefix
        self.stages = 0

    @property
    def next_folder(self) -> str:
        return f"{self.prefix}/{self.stages}"

    def was_offered(self, folder: str) -> bool:
        with self.backend.database.read() as session:
            return bool(session.scalars(self._of(folder, Shard.id)).first())

    def run(self, stage: Stage, tick: Tick, partitions: int) -> Iterator[tuple[Any, str | None]]:
        """Yields each shard's answer in order, with the key of what it kept, once it has succeeded.

        Up to so many `partitions` are worked on side by side. With 0, a shard of pairs uses all cores.
        """
        folder, count = self.next_folder, len(stage.inputs)
        self.stages, self._by_partition = self.stages + 1, partitions > 0
        if not self.was_offered(folder):
            self._offer(stage, folder)
        self._show(Counted(0, count), tick)
        with self._helped(partial(self._take, stage, folder), min(threads_at_once(), partitions or 1)):
            for number in range(count):
                while (shard := self._shard(folder, number)).status != "succeeded":
                    self._check(folder, tick)
                    if not self._take(stage, folder):
                        sleep(POLL_SECONDS)
                answer, has_kept = load(self.backend.storage, shard.answer_key)
                if number + 1 == count:
                    self._show(Counted(count, count), tick)
                yield answer, shard.kept_key if has_kept else None

    def _of(self, folder: str, *columns: Any) -> Select[Any]:
        return select(*columns).where(Shard.audit_id == self.lease.claim.id, Shard.folder == folder)

    def _offer(self, stage: Stage, folder: str) -> None:
        with self.lease.locked() as (_, audit):
            common = {"audit_id": audit.id, "project_id": audit.project_id, "folder": folder}
        step = type(stage.step).__name__
        shards = [
            Shard(id=new_id("shd"), step=step, number=number, **common) for number in range(len(stage.inputs))
        ]
        save(self.backend.storage, shards[0].stage_key, [stage])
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
        if self._by_partition:
            with self.lease.locked() as (_, audit):
                audit.partitions = {"done": progress.done, "total": progress.total} if progress < 1 else None

    def _take(self, stage: Stage, folder: str) -> bool:
        """Works on a shard that nobody has taken, if there is one."""
        waiting = self._of(folder, Shard.id).where(Shard.status == "queued").order_by(Shard.number)
        with self.backend.database.read() as session:
            shard_id = session.scalar(waiting.limit(1))
        if shard_id:
            run_job(self.backend, Shard, shard_id, partial(run_shard_job, stage=stage))
        return bool(shard_id)

    @contextmanager
    def _helped(self, take: Callable[[], bool], threads: int) -> Iterator[None]:
        """This worker's other cores take shards as well."""
        stopping = threading.Event()

        def take_all() -> None:
            while not stopping.is_set() and take():
                pass

        with ThreadPoolExecutor(threads) as pool:
            for _ in range(threads - 1):
                pool.submit(take_all)
            try:
                yield
            finally:
                stopping.set()
