"""Refuses columns of a Parquet file that decode to too much, before any is held in memory.

The footer gives encoded sizes. A run of equal values takes no room there, and a long text that a million
rows share is stored once.
"""

import glob
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from recaudit.core.limits import check_unpacked, fits_unpacked

FREE_BYTES = 16
"""A value counts as one byte, and as one more for each past these. Sorted ids pack too well to count more."""
CODED_ROWS = 2**20
DECODED_ROWS, DECODED_BYTES = 256, 2**30


@dataclass(frozen=True)
class _Chunk:
    """One row group's part of a column, of a list's entries, or of an object's field."""

    group: int
    leaf: int
    values: int
    stored_bytes: int
    encodings: str

    @property
    def has_deltas(self) -> bool:
        """Such text cannot be read as codes."""
        return "DELTA" in self.encodings


def streamed(path: Path, **options: Any) -> parquet.ParquetFile:
    return parquet.ParquetFile(
        path, page_checksum_verification=True, buffer_size=2**18, pre_buffer=False, **options
    )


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
        flat = {leaf for leaf in leaves if self._is_flat_number(leaf)}
        rows = sum(group.num_rows for group in groups)
        size = min(rows, first_rows or rows) * len(flat)
        check_unpacked(self.name, packed, size)
        if flat == leaves:
            return
        chunks = self._chunks(leaves - flat, self._rows_by_group(first_rows or rows))
        size += sum(chunk.values * (1 + self._fixed_excess(chunk.leaf)) for chunk in chunks)
        check_unpacked(self.name, packed, size)
        # Other text is stored in full, so the footer's size covers it.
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

    def _leaf_path(self, chunk: _Chunk) -> str:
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

    def _chunks(self, leaves: set[int], rows: dict[int, int]) -> list[_Chunk]:
        """Asking pyarrow about a damaged chunk aborts the process, while reading a row of it only raises.

        One row may hold all the entries of a chunk's lists, so DuckDB is asked about those.
        """
        schema = self.metadata.schema
        lists = {leaf for leaf in leaves if schema.column(leaf).max_repetition_level}
        chunks = (
            [each for each in self._listed() if each.leaf in lists and each.group in rows] if lists else []
        )
        with self._open() as opened:
            for group, leaf in product(rows, sorted(leaves - lists)):
                next(opened.iter_batches(1, [group], [schema.column(leaf).path], use_threads=False))
                stored = self.metadata.row_group(group).column(leaf)
                encodings = " ".join(stored.encodings)
                chunks.append(_Chunk(group, leaf, rows[group], stored.total_uncompressed_size, encodings))
        return chunks

    def _listed(self) -> list[_Chunk]:
        fields = "row_group_id, column_id, num_values, total_uncompressed_size, encodings"
        with _database().cursor() as cursor:
            cursor.execute(f"SELECT {fields} FROM parquet_metadata(?)", [glob.escape(str(self.path))])
            return [_Chunk(*row) for row in cursor.fetchall() if row[2]]

    def _is_flat_number(self, leaf: int) -> bool:
        column = self.metadata.schema.column(leaf)
        is_text = column.physical_type == "BYTE_ARRAY"
        return not (is_text or column.max_repetition_level or self._fixed_excess(leaf))

    def _fixed_excess(self, leaf: int) -> int:
        column = self.metadata.schema.column(leaf)
        is_fixed = column.physical_type == "FIXED_LEN_BYTE_ARRAY"
        return max(0, int(column.length) - FREE_BYTES) if is_fixed else 0

    def _is_shared_text(self, chunk: _Chunk) -> bool:
        is_text = self.metadata.schema.column(chunk.leaf).physical_type == "BYTE_ARRAY"
        return is_text and ("DICTIONARY" in chunk.encodings or "DELTA_BYTE_ARRAY" in chunk.encodings)

    def _most_excess(self, opened: parquet.ParquetFile, chunk: _Chunk) -> int:
        """Of one value. A row that is read as codes brings the whole dictionary, unless it is blank."""
        if not chunk.has_deltas:
            first = next(self._batches(opened, chunk, 1))[1]
            if pa.types.is_dictionary(first.type) and len(first.dictionary):
                return int(pc.max(_excess(first.dictionary)).as_py())
        return chunk.stored_bytes

    def _excesses(self, opened: parquet.ParquetFile, chunk: _Chunk, first_rows: int | None) -> Iterator[int]:
        """Of each batch of rows."""
        few = max(1, min(DECODED_ROWS, DECODED_BYTES // max(chunk.stored_bytes, 1)))
        size, seen = min(few if chunk.has_deltas else CODED_ROWS, first_rows or CODED_ROWS), 0
        for rows, values in self._batches(opened, chunk, size):
            yield int(pc.sum(_excess(values), min_count=0).as_py())
            if first_rows and (seen := seen + rows) >= first_rows:
                return

    def _batches(self, opened: parquet.ParquetFile, chunk: _Chunk, rows: int) -> Iterator[tuple[int, Any]]:
        for batch in opened.iter_batches(rows, [chunk.group], [self._leaf_path(chunk)], use_threads=False):
            yield len(batch), _entries(batch.column(0))


@cache
def _database() -> Any:
    import duckdb  # It is slow to import, and only lists need it.

    return duckdb.connect(config={"threads": 1})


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
