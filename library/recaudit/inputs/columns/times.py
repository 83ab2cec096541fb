"""Reads timestamps, which only decide the latest of a user's ratings of one item."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from recaudit.core.arrays import Floats, Ints
from recaudit.inputs.columns.values import ANY_NUMBER, as_numbers
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import as_text

# As seconds this is the year 5138, so a larger count is of milliseconds or finer.
MOST_SECONDS = 1e11


def read_times(table: Table, column: int, rows: Ints) -> list[Floats]:
    """Seconds for the given rows, NaN if blank. Dates such as 01/02/2024 give two readings."""
    values = table.data[column]
    # A chunk at a time, as taking from them all would first copy the column.
    ends = np.cumsum([len(chunk) for chunk in values.chunks])
    pieces = zip(values.chunks, np.split(rows, np.searchsorted(rows, ends[:-1])), ends, strict=True)
    wanted = pa.chunked_array(
        [chunk.take(some - (end - len(chunk))) for chunk, some, end in pieces], values.type
    )
    text = as_text(wanted)
    if not pc.all(pc.match_substring_regex(text, ANY_NUMBER), min_count=0).as_py():
        return _dates(table, column, rows, text.to_pandas().str.removesuffix(" UTC"))
    numbers = as_numbers(wanted, table, column, rows)
    while np.nanmax(np.abs(numbers), initial=0, where=np.isfinite(numbers)) > MOST_SECONDS:
        numbers = numbers / 1000
    return [numbers]


def _dates(table: Table, column: int, rows: Ints, text: pd.Series) -> list[Floats]:
    dates = _parse(text, "ISO8601")
    if dates.count() == text.count():
        return [_seconds(dates)]
    # Any row of the file may be the one that tells days from months.
    everything = as_text(table.data[column].unique()).to_pandas().dropna().str.removesuffix(" UTC")
    with warnings.catch_warnings(action="ignore"):
        guesses = {
            guess_datetime_format(value, first) for value in text.dropna()[:20] for first in (False, True)
        }
    formats = [
        form
        for form in sorted(filter(None, guesses))
        if not form.startswith("%Y") or form.find("%m") < form.find("%d")
    ]
    if fitting := [form for form in formats if _parse(everything, form).notna().all()]:
        return [_seconds(_parse(text, form)) for form in fitting]
    row = int(np.argmax(dates.isna() & text.notna()))
    stake, instead = ", and it decides between two ratings of one item", "take the mean"
    if table.reading.spec.kind == "log":
        stake, instead = "", "go without"
    raise table.fault(
        "invalid_time",
        column,
        rows[row],
        f"{text[row][:80]!r} is not a time in a form that fits the whole column{stake}. "
        f"Write times as 2024-01-31T09:30, or set {table.reading.option('columns')} to "
        f'{{"timestamp": null}} to {instead}.',
    )


def _parse(text: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(text, format=form, utc=True, errors="coerce")


def _seconds(dates: pd.Series) -> Floats:
    return np.asarray((dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), np.float64)
