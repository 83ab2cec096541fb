"""Writes what a caller holds in memory as files that the service reads."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from pydantic_core import to_json
from scipy import sparse

from recaudit.inputs.formats.records import memory_table
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.options import ReadOptions
from recaudit.inputs.reading import Reading
from recaudit.inputs.role_table import ROLES, Role


def as_file(role: Role, source: Source, folder: Path) -> Path:
    """The same data gives the same bytes, so the service knows it the next time."""
    data = source.data
    if isinstance(data, Path):
        return data
    if sparse.issparse(data):
        sparse.save_npz(path := folder / f"{role}.npz", data.tocsr())
    elif (array := _numbers(role, data)) is not None:
        np.save(path := folder / f"{role}.npy", array)
    else:
        path = _write_table(memory_table(role, data, Reading(role, ReadOptions(), folder), {}), folder)
    return path


def _numbers(role: Role, data: Any) -> Any:
    """The data as a plain array of numbers, unless it is a table with names or ids."""
    is_array = hasattr(data, "__array__") and not hasattr(data, "columns") and not isinstance(data, pd.Series)
    if is_array or (isinstance(data, list | tuple) and ROLES[role].kind in ("vectors", "biases")):
        with suppress(ValueError):
            if (array := np.asarray(data)).dtype.kind in "fiu":
                return array
    return None


def _write_table(table: Table, folder: Path) -> Path:
    """Goes through the readers' own view of an object, so the service sees what a local audit would."""
    columns, _ = table.loader(list(range(len(table.names))))
    if table.has_names:
        parquet.write_table(pa.table(columns, names=table.names), path := folder / f"{table.name}.parquet")
    else:
        rows = list(zip(*(column.to_pylist() for column in columns), strict=True))
        (path := folder / f"{table.name}.json").write_bytes(to_json(rows))
    return path
