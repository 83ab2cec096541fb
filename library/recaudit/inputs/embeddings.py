"""Reads embeddings with their ids."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.arrays import Floats
from recaudit.errors import InputError
from recaudit.inputs.options import InputOptions, ReadOptions, Role
from recaudit.inputs.sources import Source, Sources
from recaudit.inputs.tables import first_bytes, read_table
from recaudit.limits import check_limit

# Products of larger values overflow the float32 pass of the ranking.
LARGEST_VALUE = 1e15


@dataclass(frozen=True)
class Embeddings:
    ids: pd.Index
    values: Floats


def read_embeddings(sources: Sources, role: Role, id_role: Role, options: InputOptions) -> Embeddings:
    side, name = role.split("_")[0], sources[role][0].name
    values = read_array(sources[role][0], f"{side}_factors")
    if values is None:
        table = read_table(sources[role], options.read.get(role, ReadOptions()))
        id_column = table.require(f"{side}_id", "id")
        ids = pd.Index(table.ids(id_column))
        rest = [column for column in table.data.column_names if column != id_column]
        if len(rest) == 1 and pa.types.is_nested(table.data[rest[0]].type):
            values = np.stack(table.data[rest[0]].to_numpy())
        else:
            values = np.column_stack([table.numbers(column) for column in rest])
    elif id_role in sources:
        ids = _read_ids(sources[id_role][0])
    elif options.row_number_ids or set(sources) <= {"item_embeddings", "user_embeddings", "item_biases"}:
        ids = pd.RangeIndex(len(values)).astype(str)
    else:
        raise InputError(
            "missing_ids",
            f"{name} has no ids. Send {id_role}, or set options.row_number_ids to number its rows.",
        )
    if values.ndim not in ((2, 3) if side == "user" else (2,)) or not values.size:
        raise InputError(
            "invalid_shape", f"{name} has shape {values.shape}, not a row of numbers per {side}."
        )
    check_limit("max_dimensions", values.shape[-1], f"The number of dimensions in {name}")
    if len(ids) != len(values):
        raise InputError("id_count", f"{name} has {len(values)} rows but {id_role} has {len(ids)} ids.")
    if ids.has_duplicates:
        raise InputError("duplicate_ids", f"{name} repeats the ids {list(ids[ids.duplicated()][:5])}.")
    values = values.astype(np.result_type(values.dtype, np.float32), copy=False)
    usable = (np.abs(values) <= LARGEST_VALUE).reshape(len(values), -1).all(axis=1)
    if not usable.all():
        raise InputError("invalid_vector", f"{name} has NaN or infinity for ids {list(ids[~usable][:5])}.")
    return Embeddings(ids, values)


def read_biases(sources: list[Source], items: Embeddings, options: ReadOptions) -> Floats:
    biases = read_array(sources[0], "item_biases")
    if biases is None:
        table = read_table(sources, options)
        ids = table.ids(table.require("item_id", "id"))
        biases = pd.Series(table.numbers(table.require("bias")), ids).reindex(items.ids).to_numpy()
    if biases.size != len(items.ids) or not np.isfinite(biases).all():
        raise InputError("invalid_biases", f"{sources[0].name} needs one finite bias for each item vector.")
    return biases.astype(np.float64).ravel()


def read_array(source: Source, key: str) -> Floats | None:
    """The source as an array, or None if it is a table."""
    is_file = isinstance(source.data, Path)
    if isinstance(source.data, pd.DataFrame):
        return None
    if is_file and not first_bytes(source.data).startswith((b"\x93NUMPY", b"PK")):
        return None
    try:
        loaded = np.load(source.data, allow_pickle=False) if is_file else np.asarray(source.data)
        array: Floats = loaded if isinstance(loaded, np.ndarray) else loaded[key]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError("unreadable_file", f"{source.name} cannot be read as an array: {error}") from None
    if array.dtype.kind not in "fiu":
        raise InputError("invalid_number", f"{source.name} holds {array.dtype}, not numbers.")
    return array


def _read_ids(source: Source) -> pd.Index:
    lines = source.data.read_text("utf-8-sig").splitlines() if isinstance(source.data, Path) else source.data
    return pd.Index([str(line).strip() for line in lines], dtype=str)
