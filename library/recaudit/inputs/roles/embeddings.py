"""Reads embeddings and biases as they stand in their files, which may or may not hold ids."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recaudit.core.arrays import Floats
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.inputs.columns.id_columns import read_ids
from recaudit.inputs.columns.ids import Ids, joined, row_numbers
from recaudit.inputs.columns.values import ANY_NUMBER, as_numbers
from recaudit.inputs.columns.vector_tables import TableVectors, read_vectors
from recaudit.inputs.formats.files import File
from recaudit.inputs.formats.parts import Part, as_table, parts_of, require_rows
from recaudit.inputs.formats.records import memory_table
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.tensors import TENSOR_FORMATS, Tensors
from recaudit.inputs.formats.text import as_text, is_text
from recaudit.inputs.reading import Reading, parsing

FRACTIONAL = r"^[-+]?(\d*[.,]\d*[1-9]\d*|\d[.,]\d+[eE](-\d+)|\d[.,]\d*[1-9]\d*[eE]\+00|\d[eE]-\d+)$"


@dataclass(frozen=True)
class Rows:
    """Vectors or biases in the order of their files."""

    name: str
    values: Floats
    ids: Ids | None = None
    biases: Floats | None = None
    """Those stored beside the vectors."""
    dimension_names: list[str] | None = None


def read_embeddings(sources: list[Source], reading: Reading, listed_ids: Ids | None) -> Rows:
    parts = []
    for part in parts_of(sources, reading):
        read = _of_array(part, reading) or _of_table(as_table(part, reading), listed_ids)
        shape = read.values.shape
        if len(read.values) and (
            len(shape) not in ((2, 3) if reading.side == "user" else (2,)) or 0 in shape
        ):
            raise InputError(
                "invalid_shape",
                f"{part.name} has shape {shape}, not a row of numbers for each {reading.side}.",
            )
        check_limit(
            "max_dimensions", shape[-1] if len(shape) > 1 else 0, f"The number of dimensions in {part.name}"
        )
        reading.files[-1]["shape"] = list(shape)
        parts.append(read)
    return _appended(parts, reading)


def read_biases(sources: list[Source], reading: Reading) -> Rows:
    parts = [
        _of_array(part, reading) or _of_bias_table(as_table(part, reading))
        for part in parts_of(sources, reading)
    ]
    for part in parts:
        if part.values.shape[1:] not in ((), (1,)):
            raise InputError(
                "invalid_shape", f"{part.name} has shape {part.values.shape}, not one number for each item."
            )
    return _appended([Rows(part.name, part.values.reshape(-1), part.ids) for part in parts], reading)


def _appended(parts: list[Rows], reading: Reading) -> Rows:
    require_rows(reading)
    first, *rest = parts = [part for part in parts if len(part.values)]
    if not rest:
        return first
    for part in rest:
        kinds = [
            (p.values.shape[1:], p.ids is None, p.biases is None, p.dimension_names) for p in (first, part)
        ]
        if kinds[0] != kinds[1]:
            raise InputError(
                "parts_differ",
                f"{first.name} and {part.name} cannot both be parts of {reading.role}: their shapes are "
                f"{first.values.shape} and {part.values.shape}, and they must "
                "agree in dimensions, ids and biases.",
            )
    return Rows(
        f"{first.name} (with {len(rest)} more)",
        np.concatenate([part.values for part in parts]),
        None if first.ids is None else joined([part.ids for part in parts if part.ids is not None]),
        None
        if first.biases is None
        else np.concatenate([part.biases for part in parts if part.biases is not None]),
        first.dimension_names,
    )


def _of_array(part: Part, reading: Reading) -> Rows | None:
    """None if the part is a table."""
    facts: dict[str, Any] = {"name": part.name, "format": part.format if isinstance(part, File) else "memory"}
    ids = biases = None
    if isinstance(part, File):
        if part.format not in TENSOR_FORMATS:
            return None
        tensors = Tensors(part, reading)
        values = tensors.load(tensors.choose(reading.role, facts))
        if name := tensors.surely(f"{reading.side}_ids") or ("ids" if "ids" in tensors.names else None):
            table = memory_table(f"{part.name}, array {name!r}", tensors.load(name), reading.aside(), {})
            table.load(0)
            ids, facts["columns"] = read_ids(table, 0), {f"{reading.side}_id": name}
        if reading.role == "item_embeddings" and (name := tensors.surely("item_biases")):
            biases = _floats(part.name, tensors.load(name)).reshape(-1)
            facts.setdefault("columns", {})["bias"] = name
        if reading.role == "item_embeddings" and (columns := _bias_columns(tensors, values.shape)):
            facts["bias_columns"] = columns
    elif _is_array(part.data):
        with parsing(part.name, "an array"):
            values = np.asarray(part.data)
    else:
        return None
    values = _floats(part.name, values)
    if biases is not None and len(biases) != len(values):
        raise InputError(
            "id_count", f"{part.name} has {len(values):,} item vectors but {len(biases):,} biases."
        )
    reading.files.append(facts | {"rows": len(values)})
    return Rows(part.name, values, ids, biases)


def _bias_columns(tensors: Tensors, shape: tuple[int, ...]) -> list[int]:
    """The item columns that a saved model shows to be biases, as its users all have 1 there."""
    if len(shape) != 2 or "user_embeddings" in tensors.reading.roles:
        return []
    if name := tensors.surely("user_embeddings"):
        users = tensors.load(name)
        fits = users.shape[1:] == shape[1:] and len(users) > 1
        return np.flatnonzero((users == 1).all(axis=0)).tolist() if fits else []
    # implicit's BPR and LMF put the item bias right after the factors that they were asked for.
    if "factors" in tensors.names and (factors := tensors.load("factors")).shape == ():
        return [int(factors)] if factors.item() in (shape[1] - 1, shape[1] - 2) else []
    return []


def _is_array(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and not isinstance(data[0], dict)
    return hasattr(data, "__array__") and not hasattr(data, "columns") and not isinstance(data, pd.Series)


def _floats(name: str, values: NDArray[Any]) -> Floats:
    if values.dtype.kind not in "fiu" or not values.ndim:
        raise InputError(
            "invalid_number", f"{name} holds {values.dtype} of shape {values.shape}, not rows of numbers."
        )
    return values


def _of_table(table: Table, listed_ids: Ids | None) -> Rows:
    side = table.reading.side
    column = _id_column(table)
    bias = table.find("bias")
    index = table.index_column() if column is None else None
    is_open = column is None and index is None and f"{side}_id" not in table.told
    if is_open and not table.has_names:
        column = 0 if _starts_with_ids(table, listed_ids) else None
    vectors = read_vectors(table, column, index, bias)
    if (
        is_open
        and table.has_names
        and _may_hide_ids(vectors, len(table.others(bias, *table.conditions())), listed_ids)
    ):
        raise table.missing(f"{side}_id")
    ids = _ids(table, column, index)
    # A user's bias lifts all the user's scores alike, so it changes no list.
    biases = as_numbers(table.data[bias], table, bias) if bias is not None and side == "item" else None
    return Rows(table.name, vectors.values, ids, biases, vectors.dimension_names)


def _of_bias_table(table: Table) -> Rows:
    table.assume(("item_id", "bias") if len(table.names) > 1 else ("bias",))
    column = _id_column(table)
    index = table.index_column() if column is None else None
    rest = table.others(column)
    bias = table.find("bias")
    if bias is None and len(rest) != 1:
        raise table.missing("bias")
    bias = table.use("bias", rest[0]) if bias is None else bias
    table.load(column, index, bias)
    return Rows(table.name, as_numbers(table.data[bias], table, bias), _ids(table, column, index))


def _id_column(table: Table) -> int | None:
    side = table.reading.side
    other = "item" if side == "user" else "user"
    column = table.find(f"{side}_id", "id")
    if column is None and table.find(f"{other}_id") is not None:
        raise InputError(
            "swapped_inputs",
            f"{table.name} came as {table.reading.role} but has {other} ids and no "
            f"{side} ids. Are the files swapped?",
        )
    return column


def _ids(table: Table, column: int | None, index: int | None) -> Ids | None:
    if column is not None:
        return read_ids(table, table.use(f"{table.reading.side}_id", column))
    if index is None:
        return None
    ids = read_ids(table, index)
    # An index that only counts the rows says nothing of whose they are.
    if ids.values().equals(row_numbers(0, len(ids))):
        return None
    table.use(f"{table.reading.side}_id", index)
    return ids


def _may_hide_ids(vectors: TableVectors, columns: int, listed_ids: Ids | None) -> bool:
    """Whether a column that we do not know may be the ids: a spare one, or integers among fractions."""
    if vectors.column_count < columns and listed_ids is None:
        return True
    is_whole = (vectors.values == np.rint(vectors.values)).all(axis=0) if vectors.dimension_names else None
    return bool(is_whole is not None and is_whole.any() and not is_whole.all())


def _starts_with_ids(table: Table, listed_ids: Ids | None) -> bool:
    """With no header the first column holds ids, unless it looks like one more column of a saved matrix."""
    if table.facts["format"] == "word2vec":
        return True
    first, side = table.peek(0), table.reading.side
    text = as_text(first)
    if len(table.names) == 1 or pc.any(pc.match_substring_regex(text, FRACTIONAL)).as_py():
        return False
    if not pc.all(pc.match_substring_regex(text, ANY_NUMBER)).as_py():
        return True
    if not is_text(first) and (pa.types.is_floating(first.type) or first.type == table.peek(1).type):
        return False
    if listed_ids is not None:
        return bool(pc.all(pc.is_in(text, listed_ids.names)).as_py())
    table.reading.warn(
        "assumed_columns",
        1,
        f"With no header, the first column of {table.reading.role} was taken "
        "as ids. If it is a dimension, set "
        f'{table.reading.option("columns")} to {{"{side}_id": null}}.',
    )
    return True
