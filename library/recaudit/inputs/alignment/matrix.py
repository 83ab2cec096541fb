"""Builds the users × items matrix of interactions, merging rows that repeat a user and an item."""

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Floats, Ints, Sparse
from recaudit.data.cells import sorted_cells
from recaudit.inputs.columns.blocks import gathered
from recaudit.inputs.columns.times import read_times
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.interactions import Interactions


def interaction_matrix(
    rows: Interactions, users: pa.Array, items: pa.Array, explicit: bool, reading: Reading
) -> Sparse:
    """Explicit ratings merge to the latest, else to their mean. Implicit ones add up.

    A partition's values stay as narrow as they were packed, unless some merge.
    """
    keyed = *rows.users.keyed(users), *rows.items.keyed(items)
    columns, order = np.empty(len(rows.values), np.int32), np.empty(len(rows.values), np.uint32)
    starts, repeated = sorted_cells(*keyed, len(users), len(items), columns, order)
    del keyed
    values = gathered(rows.values, order)
    if repeated or not reading.is_batched:
        values = values.astype(np.float64, copy=False)
    if repeated:
        is_repeat = np.concatenate([[False], columns[1:] == columns[:-1], [False]])
        is_repeat[starts] = False
        repeats = np.flatnonzero(is_repeat)
        involved = np.flatnonzero(is_repeat[:-1] | is_repeat[1:])
        is_first = ~is_repeat[involved]
        group = np.cumsum(is_first) - 1
        if explicit:
            values[involved[is_first]] = _latest(
                rows, order[involved].astype(np.int64), group, values[involved], reading
            )
            how = "the latest rating, else the mean" if rows.clocks else "their mean"
        else:
            values[involved[is_first]] = _sums(group, values[involved])
            how = "one interaction"
        message = f"Rows of {reading.role} that repeat a user and an item were merged into {how}."
        reading.drop(f"duplicate_{reading.role}", repeated, message)
    rows.clocks.clear()
    del order
    if not reading.is_batched:
        pa.default_memory_pool().release_unused()
    if repeated:
        values, columns = np.delete(values, repeats), np.delete(columns, repeats)
        starts -= np.searchsorted(repeats, starts)
    index_type = np.int32 if len(columns) < 2**31 else np.int64
    return Sparse((values, columns, starts.astype(index_type)), (len(users), len(items)))


def _sums(group: Ints, values: Floats) -> Floats:
    """Added in ascending order, so that the order of the rows cannot change the rounding."""
    if (values == np.rint(values)).all():
        return np.asarray(np.bincount(group, values), np.float64)
    order = np.lexsort((values, group))
    return np.asarray(np.bincount(group[order], values[order]), np.float64)


def _latest(rows: Interactions, numbers: Ints, group: Ints, values: Floats, reading: Reading) -> Floats:
    """For each group, the mean of the ratings with its latest time. A blank time is the earliest."""
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    # Equal ratings need no time, so an odd timestamp stops an audit only where it matters.
    differs = (np.minimum.reduceat(values, starts) != np.maximum.reduceat(values, starts))[group]
    times = np.full((2, len(numbers)), np.nan)
    by_row = np.flatnonzero(differs)[np.argsort(numbers[differs])]
    for table, column, first in rows.clocks:
        low, high = np.searchsorted(numbers[by_row], [first, first + table.rows])
        if high > low:
            readings = read_times(table, column, numbers[by_row[low:high]] - first)
            times[:, by_row[low:high]] = readings[0], readings[-1]
    times[np.isnan(times)] = -np.inf
    latest, otherwise = times == np.maximum.reduceat(times, starts, axis=1)[:, group]
    if (latest != otherwise).any():
        number = numbers[latest != otherwise].min()
        table, column, first = next(clock for clock in reversed(rows.clocks) if clock[2] <= number)
        row = min(number - first, table.rows - 1)
        raise table.fault(
            "ambiguous_time",
            column,
            row,
            f"{str(table.data[column][row])[:80]!r} could start with the day or with the month, and that "
            "decides which of two ratings is the "
            "latest. Write dates as 2024-01-31, or set "
            f'{reading.option("columns")} to {{"timestamp": null}}.',
        )
    means = _sums(group[latest], values[latest]) / np.bincount(group[latest])
    return np.where(differs[starts], means, values[starts])
