"""Tables in scratch files, of which some rows can be read without touching the rest."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Ints
from recaudit.inputs.formats.text import TEXT


def write_table(table: pa.Table, sink: Any) -> None:
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)


@dataclass(frozen=True)
class KeptTable:
    """In the place of a `TableFile` that need not be written."""

    table: pa.Table
    places = None

    @property
    def schema(self) -> pa.Schema:
        return self.table.schema

    def mapped(self) -> pa.Table:
        return self.table

    def rows(self, first: int, last: int) -> pa.Table:
        return self.table[first:last]


@dataclass(frozen=True)
class TableFile:
    path: Path
    schema: pa.Schema
    places: list[list[int]] | None
    """Where each column's buffers start in the file, if all columns are plain."""

    @classmethod
    def written(cls, table: pa.Table, path: Path) -> "TableFile":
        with path.open("wb") as file:
            write_table(table, file)
        content = pa.memory_map(str(path)).read_buffer()
        columns = pa.ipc.open_stream(content).read_all().columns
        if not all(map(_is_plain, columns)):
            return cls(path, table.schema, None)
        buffers = (column.chunk(0).buffers()[1:] for column in columns)
        # An empty buffer is not in the file.
        places = [[each.address - content.address if each.size else 0 for each in own] for own in buffers]
        return cls(path, table.schema, places)

    def mapped(self) -> pa.Table:
        return pa.ipc.open_stream(pa.memory_map(str(self.path))).read_all()

    def rows(self, first: int, last: int) -> pa.Table:
        """A copy: of a mapping, far more than these rows would count as memory."""
        columns = [pa.concat_arrays(column.chunks) for column in self.mapped()[first:last].columns]
        return pa.Table.from_arrays(columns, schema=self.schema)


Span = tuple[TableFile | KeptTable, int, int]
"""Some rows of a table: from the first, and up to the last."""


def joined_rows(spans: Iterable[Span]) -> pa.Table:
    """Of tables with one schema.

    Every partition reads from every run, and plain reads take a fraction of the time of a mapping.
    """
    tables = []
    for are_plain, group in groupby(spans, lambda span: span[0].places is not None):
        some = list(group)
        tables += [_read_plain(some)] if are_plain else [file.rows(*rows) for file, *rows in some]
    return pa.concat_tables(tables)


def _is_plain(column: pa.ChunkedArray) -> bool:
    kind = column.type
    is_simple = kind == TEXT or (pa.types.is_primitive(kind) and not pa.types.is_boolean(kind))
    return bool(is_simple and column.num_chunks == 1 and not column.null_count)


def _read_plain(spans: list[Span]) -> pa.Table:
    schema = spans[0][0].schema
    columns = [_Column(kind, None if kind == TEXT else kind.byte_width) for kind in schema.types]
    for table, first, last in spans:
        assert isinstance(table, TableFile) and table.places is not None
        with pa.OSFile(str(table.path)) as file:
            for column, places in zip(columns, table.places, strict=True):
                column.read(file, places, first, last - first)
    count = sum(last - first for _, first, last in spans)
    return pa.Table.from_arrays([column.joined(count) for column in columns], schema=schema)


@dataclass(frozen=True)
class _Column:
    kind: pa.DataType
    width: int | None
    """None for text."""
    contents: list[bytes] = field(default_factory=list)
    lengths: list[Ints] = field(default_factory=list)

    def read(self, file: pa.NativeFile, places: list[int], first: int, count: int) -> None:
        if self.width:
            self.contents.append(file.read_at(self.width * count, places[0] + self.width * first))
            return
        edges = np.frombuffer(file.read_at(8 * (count + 1), places[0] + 8 * first), np.int64)
        self.lengths.append(edges[1:] - edges[:-1])
        self.contents.append(file.read_at(edges[-1] - edges[0], places[1] + edges[0]))

    def joined(self, count: int) -> pa.Array:
        edges = [] if self.width else [np.concatenate([[0], *self.lengths]).cumsum()]
        buffers = map(pa.py_buffer, [*edges, b"".join(self.contents)])
        return pa.Array.from_buffers(self.kind, count, [None, *buffers])
