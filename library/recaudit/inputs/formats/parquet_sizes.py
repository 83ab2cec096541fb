"""Refuses columns of a Parquet file that decode to too much, before any is held in memory.

Pages give encoded sizes. A run of equal values takes no room there, and a long text that a million
rows share is stored once.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from recaudit.core.limits import check_unpacked, fits_unpacked
from recaudit.inputs.formats.parquet_batches import streamed
from recaudit.inputs.formats.parquet_pages import Chunk, Pages

FREE_BYTES = 16
"""A value counts as one byte, and as one more for each past these. Sorted ids pack too well to count more."""
CODED_ROWS = 2**20
DECODED_ROWS, DECODED_BYTES = 256, 2**30


@dataclass
class ParquetSizes:
    name: str
    path: Path
    metadata: parquet.FileMetaData

    def check(self, columns: Collection[str], first_rows: int | None = None) -> None:
        """Of the whole columns, or of the first rows of each."""
        packed, groups = self.path.stat().st_size, self._groups()
        check_unpacked(self.name, packed, sum(group.total_byte_size for group in groups))
        wanted = set(columns)
        leaves = {leaf for leaf, column in enumerate(self._columns) if column in wanted}
        rows = sum(group.num_rows for group in groups)
        check_unpacked(self.name, packed, min(rows, first_rows or rows) * len(leaves))
        chunks = self._chunks(leaves, first_rows)
        check_unpacked(self.name, packed, sum(chunk.stored_bytes for chunk in chunks))
        size = sum(chunk.values * (1 + self._fixed_excess(chunk.leaf)) for chunk in chunks)
        check_unpacked(self.name, packed, size)
        # Other text is stored in full, so its pages' size covers it.
        shared = [chunk for chunk in chunks if self._is_shared_text(chunk)]
        if fits_unpacked(packed, size + sum(chunk.values * chunk.stored_bytes for chunk in shared)):
            return
        coded = {self._leaf_path(chunk) for chunk in shared if not chunk.has_deltas}
        with self._open(read_dictionary=coded) as with_codes, self._open() as decoded:
            most = sum(chunk.values * self._most_excess(with_codes, chunk) for chunk in shared)
            for chunk in () if fits_unpacked(packed, size + most) else shared:
                for excess in self._excesses(decoded if chunk.has_deltas else with_codes, chunk, first_rows):
                    check_unpacked(self.name, packed, size := size + excess)

    def _open(self, **options: Any) -> parquet.ParquetFile:
        return streamed(self.path, metadata=self.metadata, **options)

    def _leaf_path(self, chunk: Chunk) -> str:
        return str(self.metadata.schema.column(chunk.leaf).path)

    def _groups(self) -> list[parquet.RowGroupMetaData]:
        return [self.metadata.row_group(group) for group in range(self.metadata.num_row_groups)]

    @cached_property
    def _columns(self) -> list[str]:
        """The column that each leaf belongs to."""
        with self._open() as opened:
            return [parts[0] for parts in opened.reader.column_paths]

    def _rows_by_group(self, rows: int) -> dict[int, int]:
        """How many of the first `rows` are in each row group."""
        taken = {}
        for number, group in enumerate(self._groups()):
            if count := min(group.num_rows, rows):
                taken[number], rows = count, rows - count
        return taken

    @cached_property
    def _pages(self) -> Pages:
        return Pages(self.path)

    def _chunks(self, leaves: set[int], first_rows: int | None) -> list[Chunk]:
        if not first_rows:
            return self._pages.chunks(list(product(range(self.metadata.num_row_groups), sorted(leaves))))
        rows, schema = self._rows_by_group(first_rows), self.metadata.schema
        # One row may hold all the entries of a chunk's lists.
        return [
            chunk
            if schema.column(chunk.leaf).max_repetition_level
            else replace(chunk, values=min(chunk.values, rows[chunk.group]))
            for chunk in self._pages.chunks(list(product(rows, sorted(leaves))))
        ]

    def _fixed_excess(self, leaf: int) -> int:
        column = self.metadata.schema.column(leaf)
        is_fixed = column.physical_type == "FIXED_LEN_BYTE_ARRAY"
        return max(0, int(column.length) - FREE_BYTES) if is_fixed else 0

    def _is_shared_text(self, chunk: Chunk) -> bool:
        is_text = self.metadata.schema.column(chunk.leaf).physical_type == "BYTE_ARRAY"
        return is_text and chunk.shares_bytes and chunk.values > 0

    def _most_excess(self, opened: parquet.ParquetFile, chunk: Chunk) -> int:
        """Of one value. A row that is read as codes brings the whole dictionary, unless it is blank."""
        if not chunk.has_deltas:
            first = next(self._batches(opened, chunk, 1))[1]
            if pa.types.is_dictionary(first.type) and len(first.dictionary):
                return int(pc.max(_excess(first.dictionary)).as_py())
        return chunk.stored_bytes

    def _excesses(self, opened: parquet.ParquetFile, chunk: Chunk, first_rows: int | None) -> Iterator[int]:
        """Of each batch of rows."""
        few = max(1, min(DECODED_ROWS, DECODED_BYTES // max(chunk.stored_bytes, 1)))
        size, seen = min(few if chunk.has_deltas else CODED_ROWS, first_rows or CODED_ROWS), 0
        for rows, values in self._batches(opened, chunk, size):
            yield int(pc.sum(_excess(values), min_count=0).as_py())
            if first_rows and (seen := seen + rows) >= first_rows:
                return

    def _batches(self, opened: parquet.ParquetFile, chunk: Chunk, rows: int) -> Iterator[tuple[int, Any]]:
        for batch in opened.iter_batches(rows, [chunk.group], [self._leaf_path(chunk)], use_threads=False):
            yield len(batch), _entries(batch.column(0))


def _entries(values: pa.Array) -> pa.Array:
    """The one leaf that was read of a column."""
    while isinstance(values, pa.ExtensionArray) or pa.types.is_nested(values.type):
        if isinstance(values, pa.ExtensionArray):
            values = values.storage
        else:
            values = values.field(0) if pa.types.is_struct(values.type) else values.values
    return values


def _excess(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return _excess(values.dictionary).take(values.indices)
    if pa.types.is_decimal(values.type):
        return pa.array([0])
    return pc.max_element_wise(pc.subtract(pc.binary_length(values.cast(pa.large_binary())), FREE_BYTES), 0)
