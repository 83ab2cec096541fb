"""The service's engine: a shard for each share of the reading, and then for each partition and step.

States, steps and answers lie in storage under the audit's key, so any worker can take any shard, and a lost
worker costs only the shard that it held. If the audit's own is lost, the next keeps every finished shard.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from recaudit.core.progress import Tick
from recaudit.core.work import map_in_order
from recaudit.inputs.formats.sources import Source, Sources
from recaudit.pipeline.engines import Engine
from recaudit.pipeline.partitions import Advance, Answer, Loaders, Partitions
from recaudit.pipeline.sizing import partition_count, partition_rows
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.shares import ShareReader, combined, shares_of
from recaudit.pipeline.splitting.splitter import Splitter
from recaudit_service.audits.tables import Audit
from recaudit_workers.jobs.offering import Offering
from recaudit_workers.jobs.sealed import save_sealed
from recaudit_workers.jobs.steps import MapPartitions, ReadShares, Saved, Sliced
from recaudit_workers.runtime.lease import Lease


class ShardEngine(Engine):
    def __init__(self, lease: Lease[Audit], prefix: str, scratch: Path, stored: Mapping[Path, str]) -> None:
        """`stored` has the key in storage of each input."""
        super().__init__(scratch)
        self.lease, self.prefix, self.stored, self.has_offered = lease, prefix, stored, False
        self.deleting = ThreadPoolExecutor(1)
        """Frees storage beside the work. What it fails to delete goes with the rest of `prefix`."""

    @cached_property
    def _offering(self) -> Offering:
        self.has_offered = True
        return Offering(self.lease, f"{self.prefix}/{version('recaudit')}-{partition_rows()}")

    def split(self, sources: Sources, splitter: Splitter) -> tuple[dict[str, Ledger], Partitions, int]:
        reader = ShareReader.of(sources, splitter)
        shares = [
            replace(share, sources=list(map(self._in_storage, share.sources)))
            for share in shares_of(sources, splitter)
        ]
        keys, starts = [], []

        def findings() -> Iterator[Any]:
            tick = partial(self.lease.progress, "reading")
            for key, (found, its_starts) in self._offering.run(ReadShares(reader, shares), tick):
                keys.append(key)
                starts.append(its_starts)
                yield found

        ledgers = combined(findings(), splitter)
        count = min(reader.slices, partition_count(sum(ledger.rows for ledger in ledgers.values())))
        states = Sliced(keys, starts, reader.slices, count)
        return ledgers, _Shards(self._offering, states, self._discard), count

    def partitions(self, loaders: Loaders, folder: Path) -> Partitions:
        return _Shards(self._offering, loaders, self._discard)

    def release(self, partitions: Partitions) -> None:
        assert isinstance(partitions, _Shards)
        partitions.release()

    def _discard(self, keys: list[str]) -> None:
        for key in keys:
            self.deleting.submit(self.lease.backend.storage.delete, key)

    def _in_storage(self, source: Source) -> Source:
        return replace(source, data=self.stored[source.data])


class _Shards:
    """Deleting holds up other workers' writes, so old states wait for a step whose shards are long."""

    def __init__(
        self, offering: Offering, states: Saved | Sliced | Loaders, discard: Callable[[list[str]], None]
    ) -> None:
        self._offering, self._storage, self._states = offering, offering.backend.storage, states
        self._discard, self._outdated = discard, list[str]()

    def advance(self, step: Advance[Answer], tick: Tick) -> Iterator[Answer]:
        states, keys = self._stored(), []
        for key, answer in self._offering.run(MapPartitions(step, True, states), tick):
            self._discard(self._outdated)
            self._outdated = []
            keys.append(key)
            yield answer
        self._states, self._outdated = Saved(keys), states.keys

    def answers(self, step: Callable[[Any], Answer], tick: Tick) -> Iterator[Answer]:
        return (answer for _, answer in self._offering.run(MapPartitions(step, False, self._stored()), tick))

    def release(self) -> None:
        self._discard(self._outdated + self._stored().keys)

    def _stored(self) -> Saved | Sliced:
        """Rows on this worker's scratch go to storage, where an earlier attempt's step finds its own."""
        if isinstance(loaders := self._states, Saved | Sliced):
            return loaders
        offering = self._offering
        keys = [f"{offering.next_folder}/rows-{number}" for number in range(len(loaders))]

        def store(number: int) -> None:
            save_sealed(self._storage, keys[number], loaders[number](), offering.seal)

        if not offering.was_offered(offering.next_folder):
            for _ in map_in_order(store, range(len(keys)), offering.threads):
                offering.lease.progress("reading", 1.0)
        self._states = Saved(keys)
        return self._states
