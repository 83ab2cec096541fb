"""The columns of an impression log: times, clicks, positions, and keys that tell lists apart."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recaudit.core.arrays import Bools, Ints
from recaudit.inputs.columns.times import MOST_SECONDS, read_times
from recaudit.inputs.columns.values import as_numbers_or_blanks
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import as_labels, decoded

Keys = NDArray[np.uint64]
MOST_POSITIONS = 2**30
DIGITS_OF_A_DATE = (19000101, 21001231)


def run_starts(columns: list[pa.ChunkedArray], rows: int) -> Ints:
    """The rows at which any of the columns changes. A list's rows mostly lie together, so these are few."""
    changes = np.zeros(rows, bool)
    changes[:1] = True
    for values in map(decoded, columns):
        if not pa.types.is_null(values.type):
            changes[1:] |= pc.not_equal(values[1:], values[:-1]).fill_null(True).to_numpy()
    return np.flatnonzero(changes)


def mixed(keys: Keys, more: NDArray[np.integer]) -> Keys:
    state = (keys ^ more.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray((state ^ state >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1))


def hashed(values: pa.ChunkedArray) -> Keys:
    values = decoded(values)
    if pa.types.is_integer(values.type):
        return np.asarray(values.fill_null(0).to_numpy().astype(np.uint64))
    text = as_labels(values).fill_null("").to_numpy(zero_copy_only=False)
    return np.asarray(pd.util.hash_array(text, categorize=False))


def read_microseconds(table: Table, column: int, rows: Ints) -> Ints:
    """Since 1970 in UTC, for the given rows."""
    values = decoded(table.data[column].take(rows))
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        times = values.cast(pa.timestamp("us", getattr(values.type, "tz", None)), safe=False)
        counts = times.cast(pa.int64()).to_numpy()
    elif pa.types.is_integer(values.type):
        counts = _of_seconds(values.to_numpy().astype(np.float64))
    else:
        # A folder's date, or a busy second, is parsed once.
        firsts = run_starts([values], len(rows))
        seconds, *others = read_times(table, column, rows[firsts])
        if any(not np.array_equal(seconds, other, equal_nan=True) for other in others):
            cause = "its days cannot be told from its months. Write times as 2024-01-31T09:30."
            raise table.fault("invalid_time", column, rows[0], cause)
        counts = np.repeat(_of_seconds(seconds), np.diff(firsts, append=len(rows)))
    if not (known := np.abs(counts) < MOST_SECONDS * 1e6).all():
        raise table.fault("invalid_time", column, rows[known.argmin()], "the time is blank or out of range.")
    return np.asarray(counts, np.int64)


def _of_seconds(numbers: NDArray[np.floating]) -> NDArray[np.floating]:
    if ((numbers >= DIGITS_OF_A_DATE[0]) & (numbers <= DIGITS_OF_A_DATE[1])).all():
        days = pd.to_datetime(numbers.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce")
        if not days.hasnans:
            return np.asarray(days.as_unit("us").astype(np.int64), np.float64)
    scale, largest = 1e6, np.abs(numbers[np.isfinite(numbers)]).max(initial=0)
    while largest * scale > MOST_SECONDS * 1e6:
        scale /= 1000
    return np.round(numbers * scale)


def read_clicks(table: Table, column: int) -> Bools:
    """A count of clicks is one click."""
    values = decoded(table.data[column])
    if pa.types.is_boolean(values.type) and not values.null_count:
        return np.asarray(values.to_numpy())
    numbers = _numbers(table, column)
    blank = np.isnan(numbers)
    if (wrong := ~blank & ((numbers < 0) | (numbers != np.floor(numbers)))).any():
        cause = f"a click is 0 or 1. If this is not one, see {table.reading.option('columns')}."
        raise table.fault("invalid_number", column, int(wrong.argmax()), cause)
    table.reading.warn("blank_clicks", blank.sum(), "Impressions with a blank click count as not clicked.")
    return np.asarray(numbers > 0)


def read_positions(table: Table, column: int) -> Ints:
    numbers = _numbers(table, column)
    if not (usable := (numbers >= 0) & (numbers < MOST_POSITIONS) & (numbers == np.floor(numbers))).all():
        cause = "a position is a whole number from 0. Leave other rows out with options.where."
        raise table.fault("invalid_number", column, int(usable.argmin()), cause)
    return numbers.astype(np.int32)


def _numbers(table: Table, column: int) -> NDArray[np.floating]:
    values = decoded(table.data[column])
    if pa.types.is_integer(values.type) and not values.null_count:
        return np.asarray(values.to_numpy(), np.float32 if values.type.bit_width < 32 else np.float64)
    return as_numbers_or_blanks(values, table, column)
