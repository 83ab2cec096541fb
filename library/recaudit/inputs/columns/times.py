"""Reads dates and times, however they are spelled."""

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
SPELLED_DATE = (
    r"^(\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{4}|\d{4}[/.]\d\d?[/.]\d\d?"
    r"|[A-Za-z]{3,9} \d\d?, \d{4})\b"
)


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
    if fitting := _fitting_formats(text.dropna(), everything):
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


def _fitting_formats(examples: pd.Series, everything: pd.Series) -> list[str]:
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(value, first) for value in examples[:20] for first in (False, True)}
    return [
        form
        for form in sorted(filter(None, guesses))
        if (not form.startswith("%Y") or form.find("%m") < form.find("%d"))
        and _parse(everything, form).notna().all()
    ]


def with_iso_dates(labels: pa.Array, table: Table, column: int) -> pa.Array:
    """Writes a column of dates as 2024-01-31, in which form they can be put in order."""
    if not pc.any(pc.match_substring_regex(labels.drop_null()[:20], SPELLED_DATE)).as_py():
        return labels
    coded = labels.dictionary_encode()
    text = coded.dictionary.to_pandas()
    dates = text[text.str.match(SPELLED_DATE)]
    readings = [_parse(dates, form).dt.strftime("%Y-%m-%d") for form in _fitting_formats(dates, dates)]
    if not readings or not all(readings[0].equals(other) for other in readings):
        message = (
            f"The dates in {table.names[column]!r} of {table.reading.role} are in no one clear form, so they "
            "were taken as labels and not put in order. Write them as 2024-01-31."
        )
        table.reading.warn("unclear_dates", len(dates), message)
        return labels
    return pa.array(readings[0].combine_first(text), labels.type).take(coded.indices)


def _parse(text: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(text, format=form, utc=True, errors="coerce")


def _seconds(dates: pd.Series) -> Floats:
    return np.asarray((dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), np.float64)
