"""Reads the `items` and `users` tables."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.arrays import Sparse
from recaudit.errors import InputError
from recaudit.inputs.snapshot import Categories
from recaudit.inputs.tables import Table


def read_items(table: Table) -> pd.DataFrame:
    columns = {}
    for name in ("title", "provider", "text", "eligible", "categories"):
        if column := table.find(name):
            if pa.types.is_nested(table.data[column].type):
                columns[name] = pc.binary_join(table.data[column], "|").to_pandas()
            else:
                columns[name] = table.text(column)
    return _by_id(table, table.require("item_id", "id"), columns)


def read_users(table: Table) -> pd.DataFrame:
    id_column = table.require("user_id", "id")
    return _by_id(table, id_column, {c: table.text(c) for c in table.data.column_names if c != id_column})


def categories_of(labels: pd.Series) -> Categories | None:
    named = labels.reset_index(drop=True).str.split(r"[|,]", regex=True).explode().dropna().str.strip()
    named = named[~named.isin(["", "(no genres listed)"])]
    if named.empty:
        return None
    codes, names = pd.factorize(named, sort=True)
    members = Sparse((np.ones(len(codes)), (named.index, codes)), (len(labels), len(names)))
    members.data[:] = 1
    return Categories(list(names), members)


def _by_id(table: Table, id_column: str, columns: dict[str, pd.Series]) -> pd.DataFrame:
    ids = pd.Index(table.ids(id_column))
    if ids.has_duplicates:
        raise InputError("duplicate_ids", f"{table.name} repeats the ids {list(ids[ids.duplicated()][:5])}.")
    return pd.DataFrame(columns, index=range(len(ids))).set_index(ids)
