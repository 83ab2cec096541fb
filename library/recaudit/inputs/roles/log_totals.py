"""Reads a log of totals, in which a row stands for several impressions of one item."""

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Ints
from recaudit.core.limits import check_limit
from recaudit.inputs.columns.values import as_numbers_or_blanks
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import as_labels, decoded


def check_total(impressions: int) -> None:
    """A few rows can stand for more than the memory holds."""
    check_limit("max_counted_impressions", impressions, "The number of impressions in these totals")


def expand_totals(table: Table, count: int, clicked: int | None) -> None:
    """Gives each impression a row. Totals do not say which were clicked, so the first ones are."""
    counts = _whole_numbers(table, count, is_optional=False)
    check_total(int(counts.sum()))
    clicks = None
    # A column with no number at all stays blank: it does not say that nothing was clicked.
    if clicked is not None and as_labels(table.data[clicked]).null_count < table.rows:
        clicks = _whole_numbers(table, clicked, is_optional=True)
    if clicked is not None and clicks is not None and (clicks > counts).any():
        cause = f"there are more clicks than {table.names[count]!r} has impressions."
        raise table.fault("invalid_number", clicked, int((clicks > counts).argmax()), cause)
    rows, where = np.repeat(np.arange(table.rows), counts), table.where
    table.data = {column: decoded(values).take(rows) for column, values in table.data.items()}
    if clicked is not None and clicks is not None:
        places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        table.data[clicked] = pa.chunked_array([places < clicks[rows]])
    table.facts["rows"] += len(rows) - table.rows
    table.rows, table.where = len(rows), lambda row: where(int(rows[row]))


def _whole_numbers(table: Table, column: int, is_optional: bool) -> Ints:
    numbers = as_numbers_or_blanks(decoded(table.data[column]), table, column)
    if is_optional:
        numbers = np.where(np.isnan(numbers), 0, numbers)
    if not (usable := (numbers >= 0) & (numbers < 2**40) & (numbers == np.floor(numbers))).all():
        raise table.fault("invalid_number", column, int(usable.argmin()), "a total is a whole number from 0.")
    return numbers.astype(np.int64)
