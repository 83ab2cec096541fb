"""The columns of an impression log: clicks, positions, and keys that tell lists apart."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recaudit.core.arrays import Bools, Ints
from recaudit.inputs.columns.values import as_numbers_or_blanks
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import as_labels, decoded

Keys = NDArray[np.uint64]
MOST_POSITIONS = 2**30


class Clicks(NamedTuple):
    is_clicked: Bools
    is_blank: Bools | None = None
    are_flags: bool = True
    """If not, the log names only what was clicked."""

    @property
    def says_unclicked(self) -> bool:
        """Whether some impression has a 0. A blank beside it may mean "not known"."""
        is_open = self.is_clicked if self.is_blank is None else self.is_clicked | self.is_blank
        return self.are_flags and not is_open.all()


def run_starts(columns: list[pa.ChunkedArray], rows: int) -> Ints:
    """The rows at which any of the columns changes. A list's rows mostly lie together, so these are few."""
    changes = np.zeros(rows, bool)
    changes[:1] = True
    for values in (decoded(column) for column in columns if not is_constant(column)):
        if pa.types.is_integer(values.type) and not values.null_count:
            numbers = values.to_numpy()
            changes[1:] |= numbers[1:] != numbers[:-1]
        elif not pa.types.is_null(values.type):
            changes[1:] |= pc.not_equal(values[1:], values[:-1]).fill_null(True).to_numpy()
    return np.flatnonzero(changes)


def is_constant(column: pa.ChunkedArray) -> bool:
    """As the column is that a folder's name gives."""
    is_coded = pa.types.is_dictionary(column.type) and column.num_chunks == 1 and not column.null_count
    return is_coded and len(column.chunk(0).dictionary) == 1


def mixed(keys: Keys, more: NDArray[np.integer]) -> Keys:
    state = (keys ^ more.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray((state ^ state >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1))


def hashed(values: pa.ChunkedArray) -> Keys:
    values = decoded(values)
    if pa.types.is_integer(values.type):
        return np.asarray(values.fill_null(0).to_numpy().astype(np.uint64))
    text = as_labels(values).fill_null("").to_numpy(zero_copy_only=False)
    return np.asarray(pd.util.hash_array(text, categorize=False))


def read_clicks(table: Table, column: int) -> Clicks:
    """A count of clicks is one click."""
    values = decoded(table.data[column])
    if pa.types.is_boolean(values.type) and not values.null_count:
        return Clicks(values.to_numpy())
    numbers = _numbers(table, column)
    blank = np.isnan(numbers)
    if (wrong := ~blank & ((numbers < 0) | (numbers != np.floor(numbers)))).any():
        cause = f"a click is 0 or 1. If this is not one, see {table.reading.option('columns')}."
        raise table.fault("invalid_number", column, int(wrong.argmax()), cause)
    return Clicks(numbers > 0, blank if blank.any() else None)


def read_positions(table: Table, column: int) -> Ints:
    numbers = _numbers(table, column)
    if numbers.dtype.kind != "f" and numbers.min(initial=0) >= 0 and numbers.max(initial=0) < MOST_POSITIONS:
        return numbers.astype(np.int32)
    if not (usable := (numbers >= 0) & (numbers < MOST_POSITIONS) & (numbers == np.floor(numbers))).all():
        cause = "a position is a whole number from 0. Leave other rows out with options.where."
        raise table.fault("invalid_number", column, int(usable.argmin()), cause)
    return numbers.astype(np.int32)


def _numbers(table: Table, column: int) -> NDArray[Any]:
    values = decoded(table.data[column])
    if pa.types.is_integer(values.type) and not values.null_count:
        return np.asarray(values.to_numpy())
    return as_numbers_or_blanks(values, table, column)
