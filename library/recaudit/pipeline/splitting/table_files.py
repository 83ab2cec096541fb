"""Tables in scratch files, of which some rows can be read without touching the rest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from recaudit.inputs.formats.text import TEXT


def write_table(table: pa.Table, sink: Any) -> None:
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)


@dataclass(frozen=True)
class KeptTable:
    """In the place of a `TableFile` that need not be written."""

    table: pa.Table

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
        """A copy: of a mapping, far more than these rows would count as memory.

        Every partition reads from every run, and plain reads take a fraction of the time of a mapping.
        """
        if self.places is None:
            columns = [pa.concat_arrays(column.chunks) for column in self.mapped()[first:last].columns]
        else:
            with pa.OSFile(str(self.path)) as file:
                columns = [
                    _read_column(file, kind, places, first, last - first)
                    for kind, places in zip(self.schema.types, self.places, strict=True)
                ]
        return pa.Table.from_arrays(columns, schema=self.schema)


def _is_plain(column: pa.ChunkedArray) -> bool:
    kind = column.type
    is_simple = kind == TEXT or (pa.types.is_primitive(kind) and not pa.types.is_boolean(kind))
    return bool(is_simple and column.num_chunks == 1 and not column.null_count)


def _read_column(
    file: pa.NativeFile, kind: pa.DataType, places: list[int], first: int, count: int
) -> pa.Array:
    if kind == TEXT:
        edges = np.frombuffer(file.read_at(8 * (count + 1), places[0] + 8 * first), np.int64)
        buffers = [edges - edges[0], file.read_at(edges[-1] - edges[0], places[1] + edges[0])]
    else:
        buffers = [file.read_at(kind.byte_width * count, places[0] + kind.byte_width * first)]
    return pa.Array.from_buffers(kind, count, [None, *map(pa.py_buffer, buffers)])
