"""Rewrites an audit's files without some users: their own rows go, and elsewhere their ids become aliases."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from recaudit.inputs.columns.values import TEXT, is_text
from recaudit_service.lifecycle.erasures.ids import ErasedUsers

USER_COLUMN = "user_id"


def rewrite(name: str, source: BinaryIO, target: Path, users: ErasedUsers) -> bool:
    """Says whether anything had to change. Only then is `target` of use."""
    source.seek(0)
    return _BY_SUFFIX[Path(name).suffix](source, target, users)


def _rewrite_table(source: BinaryIO, target: Path, users: ErasedUsers) -> bool:
    with parquet.ParquetFile(source) as file:
        groups, schema = range(file.num_row_groups), file.schema_arrow
        worded = [field.name for field in schema if "string" in str(field.type)]
        if not any(_cleaned(rows := file.read_row_group(n, worded), users) is not rows for n in groups):
            return False
        with parquet.ParquetWriter(target, schema) as writer:
            for group in groups:
                writer.write_table(_cleaned(file.read_row_group(group), users))
    return True


def _cleaned(table: pa.Table, users: ErasedUsers) -> pa.Table:
    """The same object if it holds none of the users."""
    if USER_COLUMN in table.column_names:
        theirs = pc.is_in(table[USER_COLUMN].cast(TEXT), pa.array(users.ids, TEXT))
        if pc.any(theirs).as_py():
            table = table.filter(pc.invert(theirs))
    for place, field in enumerate(table.schema):
        if field.name != USER_COLUMN and "string" in str(field.type):
            values = table.column(place).combine_chunks()
            if (hidden := _hidden(values, field.name, users)) is not values:
                table = table.set_column(place, field, hidden)
    return table


def _hidden(values: pa.Array, column: str, users: ErasedUsers) -> pa.Array:
    if is_text(values):
        distinct = values.unique().drop_null().to_pylist()
        if not users.finder(column).finds("\n".join(distinct)):
            return values
        replaced = pa.array([users.hidden(value, column) for value in distinct], values.type)
        return replaced.take(pc.index_in(values, pa.array(distinct, values.type)))
    is_dictionary = pa.types.is_dictionary(values.type)
    inner = values.dictionary if is_dictionary else values.values
    if (hidden := _hidden(inner, column, users)) is inner:
        return values
    if is_dictionary:
        return pa.DictionaryArray.from_arrays(values.indices, hidden, ordered=values.type.ordered)
    return type(values).from_arrays(values.offsets, hidden, values.type, mask=values.is_null())


def _rewrite_arrays(source: BinaryIO, target: Path, users: ErasedUsers) -> bool:
    with np.load(source, allow_pickle=False) as saved:
        arrays = dict(saved)
    changed = False
    for name, array in arrays.items():
        if array.dtype.kind == "U" and users.finder(name).finds("\n".join(array.ravel().tolist())):
            hidden = [users.hidden(value, name) for value in array.ravel().tolist()]
            arrays[name], changed = np.array(hidden).reshape(array.shape), True
    if changed:
        with target.open("wb") as file:
            np.savez(file, **arrays)
    return changed


def _rewrite_json(source: BinaryIO, target: Path, users: ErasedUsers) -> bool:
    document = json.load(source)
    hidden = users.hidden_in_json(document)
    target.write_text(json.dumps(hidden))
    return bool(hidden != document)


_BY_SUFFIX: dict[str, Callable[[BinaryIO, Path, ErasedUsers], bool]] = {
    ".parquet": _rewrite_table,
    ".npz": _rewrite_arrays,
    ".json": _rewrite_json,
}
