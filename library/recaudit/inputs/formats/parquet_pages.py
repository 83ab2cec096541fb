"""What a Parquet file's pages hold, by their own headers.

A reader goes by these headers. The sizes, counts and encodings in the footer are only a writer's claims.
"""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

# The types of Thrift's compact protocol.
TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, STRUCT = *range(1, 11), 12
# Fields of parquet.thrift, by number and type. A reader skips a field that has another type.
ROW_GROUPS, COLUMNS, COLUMN_METADATA = (4, LIST), (1, LIST), (3, STRUCT)
CHUNK_VALUES, CHUNK_BYTES, FIRST_PAGE, DICTIONARY_PAGE = (5, I64), (7, I64), (9, I64), (11, I64)
PAGE_TYPE, UNPACKED_BYTES, PACKED_BYTES, VALUES = (1, I32), (2, I32), (3, I32), (1, I32)
DICTIONARY_HEADER = 7, STRUCT
DATA_HEADERS = {0: ((5, STRUCT), (2, I32)), 3: ((8, STRUCT), (4, I32))}
"""By the type of page: its header, and the encoding in that."""
DICTIONARY_ENCODINGS, DELTA_LENGTHS, DELTA_PREFIXES = {2, 8}, 6, 7
DEEPEST = 32
Fields = dict[tuple[int, int], Any]


@dataclass(frozen=True)
class Chunk:
    """One row group's part of a column, of a list's entries, or of an object's field."""

    group: int
    leaf: int
    values: int
    stored_bytes: int
    encodings: frozenset[int]

    @property
    def has_deltas(self) -> bool:
        """Such text cannot be read as codes."""
        return bool(self.encodings & {DELTA_LENGTHS, DELTA_PREFIXES})

    @property
    def shares_bytes(self) -> bool:
        """Whether many values may be decoded from the same bytes."""
        return bool(self.encodings & {*DICTIONARY_ENCODINGS, DELTA_PREFIXES})


class Pages:
    """Raises `ValueError` for a file that is damaged."""

    def __init__(self, path: Path) -> None:
        self._path, self._chunks = path, dict[tuple[int, int], Chunk]()

    def chunks(self, places: list[tuple[int, int]]) -> list[Chunk]:
        """Each place is a row group and a leaf."""
        with self._mapped() as data:
            for group, leaf in set(places) - self._chunks.keys():
                self._chunks[group, leaf] = _chunk(data, group, leaf, *self._extents[group][leaf])
        return [self._chunks[place] for place in places]

    @contextmanager
    def _mapped(self) -> Iterator[mmap.mmap]:
        with self._path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                yield data
            except (LookupError, TypeError, AttributeError):
                raise ValueError("a header of its columns or pages is damaged") from None

    @cached_property
    def _extents(self) -> list[list[tuple[int, int, int]]]:
        with self._mapped() as data:
            size = len(data)
            footer, _ = _struct(data, size - 8 - int.from_bytes(data[-8:-4], "little"), 0)
        extents = [
            [_extent(each[COLUMN_METADATA]) for each in group[COLUMNS]] for group in footer[ROW_GROUPS]
        ]
        if sum(end - start for group in extents for start, end, _ in group) > size:
            raise ValueError("its columns overlap")
        return extents


def _extent(column: Fields) -> tuple[int, int, int]:
    """Where a chunk starts and ends, and after how many values a reader takes no more pages."""
    start, dictionary = column[FIRST_PAGE], column.get(DICTIONARY_PAGE, 0)
    start = dictionary if 0 < dictionary < start else start
    if min(start, column[CHUNK_BYTES]) < 0:
        raise ValueError("a column lies outside it")
    return start, start + column[CHUNK_BYTES], column[CHUNK_VALUES]


def _chunk(data: mmap.mmap, group: int, leaf: int, at: int, end: int, wanted: int) -> Chunk:
    values, stored, encodings = 0, 0, set()
    while at < end and values < wanted:
        page, at = _struct(data, at, 0)
        size, count = max(page[UNPACKED_BYTES], page[PACKED_BYTES]), 0
        if page[PAGE_TYPE] in DATA_HEADERS:
            header, encoding = DATA_HEADERS[page[PAGE_TYPE]]
            count = page[header][VALUES]
            encodings.add(page[header][encoding])
        if min(page[PACKED_BYTES], count) < 0 or page.get(DICTIONARY_HEADER, {}).get(VALUES, 0) > size:
            raise ValueError("a page's size is impossible")
        at, values, stored = at + page[PACKED_BYTES], values + count, stored + size
    return Chunk(group, leaf, values, stored, frozenset(encodings))


def _struct(data: mmap.mmap, at: int, depth: int) -> tuple[Fields, int]:
    """Like those below, it also returns where the next thing starts."""
    fields, number = {}, 0
    while head := data[at]:
        at, kind = at + 1, head & 15
        if head >> 4:
            number += head >> 4
        else:
            number, at = _value(data, at, I16, depth)
        if kind > FALSE:  # A truth value is in the head itself.
            fields[number, kind], at = _value(data, at, kind, depth)
    return fields, at + 1


def _value(data: mmap.mmap, at: int, kind: int, depth: int) -> tuple[Any, int]:
    if I16 <= kind <= I64:
        zigzag, at = _varint(data, at)
        return (zigzag >> 1) ^ -(zigzag & 1), at
    if kind == BINARY:
        length, at = _varint(data, at)
        return None, at + length
    if kind == STRUCT and depth < DEEPEST:
        return _struct(data, at, depth + 1)
    if kind in (LIST, SET) and depth < DEEPEST:
        head, entries = data[at], []
        length, at = _varint(data, at + 1) if head >> 4 == 15 else (head >> 4, at + 1)
        if length > len(data) - at:
            raise IndexError
        for _ in range(length):
            entry, at = _value(data, at, head & 15, depth + 1)
            entries.append(entry)
        return entries, at
    return None, at + {TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8}[kind]


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    if (number := data[at]) < 128:
        return number, at + 1
    number &= 127
    for place in range(1, 10):
        number |= (data[at + place] & 127) << 7 * place
        if data[at + place] < 128:
            return number, at + place + 1
    raise IndexError
