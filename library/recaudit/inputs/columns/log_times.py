"""Reads when a log's rows happened."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.inputs.columns.log_values import is_constant, run_starts
from recaudit.inputs.columns.times import MOST_SECONDS, read_times
from recaudit.inputs.columns.values import ANY_NUMBER, as_numbers
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import as_text, decoded

ZONED = r"\dZ$|:\d\d([.,]\d+)?\s*([A-Z]{3}|Z|[+-]\d\d(:?\d\d)?)$"
TIME_OF_DAY = r"(?i)^([01]?\d|2[0-3])(?::([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?\s*(?:([ap])m)?$"
# By their number of digits. No count since 1970 that a log could hold starts like one of these.
DIGIT_FORMATS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S", 17: "%Y%m%d%H%M%S%f"}
FIRST_YEAR, LAST_YEAR = 1990, 2100
SERIAL_DAY_OF_1970, SERIAL_DAYS = 25_569, (32_874, 73_051)


def read_microseconds(table: Table, column: int, clock: int | None, rows: Ints, zone: str) -> Ints:
    """Since 1970 in UTC, for the given rows. `clock` has the time of day, if `column` has only dates."""
    if clock is None and len(rows) > 1 and is_constant(table.data[column]):
        return read_microseconds(table, column, None, rows[:1], zone).repeat(len(rows))
    counts, is_local = _as_written(table, column, rows)
    if not (known := np.abs(counts) < MOST_SECONDS * 1e6).all():
        raise table.fault("invalid_time", column, rows[known.argmin()], "the time is blank or out of range.")
    times = np.asarray(counts, np.int64)
    if clock is not None:
        times = times + _times_of_day(table, clock, rows)
    if zone == "UTC" or not np.any(is_local):
        return times
    # Of the hour that autumn has twice, the first is taken.
    local = pd.DatetimeIndex(times.view("M8[us]")).tz_localize(
        zone, np.ones(len(times), bool), "shift_forward"
    )
    return np.where(is_local, local.as_unit("us").astype(np.int64), times)


def _as_written(table: Table, column: int, rows: Ints) -> tuple[Floats | Ints, Bools | bool]:
    """Microseconds if all were in UTC, and which of them have no zone."""
    values = decoded(table.data[column].take(rows))
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        zone = getattr(values.type, "tz", None)
        return values.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64()).to_numpy(), zone is None
    if pa.types.is_integer(values.type):
        return _of_numbers(values.to_numpy().astype(np.float64), _are_serial_days(table, column))
    # A day, or a busy second, is parsed once.
    firsts = run_starts([values], len(rows))
    runs, text = np.diff(firsts, append=len(rows)), as_text(distinct := values.take(firsts))
    if pc.all(pc.match_substring_regex(text, ANY_NUMBER), min_count=0).as_py():
        counts, is_local = _of_numbers(
            as_numbers(distinct, table, column, rows[firsts]), _are_serial_days(table, column)
        )
        return np.repeat(counts, runs), is_local
    seconds, *others = read_times(table, column, rows[firsts])
    if any(not np.array_equal(seconds, other, equal_nan=True) for other in others):
        cause = "its days cannot be told from its months. Write times as 2024-01-31T09:30."
        raise table.fault("invalid_time", column, rows[0], cause)
    is_zoned = np.asarray(pc.match_substring_regex(text, ZONED).fill_null(False), bool)
    return np.repeat(np.round(seconds * 1e6), runs), np.repeat(~is_zoned, runs)


def _are_serial_days(table: Table, column: int) -> bool:
    """Whether a spreadsheet wrote them. The first rows decide, so that all batches agree."""
    first = pd.to_numeric(as_text(table.peek(column)).to_pandas(), errors="coerce").dropna()
    is_dated = (first % 1).any() or "date" in table.short_name(column)
    return bool(len(first) and is_dated and first.between(*SERIAL_DAYS).all())


def _of_numbers(numbers: Floats, are_serial_days: bool) -> tuple[Floats, bool]:
    """Digits such as 20260301100000, or counts of seconds or finer units, which each row's size tells."""
    if are_serial_days:
        return np.round((numbers - SERIAL_DAY_OF_1970) * 86_400) * 1e6, True
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    for digits, form in DIGIT_FORMATS.items():
        if FIRST_YEAR * 10 ** (digits - 4) <= low and high < LAST_YEAR * 10 ** (digits - 4):
            codes, distinct = pd.factorize(np.nan_to_num(numbers).astype(np.int64))
            times = pd.to_datetime(distinct.astype(str), format=form, errors="coerce")
            if digits > 10 or not times.hasnans:
                return np.where(times.isna(), np.nan, times.as_unit("us").astype(np.int64))[codes], True
    counts = numbers * 1e6
    for finer in (1, 1e3, 1e6):
        if max(-low, high) > MOST_SECONDS * finer:
            np.divide(counts, 1000, out=counts, where=np.abs(counts) > MOST_SECONDS * 1e6)
    return np.round(counts), False


def _times_of_day(table: Table, column: int, rows: Ints) -> Ints:
    coded = as_text(table.data[column].take(rows)).fill_null("").dictionary_encode()
    parts, codes = coded.dictionary.to_pandas().str.extract(TIME_OF_DAY), coded.indices.to_numpy()
    if (is_odd := parts[0].isna().to_numpy()[codes]).any():
        cause = f"write a time of day as 09:30:00, or name the column in {table.reading.option('ignore')}."
        raise table.fault("invalid_time", column, rows[is_odd.argmax()], cause)
    hours, minutes, seconds = (parts[n].fillna("0").astype(float).to_numpy() for n in range(3))
    hours = np.where(parts[3].isna(), hours, hours % 12 + 12 * parts[3].isin(["p", "P"]))
    return np.asarray(np.round(((hours * 60 + minutes) * 60 + seconds) * 1e6).astype(np.int64)[codes])
