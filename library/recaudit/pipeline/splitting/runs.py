"""Rows on scratch, sorted into buckets by a hash of the user's id. A partition is a range of buckets.

So the number of partitions can be chosen once all rows are counted, and no row is moved twice.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recaudit.core.arrays import Ints
from recaudit.core.kernels.compiling import kernel
from recaudit.inputs.formats.text import TEXT

BUCKET_BITS = 13
BUCKETS = 2**BUCKET_BITS
Stream = tuple[str, Hashable]
"""A role, and which of its kinds of row."""
Pieces = dict[Stream, list[bytes]]
"""A partition's rows, as Arrow streams: its first state."""


@dataclass(frozen=True)
class Keyed:
    stream: Stream
    table: pa.Table
    buckets: NDArray[np.uint16]


@dataclass(frozen=True)
class Run:
    stream: Stream
    path: Path
    starts: Ints

    def read(self) -> pa.Table:
        return pa.ipc.open_stream(pa.memory_map(str(self.path))).read_all()


def buckets_of(ids: pa.Array) -> NDArray[np.uint16]:
    """The same on every machine, and for 7 and "7"."""
    if not len(ids):
        return np.zeros(0, np.uint16)
    if pa.types.is_integer(ids.type) and (integers := ids.to_numpy()).min() >= 0:
        return _scattered(integers)
    names = ids.cast(TEXT)
    _, offsets, text = names.buffers()
    starts = np.frombuffer(offsets, np.int64, len(names) + 1, 8 * names.offset)
    return _scattered(_numbers_of(starts, np.frombuffer(text, np.uint8)))


@kernel
def _numbers_of(starts: Ints, text: Ints) -> NDArray[np.uint64]:
    """Digits add up as in a number, and other letters as in FNV-1a.

    It passes over case, leading zeros and b'…', so that ids which nearly match can be reported.
    """
    numbers = np.zeros(len(starts) - 1, np.uint64)
    for row in range(len(numbers)):
        state = np.uint64(0)
        for place in range(starts[row], starts[row + 1]):
            letter = text[place] | 0x20
            if 0x30 <= letter <= 0x39:
                state = state * np.uint64(10) + np.uint64(letter - 0x30)
            elif letter != 0x22 and letter != 0x27 and (state or letter != 0x62):
                state = (state ^ np.uint64(letter)) * np.uint64(0x100000001B3)
        numbers[row] = state
    return numbers


@kernel
def _scattered(numbers: Ints) -> NDArray[np.uint16]:
    """Two rounds, so that no pattern in the ids, such as odd and even for two arms, shows in the buckets."""
    buckets, odd = np.empty(len(numbers), np.uint16), np.uint64(0x9E3779B97F4A7C15)
    for row in range(len(numbers)):
        state = np.uint64(numbers[row]) * odd
        buckets[row] = (state ^ state >> np.uint64(29)) * odd >> np.uint64(64 - BUCKET_BITS)
    return buckets


def sorted_by_bucket(parts: Iterable[Keyed]) -> Iterable[tuple[Stream, pa.Table, Ints]]:
    """Like tables are joined. Each comes with the row at which each bucket starts."""
    alike: dict[tuple[Stream, pa.Schema], list[Keyed]] = {}
    for part in parts:
        alike.setdefault((part.stream, part.table.schema), []).append(part)
    for (stream, _), same in alike.items():
        order, starts = _counting_sort(np.concatenate([part.buckets for part in same]))
        yield stream, pa.concat_tables(part.table for part in same).take(order), starts


@kernel
def _counting_sort(buckets: NDArray[np.uint16]) -> tuple[Ints, Ints]:
    starts = np.zeros(BUCKETS + 1, np.int32)
    for bucket in buckets:
        starts[bucket + 1] += 1
    for bucket in range(BUCKETS):
        starts[bucket + 1] += starts[bucket]
    order, free = np.empty(len(buckets), np.int32), starts.copy()
    for row, bucket in enumerate(buckets):
        order[free[bucket]] = row
        free[bucket] += 1
    return order, starts


def write_run(stream: Stream, table: pa.Table, starts: Ints, path: Path) -> Run:
    with path.open("wb") as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    return Run(stream, path, starts)


def piece_of(table: pa.Table, starts: Ints, number: int, count: int) -> bytes | None:
    """The rows of partition `number` of `count`, if it has any."""
    first, last = (int(starts[edge * BUCKETS // count]) for edge in (number, number + 1))
    if first == last:
        return None
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table.slice(first, last - first))
    return bytes(sink.getvalue())


def pieces_of(runs: list[Run], number: int, count: int) -> Pieces:
    pieces: Pieces = {}
    for run in runs:
        if piece := piece_of(run.read(), run.starts, number, count):
            pieces.setdefault(run.stream, []).append(piece)
    return pieces


def tables_in(pieces: Pieces, role: str) -> dict[Hashable, list[pa.Table]]:
    return {
        kind: [pa.ipc.open_stream(piece).read_all() for piece in some]
        for (its_role, kind), some in pieces.items()
        if its_role == role
    }
