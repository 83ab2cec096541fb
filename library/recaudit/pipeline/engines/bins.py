"""Splits rows into bins by a hash of the user's id, and bins into partitions.

The number of bins follows from the files' sizes, and that of partitions from the rows found in them.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recaudit.core.arrays import Ints
from recaudit.core.kernels.compiling import kernel
from recaudit.inputs.formats.text import TEXT
from recaudit.pipeline.sizing import MOST_PARTITIONS, may_double_partitions, partition_count, partition_rows

HASH_BITS = 16
MANY_SEGMENTS = 25
PIECE_BYTES, SMALL_PIECE_BYTES = 2**20, 2**17
"""Pieces are joined up to the first size, if they are under the second. Larger ones do not repay the copy."""
TOLERATED_EXCESS = 1.25
"""A bin with up to so many times the rows of a partition is not divided."""


class Piece(NamedTuple):
    role: str
    kind: Hashable
    """Which of the role's kinds of row."""
    rows: pa.Table
    """With the column `user`."""


@dataclass(frozen=True)
class Division:
    """A partition is some neighbouring bins or, if the files held more than was guessed, a share of one."""

    bins: int
    count: int
    most_at_once: int = MOST_PARTITIONS

    @classmethod
    def of(cls, bins: int, rows: int) -> "Division":
        if (needed := partition_count(rows)) <= bins / 2:
            return cls(bins, needed)
        if rows <= TOLERATED_EXCESS * bins * partition_rows():
            return cls(bins, bins)
        return cls(bins, bins * min(-(-needed // bins), MOST_PARTITIONS // bins))

    def for_segments(self, segments: int) -> "Division":
        """Every partition has work to do for every segment, so many of those get half the partitions."""
        if segments >= MANY_SEGMENTS and 4 <= self.count <= self.bins and may_double_partitions():
            return Division(self.bins, -(-self.count // 2), most_at_once=2)
        return self

    def bins_of(self, partition: int) -> range:
        first = partition * self.bins // self.count
        return range(first, max(first + 1, (partition + 1) * self.bins // self.count))

    def own_rows(self, partition: int, rows: pa.Table) -> pa.Table:
        if self.count <= self.bins:
            return rows
        hashes = hashes_of(rows["user"].combine_chunks()).astype(np.int64)
        return rows.filter(hashes * self.count >> HASH_BITS == partition)


def hashes_of(ids: pa.Array) -> NDArray[np.uint16]:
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
    """Two rounds, so that no pattern in the ids, such as odd and even for two arms, shows in the hashes."""
    hashes, odd = np.empty(len(numbers), np.uint16), np.uint64(0x9E3779B97F4A7C15)
    for row in range(len(numbers)):
        state = np.uint64(numbers[row]) * odd
        hashes[row] = (state ^ state >> np.uint64(29)) * odd >> np.uint64(64 - HASH_BITS)
    return hashes


def in_bins(pieces: Iterable[Piece], bins: int) -> list[list[Piece]]:
    """Like pieces are joined, and the rows of a bin stay in order."""
    alike: dict[tuple[str, Hashable, pa.Schema], list[pa.Table]] = {}
    for role, kind, rows in pieces:
        alike.setdefault((role, kind, rows.schema), []).append(rows)
    binned: list[list[Piece]] = [[] for _ in range(bins)]
    for (role, kind, schema), tables in alike.items():
        rows = pa.concat_tables(tables)
        starts = [0, len(rows)]
        if bins > 1:
            hashes = np.concatenate([np.zeros(0, np.uint16), *map(hashes_of, rows["user"].chunks)])
            starts = _counting_sort(hashes, bins, places := np.empty(len(rows), np.uint32)).tolist()
            rows = pa.table([_placed(column, places) for column in rows.columns], schema=schema)
        for own, (start, stop) in zip(binned, pairwise(starts), strict=True):
            own += [Piece(role, kind, rows[start:stop])] if start < stop else []
    return binned


class Gatherer:
    """Joins binned batches before they are kept, as each piece has a fixed cost however small it is."""

    def __init__(self, keep: Callable[[list[list[Piece]]], None], most_bytes: int) -> None:
        self._keep, self._most_bytes = keep, most_bytes
        self._waiting, self._bytes = list[list[list[Piece]]](), 0

    def add(self, binned: list[list[Piece]]) -> None:
        self._waiting.append(binned)
        self._bytes += sum(piece.rows.nbytes for own in binned for piece in own)
        enough = PIECE_BYTES if len(self._waiting) > 1 else SMALL_PIECE_BYTES
        if self._bytes >= min(self._most_bytes, len(binned) * enough):
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        if len(waiting) > 1:
            joined = (in_bins(chain(*own), 1)[0] for own in zip(*waiting, strict=True))
            waiting = [[[each._replace(rows=each.rows.combine_chunks()) for each in own] for own in joined]]
        if waiting:
            self._keep(waiting[0])


@kernel
def _counting_sort(hashes: NDArray[np.uint16], bins: int, places: Ints) -> Ints:
    """Where each bin starts. Fills `places` with where each row goes."""
    starts = np.zeros(bins + 1, np.int32)
    for each in hashes:
        starts[np.uint64((each * bins >> HASH_BITS) + 1)] += 1
    for number in range(bins):
        starts[number + 1] += starts[number]
    free = starts.copy()
    for row, each in enumerate(hashes):
        own = np.uint64(each * bins >> HASH_BITS)
        places[row] = free[own]
        free[own] += 1
    return starts


def _placed(column: pa.ChunkedArray, places: Ints) -> pa.Array | pa.ChunkedArray:
    if _is_plain(column):
        values = column.to_numpy()
        _move(_bits(values), places, (moved := np.empty_like(values)).view(f"i{values.itemsize}"))
        return pa.array(moved)
    if pa.types.is_list(column.type) and _is_plain(entries := pc.list_flatten(column)):
        # Arrow's `take` would first list the place of every entry.
        values, sizes = entries.to_numpy(), pc.list_value_length(column)
        starts = np.append(0, np.cumsum(_placed(sizes, places))).astype(np.int32)
        moved = np.empty_like(values)
        _move_lists(_bits(values), _bits(sizes.to_numpy()), starts[places], moved.view(f"i{values.itemsize}"))
        return pa.ListArray.from_arrays(starts, moved)
    return column.take(_placed(pa.chunked_array([np.arange(len(places), dtype=np.int32)]), places))


def _is_plain(column: pa.ChunkedArray) -> bool:
    return not column.null_count and (pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def _bits(values: NDArray[Any]) -> Ints:
    """As read-only integers, so that one kernel for each width is enough."""
    bits = values.view(f"i{values.itemsize}")
    bits.flags.writeable = False
    return bits


@kernel
def _move(values: Ints, places: Ints, moved: Ints) -> None:
    for row, place in enumerate(places):
        moved[place] = values[row]


@kernel
def _move_lists(values: Ints, sizes: Ints, starts: Ints, moved: Ints) -> None:
    entry = np.uint64(0)
    for row, start in enumerate(starts):
        for place in range(np.uint64(start), np.uint64(start + sizes[row])):
            moved[place] = values[entry]
            entry += np.uint64(1)
