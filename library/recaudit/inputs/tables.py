"""Reads a source as an Arrow table, and finds our columns in it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from recaudit.arrays import Floats
from recaudit.errors import InputError
from recaudit.inputs.options import ReadOptions
from recaudit.inputs.sources import Source

SPELLINGS = {
    "user_id": ("userid", "user", "uid", "customerid"),
    "item_id": ("itemid", "item", "movieid", "bookid", "productid", "asin", "iid"),
    "id": ("id",),
    "rating": ("rating", "stars"),
    "weight": ("weight", "count", "plays"),
    "timestamp": ("timestamp", "time"),
    "rank": ("rank", "position"),
    "score": ("score", "prediction"),
    "bias": ("bias", "itembias"),
    "categories": ("categories", "category", "genres", "genre"),
    "title": ("title", "name"),
    "provider": ("provider",),
    "text": ("text", "description"),
    "eligible": ("eligible",),
}


@dataclass(frozen=True)
class Table:
    name: str
    data: pa.Table
    options: ReadOptions

    def find(self, *wanted: str) -> str | None:
        """The file's name for the first of our columns that it has."""
        plain = {re.sub(r"[\W_]", "", name.lower()): name for name in self.data.column_names}
        for column in wanted:
            if chosen := self.options.columns.get(column):
                if chosen not in self.data.column_names:
                    raise InputError("missing_column", f"{self.name} has no column {chosen!r}.")
                return chosen
            for spelling in SPELLINGS[column]:
                if spelling in plain:
                    return str(plain[spelling])
        return None

    def require(self, *wanted: str) -> str:
        if found := self.find(*wanted):
            return found
        raise InputError(
            "missing_column",
            f"{self.name} has no {wanted[0]} column; its columns are {self.data.column_names[:20]}. "
            "Name it in options.read.<role>.columns.",
        )

    def text(self, column: str) -> pd.Series:
        values = self.data[column].cast(pa.large_string()).to_pandas().str.strip()
        return values.mask(values == "")

    def ids(self, column: str) -> pd.Series:
        values = self.text(column)
        if values.isna().any():
            raise InputError("missing_id", f"{self.name}: row {values.isna().argmax() + 1} has no {column}.")
        return values.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)

    def numbers(self, column: str) -> Floats:
        try:
            values: Floats = pc.cast(self.data[column], pa.float64(), safe=False).to_numpy()
        except pa.ArrowException as error:
            raise InputError("invalid_number", f"{self.name}, column {column}: {error}") from None
        if not np.isfinite(values).all():
            row = np.argmin(np.isfinite(values)) + 1
            raise InputError("invalid_number", f"{self.name}: row {row} has no finite {column}.")
        return values


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def read_table(sources: list[Source], options: ReadOptions) -> Table:
    name = ", ".join(source.name for source in sources)
    try:
        data = pa.concat_tables([_read(source) for source in sources])
    except (pa.ArrowException, ValueError, OSError) as error:
        raise InputError("unreadable_file", f"{name} cannot be read as a table: {error}") from None
    if not data.num_rows:
        raise InputError("empty_input", f"{name} has no rows.")
    return Table(name, data, options)


def _read(source: Source) -> pa.Table:
    if not isinstance(source.data, Path):
        return pa.Table.from_pandas(pd.DataFrame(source.data), preserve_index=False)
    start = first_bytes(source.data)
    if start.startswith(b"PAR1"):
        return parquet.read_table(source.data)
    if start.startswith(b"["):
        return pa.Table.from_pylist(json.loads(source.data.read_bytes()))
    names = csv.open_csv(source.data).schema.names
    as_text = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    return csv.read_csv(source.data, convert_options=as_text)
