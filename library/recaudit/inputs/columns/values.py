"""Reads a column as numbers, the same from every format."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Floats, Ints
from recaudit.inputs.columns.blocks import computed
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import (
    MISSING_NUMBER,
    NO_TEXT,
    TEXT,
    as_labels,
    as_text,
    decoded,
    is_text,
    without_zero_fraction,
)

__all__ = [
    "ANY_NUMBER",
    "LARGEST_VALUE",
    "TEXT",
    "as_numbers",
    "as_numbers_or_blanks",
    "as_text",
    "decoded",
    "is_text",
    "number_labels",
    "read_numbers",
    "without_zero_fraction",
]

# Products of larger values overflow the float32 pass of the ranking.
LARGEST_VALUE = 1e15


def _number_pattern(mark: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    return rf"(?i)^[-+]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|nan|inf|infinity)$"


NUMBER_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
ANY_NUMBER = "|".join(NUMBER_PATTERNS.values())


def read_numbers(table: Table, column: int) -> Floats:
    """A column in which every row has a finite number. The table lets go of it. It may be read-only."""
    values = table.data.pop(column)
    is_ready = values.type == pa.float64() and values.num_chunks == 1
    numbers: Floats = values.to_numpy() if is_ready else as_numbers(values, table, column)
    del values
    if not -LARGEST_VALUE <= numbers.min(initial=0) <= numbers.max(initial=0) <= LARGEST_VALUE:
        cause = f"the number is blank, NaN or beyond {LARGEST_VALUE:.0e}. Mend it, or remove the row."
        raise table.fault("invalid_number", column, int(np.argmin(np.abs(numbers) <= LARGEST_VALUE)), cause)
    return numbers


def as_numbers(values: pa.ChunkedArray, table: Table, column: int, rows: Ints | None = None) -> Floats:
    """Float64 with NaN for blanks. `rows` are the table's rows for the values, if not one from each."""
    values = pa.chunked_array([as_text(values)]) if pa.types.is_decimal(values.type) else decoded(values)
    may_group_by_points = table.reading.options.decimal == "," or table.facts.get("separator") == ";"
    if not (is_text(values) and may_group_by_points):
        try:
            return _cast(values)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            pass
    encoded = pa.chunked_array([as_text(values)]) if not is_text(values) else values
    encoded = encoded.cast(TEXT).combine_chunks().dictionary_encode()
    text = pc.replace_substring(pc.utf8_normalize(as_text(encoded.dictionary), "NFKC"), "−", "-")
    codes = np.asarray(encoded.indices.fill_null(-1))

    def refuse(code: str, entry: int, cause: str) -> Exception:
        row = int(np.argmax(codes == entry))
        return table.fault(
            code, column, row if rows is None else rows[row], f"{str(text[entry])[:80]!r} {cause}"
        )

    truths = pc.index_in(pc.ascii_lower(text), pa.array(["false", "true"], TEXT))
    text = pc.coalesce(truths.cast(TEXT), text)
    told = table.reading.options.decimal
    fits = {
        mark: pc.match_substring_regex(text, NUMBER_PATTERNS[mark])
        .fill_null(True)
        .to_numpy(zero_copy_only=False)
        for mark in ([told] if told else NUMBER_PATTERNS)
    }
    readings = {mark: _parse(text, mark) for mark, fit in fits.items() if fit.all()}
    if not readings:
        raise refuse(
            "invalid_number", int(max(fits.values(), key=np.sum).argmin()), "is not a number like the others."
        )
    first, last = next(iter(readings.values())), next(reversed(readings.values()))
    differing = np.flatnonzero((first != last) & ~np.isnan(first))
    # Semicolons are there to free the comma for decimals.
    if len(differing) and not (may_group_by_points and "," in str(text[differing[0]])):
        cause = f"could hold a decimal mark or a thousands mark. Set {table.reading.option('decimal')}."
        raise refuse("ambiguous_number", int(differing[0]), cause)
    return np.asarray(np.append(last, np.nan)[codes])


def as_numbers_or_blanks(values: pa.ChunkedArray, table: Table, column: int) -> Floats:
    """For a column in which a number may be missing, so that NA and NULL are blanks."""
    if is_text(values := decoded(values)):
        text = as_text(values)
        values = pa.chunked_array([pc.if_else(pc.match_substring_regex(text, MISSING_NUMBER), NO_TEXT, text)])
    return as_numbers(values, table, column)


def number_labels(numbers: Floats) -> pa.Array:
    return as_labels(pa.array(numbers, from_pandas=True))


def _parse(text: pa.Array, mark: str) -> Floats:
    digits = pc.replace_substring_regex(text, "[, ']" if mark == "." else "[. ']", "")
    return _cast(pa.chunked_array([pc.replace_substring(digits, ",", ".")]))


def _cast(values: pa.ChunkedArray) -> Floats:
    return computed(
        len(values), np.float64, lambda rows: values[rows].cast(pa.float64(), safe=False).to_numpy()
    )
