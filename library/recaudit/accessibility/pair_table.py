"""Writes the table of pairs a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from recaudit.core.arrays import Ints

_ID = pa.dictionary(pa.int32(), pa.large_string())
SCHEMA = pa.schema(
    {
        "item_a": _ID,
        "item_b": _ID,
        "exact": pa.bool_(),
        "margin": pa.float64(),
        "fold_in": pa.bool_(),
        "observed_count": pa.int64(),
        "similarity": pa.float64(),
        "listed_count": pa.int64(),
        "liked_count": pa.int64(),
    }
)
ROW_GROUP = 131_072


class PairTable:
    def __init__(self, writer: parquet.ParquetWriter, ids: pd.Index) -> None:
        self._writer, self._ids = writer, pa.array(ids.to_numpy(object), pa.large_string())

    def write(self, pairs: Ints, columns: dict[str, Any]) -> None:
        """A column that is left out is null, as is NaN."""
        ids = [pa.DictionaryArray.from_arrays(side.astype("int32"), self._ids) for side in pairs.T]
        values = [
            pa.array(columns[name], kind, from_pandas=True) if name in columns else pa.nulls(len(pairs), kind)
            for name, kind in zip(SCHEMA.names[2:], SCHEMA.types[2:], strict=True)
        ]
        self._writer.write_table(pa.table(ids + values, SCHEMA), ROW_GROUP)


@contextmanager
def pair_table(path: Path, ids: pd.Index) -> Iterator[PairTable]:
    repetitive = ["item_a", "item_b", "observed_count", "listed_count", "liked_count"]
    # Without Arrow's own schema in the file, ids read back as plain text.
    with parquet.ParquetWriter(path, SCHEMA, store_schema=False, use_dictionary=repetitive) as writer:
        yield PairTable(writer, ids)
