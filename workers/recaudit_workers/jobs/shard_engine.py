"""The service's engine: a shard for each part that is read, partition of a step, and slice of pairs.

Any worker can take any shard, and a lost worker costs only the shard that it held. If the audit's own is
lost, the next keeps every finished shard.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import delete

from recaudit.core.arrays import Arrays
from recaudit.core.build import build_key
from recaudit.core.progress import Progress, Tick
from recaudit.core.work import Work, run_here, split
from recaudit.pipeline.engines.bins import Division
from recaudit.pipeline.engines.local import Engine
from recaudit.pipeline.engines.steps import Answer, Part, Partitions, Solve, Step
from recaudit.pipeline.sizing import MOST_PARTITIONS, may_double_partitions, partition_rows
from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.jobs import UNFINISHED, lose_attempt
from recaudit_workers.jobs.offering import Offering
from recaudit_workers.jobs.stages import Binned, Damaged, Stage, Stored, Uploaded, save
from recaudit_workers.runtime.lease import Lease

MOST_SHARDS = 500


@contextmanager
def shard_engine(
    lease: Lease[Audit], audit: Audit, scratch: Path, files: Mapping[Path, str]
) -> Iterator[Engine]:
    """`files` has each input's id. The shards are removed on leaving, unless another attempt needs them.

    If their files prove damaged, as after a power cut, the audit is queued to start over.
    """
    engine = ShardEngine(lease, f"{audit.storage_key}/shards", scratch, files)
    try:
        yield engine
    except Damaged as damaged:
        engine.clear()
        with lease.locked() as (session, locked):
            lose_attempt(lease.backend, session, locked, damaged.problem)
    except Exception:
        engine.clear()
        raise
    else:
        engine.clear()


class ShardEngine(Engine):
    def __init__(self, lease: Lease[Audit], prefix: str, scratch: Path, files: Mapping[Path, str]) -> None:
        super().__init__(scratch)
        self.lease, self.prefix, self.files, self.backend = lease, prefix, files, lease.backend
        # With other code or settings, the same stages would be cut into other shards.
        cut = build_key(partition_rows(), may_double_partitions(), self.backend.settings.shard_seconds)[:16]
        self.offering = Offering(lease, f"{prefix}/{cut}")
        self._deleting = ThreadPoolExecutor(1)

    def partitions(self, scratch: Path, progress: Progress) -> Partitions:
        return _Shards(self, progress)

    def solve(self, work: Work, tick: Tick) -> Iterator[tuple[slice, Arrays]]:
        wanted = min(MOST_SHARDS, int(work.rows * work.seconds_per_row / self.backend.settings.shard_seconds))
        slices = split(work.rows, min(max(-(-work.rows // max(wanted, 1)), work.fewest_rows), work.most_rows))
        if min(wanted, len(slices)) < 2:
            yield from run_here(work, tick)
            return
        key = f"{self.offering.next_folder}/rows"
        if not self.offering.was_offered(self.offering.next_folder):
            save(self.backend.storage, key, ([work.part(rows)] for rows in slices))
        stage = Stage(Solve.of(work.solver), [Stored(key, number) for number in range(len(slices))])
        answers = self.offering.run(stage, tick, partitions=0)
        yield from zip(slices, (answer for answer, _ in answers), strict=True)

    def discard(self, keys: list[str]) -> None:
        """Frees storage beside the work. What this fails to delete goes with the rest in `clear`."""
        for key in keys:
            self._deleting.submit(self.backend.storage.delete, key)

    def clear(self) -> None:
        self._deleting.shutdown(cancel_futures=True)
        if not (self.offering.stages or self.lease.claim.attempt > 1):
            return
        with self.backend.database.write() as session:
            audit = session.get(Audit, self.lease.claim.id, with_for_update=True)
            if audit and audit.status in UNFINISHED and not self.lease.claim.lock(session):
                return
            session.execute(delete(Shard).where(Shard.audit_id == self.lease.claim.id))
        self.backend.storage.delete(self.prefix)


@dataclass
class _Shards:
    """Deleting holds up other workers' writes, so old states wait for a step whose shards are long."""

    engine: ShardEngine
    progress: Progress
    _inputs: list[Stored] | list[Binned] = field(default_factory=list[Stored])
    _keys: list[str] = field(default_factory=list)
    """Of the files that the partitions are in."""
    _outdated: list[str] = field(default_factory=list)
    _most_at_once: int = MOST_PARTITIONS

    def read(self, step: Step[Answer], parts: list[Part]) -> Iterator[Answer]:
        files = self.engine.files
        named = [[replace(source, data=files[source.data]) for source in part.sources] for part in parts]
        inputs = [
            Uploaded(replace(part, sources=sources)) for part, sources in zip(parts, named, strict=True)
        ]
        for answer, key in self._run(Stage(step, inputs), "reading"):
            self._keys += [key] if key else []
            yield answer

    def divide(self, division: Division) -> None:
        self._most_at_once = division.most_at_once
        self._inputs = [
            Binned(self._keys, number, list(division.bins_of(number))) for number in range(division.count)
        ]

    def map(self, step: Step[Answer], stage: str, advances: bool = False) -> Iterator[Answer]:
        keys = []
        for answer, key in self._run(Stage(step, self._inputs), stage):
            if advances and key:
                self.engine.discard(self._outdated)
                self._outdated = []
                keys.append(key)
            yield answer
        if advances:
            self._inputs, self._keys, self._outdated = [Stored(key) for key in keys], keys, self._keys

    def release(self) -> None:
        self.engine.discard(self._outdated + self._keys)
        self._outdated, self._keys = [], []

    def _run(self, stage: Stage, name: str) -> Iterator[tuple[Any, str | None]]:
        return self.engine.offering.run(stage, partial(self.progress, name), self._most_at_once)
