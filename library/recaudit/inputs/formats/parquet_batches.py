"""Reads a Parquet file a part at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet


def streamed(path: Path, **options: Any) -> parquet.ParquetFile:
    return parquet.ParquetFile(
        path, page_checksum_verification=True, buffer_size=2**18, pre_buffer=False, **options
    )


def spans_of(opened: parquet.ParquetFile) -> list[list[int]]:
    """Row groups to read in one go. Older pyarrow cannot read lists of categories across them."""
    groups = list(range(opened.num_row_groups))
    is_coded = any(
        pa.types.is_nested(kind) and "dictionary<" in str(kind) for kind in opened.schema_arrow.types
    )
    return [[group] for group in groups] if groups and is_coded else [groups]


def parquet_batches(opened: parquet.ParquetFile, rows: int, **options: Any) -> Iterator[pa.RecordBatch]:
    for span in spans_of(opened):
        yield from opened.iter_batches(rows, span, **options)
