"""Reads the items of tables that have a row a user: in one field, in a cell each, or as the columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Floats, Ints
from recaudit.inputs.columns.id_columns import encode_ids
from recaudit.inputs.columns.ids import Ids, joined
from recaudit.inputs.columns.sequences import flattened, is_list, read_entries
from recaudit.inputs.columns.values import as_numbers, as_numbers_or_blanks
from recaudit.inputs.formats.records import memory_table
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import as_text, is_text

SCORED = r"^(?P<item>.+):(?P<score>-?\d*\.\d+(?:[eE][-+]?\d+)?)$"
Chooser = Callable[[Table], tuple[str, int | None]]


@dataclass(frozen=True)
class Listed:
    """An entry for each item of each row."""

    rows: Ints
    items: Ids
    numbers: Floats | None = None
    kind: str = "score"
    """What the numbers are."""
    fields: Table | None = None
    """If the entries are objects, a row for each."""


def of_field(
    table: Table, column: int, separators: str, choose: Chooser, beside: tuple[str, int | None]
) -> Listed:
    """Entries are ids, pairs, or objects in which `choose` finds a number. `beside` may list the numbers."""
    entries = read_entries(table, column, separators)
    rows, values, numbers, kind, inner = entries.rows(), entries.values, None, "score", None
    if pa.types.is_struct(values.type):
        fields = pa.table(values.flatten(), [field.name for field in values.type])
        inner = memory_table(
            f"{table.name}, column {table.names[column]!r}", fields, table.reading.aside(), {}
        )
        item, (kind, number) = inner.require("item_id", "id"), choose(inner)
        inner.load(item, number)
        table.reading.warnings.update(inner.reading.warnings)
        values, numbers = inner.data[item], None if number is None else inner.data[number]
    elif is_list(values):
        values, numbers = _pairs(table, column, values, rows)
    elif _are_scored(values):
        values, numbers = pa.chunked_array([pc.extract_regex(as_text(values), SCORED)]).flatten()
    elif beside[1] is not None:
        listed = read_entries(table, beside[1], "|,; ")
        if np.array_equal(listed.sizes, entries.sizes):
            kind, numbers = beside[0], listed.values
    items = encode_ids(values, table, column, rows)
    numbers = None if numbers is None else as_numbers(numbers, table, column, rows)
    return Listed(rows, items, numbers, kind, inner)


def _are_scored(values: pa.ChunkedArray) -> bool:
    """Whether entries are written as item:0.9."""
    return is_text(values) and all(
        pc.all(pc.match_substring_regex(as_text(some), SCORED)).as_py() for some in (values[:10], values)
    )


def _pairs(
    table: Table, column: int, pairs: pa.ChunkedArray, rows: Ints
) -> tuple[pa.ChunkedArray, pa.ChunkedArray | None]:
    """The side with fractions is the score. A whole number may be a rank or a count: it orders nothing."""
    entries = flattened(pairs)
    if (entries.sizes == 2).all() and not pa.types.is_nested(entries.values.type):
        sides = [entries.values.take(np.arange(start, len(entries.values), 2)) for start in (0, 1)]
        are_scores = [
            bool(pc.any(pc.match_substring_regex(as_text(side), r"^-?(\d*\.\d*[1-9]|inf$|\de-)")).as_py())
            for side in sides
        ]
        if are_scores == [True, False]:
            return sides[1], sides[0]
        if not are_scores[0]:
            return sides[0], sides[1] if are_scores[1] or table.reading.spec.kind != "lists" else None
    cause = "it holds lists within a list, which are not pairs of an item and a score. Write plain lists."
    raise table.fault("invalid_list", column, rows[np.argmax(entries.sizes != 2)], cause)


def of_cells(table: Table, columns: list[int]) -> Listed:
    """Each cell is an item, and its column is its rank."""
    items = joined([encode_ids(table.data.pop(column), table, column) for column in columns])
    ranks = np.repeat(np.arange(len(columns), dtype=np.float64), table.rows)
    return Listed(np.tile(np.arange(table.rows, dtype=np.int32), len(columns)), items, ranks, "position")


def of_matrix(table: Table, columns: list[int], zero_is_blank: bool) -> Listed:
    """Each column is an item. With `zero_is_blank`, that holds if no cell is really blank."""
    numbers = [as_numbers_or_blanks(table.data.pop(column), table, column) for column in columns]
    is_dense = zero_is_blank and not any(np.isnan(values).any() for values in numbers)
    rows = [np.flatnonzero(values if is_dense else ~np.isnan(values)) for values in numbers]
    sizes = list(map(len, rows))
    table.reading.warn(
        "zeros_not_rated",
        is_dense * (table.rows * len(columns) - sum(sizes)),
        f"Every cell of the {table.reading.role} matrix has a number, so 0 was read as not rated.",
    )
    names = [table.names[column] if table.has_names else str(column) for column in columns]
    items = encode_ids(pa.chunked_array([names]), table, columns[0], np.zeros(len(columns), np.intp))
    return Listed(
        np.concatenate(rows),
        Ids(np.repeat(items.codes, sizes), items.names),
        np.concatenate([values[some] for values, some in zip(numbers, rows, strict=True)]),
    )
