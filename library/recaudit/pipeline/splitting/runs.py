"""Rows on scratch, sorted into buckets by a hash of the user's id. A partition is a range of buckets.

So the number of partitions can be chosen once all rows are counted, and no row is moved twice. Runs may be
sorted by *slices* of neighbouring buckets, which is quicker the fewer they are.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recaudit.core.arrays import Ints
from recaudit.core.kernels.compiling import kernel
from recaudit.core.work import split
from recaudit.inputs.formats.text import TEXT
from recaudit.pipeline.sizing import partition_count
from recaudit.pipeline.splitting.table_files import KeptTable, Span, TableFile, joined_rows, write_table

BUCKET_BITS = 13
BUCKETS = 1 << BUCKET_BITS
SLICES_A_PARTITION = 16
"""Enough that partitions keep their size when files hold several times the rows that their bytes suggest."""
Stream = tuple[str, Hashable]
"""A role, and which of its kinds of row."""


@dataclass(frozen=True)
class Piece:
    """A slice of a run. Arrow itself would pickle the whole run with it."""

    table: pa.Table

    def __reduce__(self) -> tuple[Any, ...]:
        size = pa.MockOutputStream()
        write_table(self.table, size)
        content = pa.allocate_buffer(size.size())
        write_table(self.table, pa.FixedSizeBufferWriter(content))
        return _piece_in, (content,)


def _piece_in(content: pa.Buffer) -> Piece:
    return Piece(pa.ipc.open_stream(content).read_all())


Pieces = dict[Stream, list[Piece]]
"""A partition's first state."""


@dataclass(frozen=True)
class Keyed:
    stream: Stream
    table: pa.Table
    buckets: NDArray[np.uint16]


@dataclass(frozen=True)
class Run:
    stream: Stream
    file: TableFile | KeptTable
    starts: Ints


def slices_for(rows: int) -> int:
    """`rows` is a rough guess."""
    return min(BUCKETS, SLICES_A_PARTITION * partition_count(rows))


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


def sorted_by_bucket(
    parts: Iterable[Keyed], slices: int = BUCKETS
) -> Iterable[tuple[Stream, pa.Table, Ints]]:
    """Like tables are joined. Each comes with the row at which each slice starts."""
    alike: dict[tuple[Stream, pa.Schema], list[Keyed]] = {}
    for part in parts:
        alike.setdefault((part.stream, part.table.schema), []).append(part)
    for (stream, _), same in alike.items():
        buckets = np.concatenate([part.buckets for part in same])
        starts = _counting_sort(buckets, slices, places := np.empty(len(buckets), np.uint32))
        table = pa.concat_tables(part.table for part in same)
        yield (
            stream,
            pa.table([_placed(column, places) for column in table.columns], schema=table.schema),
            starts,
        )


@kernel
def _counting_sort(buckets: NDArray[np.uint16], slices: int, places: Ints) -> Ints:
    """Where each slice starts. Fills `places` with where each row goes."""
    starts = np.zeros(slices + 1, np.int32)
    for bucket in buckets:
        starts[np.uint64((bucket * slices >> BUCKET_BITS) + 1)] += 1
    for number in range(slices):
        starts[number + 1] += starts[number]
    free = starts.copy()
    for row, bucket in enumerate(buckets):
        own = np.uint64(bucket * slices >> BUCKET_BITS)
        places[row] = free[own]
        free[own] += 1
    return starts


def _placed(column: pa.ChunkedArray, places: Ints) -> pa.Array | pa.ChunkedArray:
    is_plain = not column.null_count and (
        pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    )
    values = column.to_numpy() if is_plain else np.arange(len(places), dtype=np.int32)
    # As read-only integers, so that one kernel for each width is enough.
    bits, moved = values.view(f"i{values.itemsize}"), np.empty_like(values)
    bits.flags.writeable = False
    _move(bits, places, moved.view(bits.dtype))
    return pa.array(moved) if is_plain else column.take(moved)


@kernel
def _move(values: Ints, places: Ints, moved: Ints) -> None:
    for row, place in enumerate(places):
        moved[place] = values[row]


def write_run(stream: Stream, table: pa.Table, starts: Ints, path: Path) -> Run:
    return Run(stream, TableFile.written(table, path), starts)


def slices_of(number: int, count: int, slices: int) -> slice:
    """Those that make up partition `number` of `count`."""
    return slice(number * slices // count, (number + 1) * slices // count)


def rows_of_partition(table: pa.Table, starts: Ints, number: int, count: int) -> pa.Table:
    """Of a run, those of partition `number` of `count`."""
    own = slices_of(number, count, len(starts) - 1)
    return table[int(starts[own.start]) : int(starts[own.stop])]


def piece_of(table: pa.Table, starts: Ints, number: int, count: int) -> Piece | None:
    rows = rows_of_partition(table, starts, number, count)
    return Piece(rows) if len(rows) else None


def pieces_of(runs: list[Run], number: int, count: int) -> Pieces:
    pieces: Pieces = {}
    for stream, alike in _alike(runs):
        if spans := _spans(alike, slices_of(number, count, len(alike[0].starts) - 1)):
            pieces.setdefault(stream, []).append(Piece(joined_rows(spans)))
    return pieces


@dataclass(frozen=True)
class Block:
    """Some neighbouring slices of runs that are alike, one run after the other."""

    stream: Stream
    piece: Piece
    starts: Ints
    """Runs × slices and one more: the row of `piece` at which each starts."""

    def pieces(self, first: int, last: int) -> list[Piece]:
        """Of the block's slices from `first` up to `last`, which may lie beyond its ends."""
        width = self.starts.shape[1] - 1
        if first <= 0 and last >= width:
            return [self.piece]
        edges = self.starts[:, [max(first, 0), min(last, width)]].tolist()
        return [Piece(self.piece.table[start:stop]) for start, stop in edges if start < stop]


def each_stretch(runs: list[Run], slices: int) -> Iterator[list[Block]]:
    """The blocks of each `SLICES_A_PARTITION` slices in turn. If the guess was right, that is a partition."""
    for some in split(slices, SLICES_A_PARTITION):
        blocks = []
        for stream, alike in _alike(runs):
            if spans := _spans(alike, some):
                sizes = np.diff([run.starts[some.start : some.stop + 1] for run in alike])
                ends = sizes.cumsum().reshape(sizes.shape)
                starts = np.column_stack([ends - sizes, ends[:, -1]])
                blocks.append(Block(stream, Piece(joined_rows(spans)), starts))
        yield blocks


def _alike(runs: list[Run]) -> Iterator[tuple[Stream, list[Run]]]:
    """A stream's runs stay in order."""
    by_stream: dict[Stream, list[Run]] = {}
    for run in runs:
        by_stream.setdefault(run.stream, []).append(run)
    for stream, own in by_stream.items():
        for _, alike in groupby(own, lambda run: run.file.schema):
            yield stream, list(alike)


def _spans(runs: list[Run], slices: slice) -> list[Span]:
    spans = ((run.file, int(run.starts[slices.start]), int(run.starts[slices.stop])) for run in runs)
    return [span for span in spans if span[1] < span[2]]


def tables_in(pieces: Pieces, role: str) -> dict[Hashable, list[pa.Table]]:
    return {
        kind: [piece.table for piece in some] for (its_role, kind), some in pieces.items() if its_role == role
    }
