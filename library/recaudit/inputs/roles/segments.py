"""Reads a column that labels rows with a segment, an arm or some other context."""

import pyarrow as pa
import pyarrow.compute as pc

from recaudit.inputs.columns.ids import Ids
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import ERROR_CELL, NO_TEXT, as_labels, decoded


def segment_column(table: Table) -> list[int]:
    """The column of `options.split_by`, if the table has it. No other meaning is then looked for in it."""
    key = table.reading.split_by
    columns = table.named(key)[:1] if key and table.has_names else []
    table.hidden = table.hidden | {table.use(str(key), column) for column in columns}
    return columns


def read_segments(table: Table, columns: list[int]) -> Ids | None:
    return row_labels(table, columns[0], table.data[columns[0]]) if columns else None


def row_labels(table: Table, column: int, values: pa.ChunkedArray) -> Ids:
    """A blank is a label too, whose name is null."""
    values = decoded(values)
    if pa.types.is_nested(values.type):
        raise table.fault("invalid_value", column, 0, "it holds lists, which cannot name a group.")
    names = as_labels(distinct := values.unique())
    is_error, codes = pc.match_substring_regex(names, ERROR_CELL), pc.index_in(values, distinct).fill_null(0)
    if pc.any(is_error).as_py():
        message = (
            f"Error cells such as #N/A in {table.names[column]!r} of {table.reading.role} were read as blank."
        )
        table.reading.warn("error_cells", pc.sum(is_error.take(codes)).as_py(), message)
    return Ids(codes.to_numpy(), pc.if_else(is_error, NO_TEXT, names))
