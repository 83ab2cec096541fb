"""What the shards of a partitioned audit's stage share. Each step gives a shard's answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from recaudit.core.progress import Tick
from recaudit.pipeline.splitting.runs import SLICES_A_PARTITION, Pieces, slices_of
from recaudit.pipeline.splitting.shares import Findings, Share, ShareReader
from recaudit_service.audits.shards import Shard
from recaudit_service.platform.storage import Storage
from recaudit_workers.jobs.sealed import load_parts, load_sealed, save_in_parts, save_sealed


class Step(Protocol):
    def __len__(self) -> int: ...

    def __call__(self, storage: Storage, shard: Shard, seal: str, tick: Tick) -> Any:
        """It may also write the shard's `state_key`."""


@dataclass(frozen=True)
class Saved:
    """A file for each partition."""

    keys: list[str]

    def __len__(self) -> int:
        return len(self.keys)

    def load(self, storage: Storage, number: int, seal: str) -> Any:
        return load_sealed(storage, self.keys[number], seal)


@dataclass(frozen=True)
class Sliced:
    """A file for each share of the reading, of which each partition takes some slices."""

    keys: list[str]
    starts: list[list[int]]
    """Where each stretch of slices starts in the file."""
    slices: int
    count: int

    def __len__(self) -> int:
        return self.count

    def load(self, storage: Storage, number: int, seal: str) -> Pieces:
        pieces, own = Pieces(), slices_of(number, self.count, self.slices)
        first, last = own.start // SLICES_A_PARTITION, -(-own.stop // SLICES_A_PARTITION)
        for key, starts in zip(self.keys, self.starts, strict=True):
            for stretch, blocks in enumerate(load_parts(storage, key, starts[first : last + 1], seal), first):
                before = stretch * SLICES_A_PARTITION
                for block in blocks:
                    if some := block.pieces(own.start - before, own.stop - before):
                        pieces.setdefault(block.stream, []).extend(some)
        return pieces


@dataclass(frozen=True)
class ReadShares:
    reader: ShareReader
    shares: list[Share]
    """Their sources hold keys of storage in place of paths."""

    def __len__(self) -> int:
        return len(self.shares)

    def __call__(self, storage: Storage, shard: Shard, seal: str, tick: Tick) -> tuple[Findings, list[int]]:
        share = self.shares[shard.number]
        with storage.scratch() as scratch:
            sources = [
                replace(part, data=storage.local_path(part.data, Path(scratch))) for part in share.sources
            ]
            findings, stretches = self.reader.read(replace(share, sources=sources), Path(scratch), tick)
            return findings, save_in_parts(storage, shard.state_key, stretches, seal)


@dataclass(frozen=True)
class MapPartitions:
    work: Callable[[Any], Any]
    advances: bool
    """Whether it gives a new state as well as an answer."""
    states: Saved | Sliced

    def __len__(self) -> int:
        return len(self.states)

    def __call__(self, storage: Storage, shard: Shard, seal: str, tick: Tick) -> Any:
        answer = self.work(self.states.load(storage, shard.number, seal))
        if self.advances:
            state, answer = answer
            save_sealed(storage, shard.state_key, state, seal)
        return answer
