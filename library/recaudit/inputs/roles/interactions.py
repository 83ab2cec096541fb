"""Reads `ratings` and `holdout`."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from recaudit.core.arrays import Floats
from recaudit.core.errors import InputError
from recaudit.inputs.columns.ids import Ids, encode_ids, joined, read_ids
from recaudit.inputs.columns.sequences import holds_lists, read_entries
from recaudit.inputs.columns.values import as_text, read_numbers
from recaudit.inputs.formats.files import File
from recaudit.inputs.formats.parts import Part, as_table, parts_of, require_rows
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.tensors import Tensors
from recaudit.inputs.reading import Reading, parsing, quoted
from recaudit.inputs.roles.row_ids import RowIds

# No rating or count is this large, and every timestamp since 1973 is.
TIMESTAMP_SIZE = 1e8


@dataclass
class Interactions:
    users: Ids
    items: Ids
    values: Floats
    kind: str
    """What the values are: `rating`, `weight`, or `none` when they are all 1."""
    clocks: list[tuple[Table, int, int]] = field(default_factory=list)
    """Each table that has timestamps, with their column and the number of its first row here."""
    is_matrix: bool = False


def read_interactions(
    sources: list[Source], reading: Reading, row_ids: RowIds, feedback: str | None
) -> Interactions:
    parts = [_read_part(part, reading, row_ids, feedback) for part in parts_of(sources, reading)]
    require_rows(reading)
    kinds = {
        part.kind: file["name"] for part, file in zip(parts, reading.files, strict=True) if len(part.values)
    }
    if len(kinds) > 1 and reading.role == "ratings":
        raise InputError(
            "parts_differ",
            "The parts of ratings must have the same rating or weight column, "
            f"but {quoted(kinds.values())} differ.",
        )
    starts = np.cumsum([0, *(len(part.values) for part in parts)])
    return Interactions(
        joined([part.users for part in parts]),
        joined([part.items for part in parts]),
        np.concatenate([part.values for part in parts]) if len(parts) > 1 else parts[0].values,
        next(iter(kinds), "none"),
        [
            (table, column, start)
            for part, start in zip(parts, starts, strict=False)
            for table, column, _ in part.clocks
        ],
        all(part.is_matrix for part in parts),
    )


def _read_part(part: Part, reading: Reading, row_ids: RowIds, feedback: str | None) -> Interactions:
    if isinstance(part, Source) and sparse.issparse(part.data):
        read = _of_matrix(part.name, "memory", part.data, reading, row_ids, feedback)
    elif isinstance(part, File) and part.format == "npz" and Tensors(part, reading).is_sparse:
        read = _of_matrix(
            part.name, "sparse npz", Tensors(part, reading).load_sparse(), reading, row_ids, feedback
        )
    else:
        table = as_table(part, reading)
        table.assume(reading.spec.columns)
        read = _of_table(table, feedback)
    if read.kind != "weight" or feedback == "explicit" or (read.values > 0).all():
        return read
    keep = np.flatnonzero(read.values > 0)
    message = (
        f"Rows of {reading.role} with a count or weight of 0 or less are no interaction and were left out."
    )
    reading.drop("zero_weights", len(read.values) - len(keep), message)
    return replace(read, users=read.users.take(keep), items=read.items.take(keep), values=read.values[keep])


def _of_table(table: Table, feedback: str | None) -> Interactions:
    reading = table.reading
    user, item = table.require("user_id"), table.require("item_id", "list")
    kind, value = _value_column(table, feedback)
    is_explicit = feedback == "explicit" or (kind == "rating" and feedback is None)
    time = table.find("timestamp") if is_explicit and reading.role == "ratings" else None
    table.load(user, item, value, time)
    if value is None and reading.role == "ratings" and feedback is None:
        unused = table.others(user, item, table.find("timestamp"))
        reading.warn(
            "assumed_implicit",
            bool(unused),
            f"No column of ratings is named as a rating, so each row counts as a like. If one of "
            f"{quoted(sorted(table.names[n] for n in unused))} is the rating, name "
            f"it in {reading.option('columns')}.",
        )
    users = read_ids(table, user)
    if value is None and holds_lists(table.data[item]):
        entries = read_entries(table, item, ", ")
        rows = entries.rows()
        items = encode_ids(entries.values, table, item, rows)
        filled = np.flatnonzero(items.codes >= 0)
        table.facts["rows"] += len(filled) - table.rows
        return Interactions(users.take(rows[filled]), items.take(filled), np.ones(len(filled)), kind)
    if "item_id" not in reading.options.columns and table.names[item].lower() in ("items", "list"):
        raise table.fault("invalid_list", item, 0, "write a row for each item, or each list as [a, b].")
    items = read_ids(table, item)
    if value is None:
        return Interactions(users, items, np.ones(table.rows), kind)
    if table.data[value].type == pa.float32() and kind == "rating":
        # 3.7 in float32 lies above 3.7, which would move it across a threshold.
        encoded = table.data[value].combine_chunks().dictionary_encode()
        table.data[value] = pa.chunked_array(
            [as_text(encoded.dictionary).cast(pa.float64()).take(encoded.indices)]
        )
    values = read_numbers(table, value)
    if not table.has_names and len(values) and values.min() > TIMESTAMP_SIZE:
        cause = (
            "with no header this column is the rating, but it holds "
            f"timestamps. Set {reading.option('names')}."
        )
        raise table.fault("missing_header", value, 0, cause)
    pa.default_memory_pool().release_unused()
    return Interactions(users, items, values, kind, [] if time is None else [(table, time, 0)])


def _value_column(table: Table, feedback: str | None) -> tuple[str, int | None]:
    reading = table.reading
    prefers_weight = feedback == "implicit" or reading.options.columns.get("weight")
    for kind in (
        ("weight", "rating")
        if prefers_weight and not reading.options.columns.get("rating")
        else ("rating", "weight")
    ):
        if kind == "rating" and reading.role == "holdout":
            # Every held-out rating counts as relevant, whatever its value.
            if table.find(kind) is not None:
                del table.facts["columns"][kind]
                return "none", None
        elif (column := table.find(kind)) is not None:
            return kind, column
    if reading.role == "ratings" and (column := table.find("rating", "score")) is not None:
        message = (
            "The score column of ratings was read as a rating. If it counts something, set options.feedback."
        )
        reading.warn("assumed_explicit", feedback is None, message)
        return "rating", column
    return "none", None


def _of_matrix(
    name: str, form: str, matrix: Any, reading: Reading, row_ids: RowIds, feedback: str | None
) -> Interactions:
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise InputError("invalid_shape", f"{name} is not a matrix of numbers with a row for each user.")
    with parsing(name, "a SciPy sparse matrix"):
        cells = matrix.tocoo()
    users, items = row_ids.for_matrix(name, cells.shape, cells.row, cells.col)
    values = cells.data.astype(np.float64)
    reading.files.append({"name": name, "format": form, "shape": list(cells.shape), "rows": len(values)})
    if not np.isfinite(values).all():
        bad = int(np.argmin(np.isfinite(values)))
        user, item = users.names[users.codes[bad]], items.names[items.codes[bad]]
        raise InputError(
            "invalid_number", f"{name} has NaN or infinity for user {str(user)!r} and item {str(item)!r}."
        )
    reading.warn(
        "assumed_implicit",
        feedback is None and reading.role == "ratings" and bool((values != 1).any()),
        "The values of the ratings matrix were read as counts. If they are "
        "ratings, set options.feedback to explicit.",
    )
    return Interactions(users, items, values, "weight", is_matrix=True)
