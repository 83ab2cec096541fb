"""Reads a column as text or as numbers, the same from every format."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Floats, Ints
from recaudit.inputs.columns.blocks import computed
from recaudit.inputs.formats.table import Table

# Products of larger values overflow the float32 pass of the ranking.
LARGEST_VALUE = 1e15
TEXT = pa.large_string()
NO_TEXT = pa.scalar(None, TEXT)
Values: TypeAlias = pa.Array | pa.ChunkedArray


def _number_pattern(mark: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    return rf"(?i)^[-+]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|nan|inf|infinity)$"


NUMBER_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
ANY_NUMBER = "|".join(NUMBER_PATTERNS.values())


def decoded(values: Values) -> Values:
    """Undoes the encodings that only save space, which many functions do not take."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_string_view(values.type):
        return values.cast(TEXT)
    return values.cast(pa.float32()) if pa.types.is_float16(values.type) else values


def is_text(values: Values) -> bool:
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))


def as_text(values: Values) -> pa.Array:
    """Trimmed and composed, with blanks as nulls."""
    values = decoded(values)
    if pa.types.is_floating(values.type):
        whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**63))
        digits = pc.if_else(whole, values, 0).cast(pa.int64(), safe=False).cast(TEXT)
        values = pc.if_else(pc.is_nan(values), NO_TEXT, pc.if_else(whole, digits, values.cast(TEXT)))
    try:
        if isinstance(values.type, pa.BaseExtensionType):
            raise pa.ArrowNotImplementedError
        text = values.cast(TEXT)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        objects = [value.hex() if isinstance(value, bytes) else value for value in values.to_pylist()]
        text = pa.array([None if value is None else str(value) for value in objects], TEXT)
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    if not pc.all(pc.ascii_is_printable(text), min_count=0).as_py():
        # PostgreSQL cannot store a NUL, and macOS writes accents as separate characters.
        text = pc.utf8_normalize(pc.replace_substring_regex(text, "[\\x00\ufeff\u200b]", ""), "NFC")
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(text, ""), NO_TEXT, text)


def without_zero_fraction(text: pa.Array) -> pa.Array:
    """7.0 becomes 7: one blank turns a whole column of integers into floats in pandas."""
    if not pc.any(pc.ends_with(text, "0"), min_count=0).as_py():
        return text
    return pc.replace_substring_regex(text, r"^(0|-?[1-9]\d*)(\.0+|,00?)$", r"\1")


def as_labels(values: Values) -> pa.Array:
    """Text in which numbers and truth values are spelled one way, whichever format stored them."""
    text = without_zero_fraction(as_text(values))
    is_truth = pc.is_in(text, pa.array(["True", "False", "TRUE", "FALSE"], TEXT))
    return pc.if_else(is_truth, pc.ascii_lower(text), text)


def read_numbers(table: Table, column: int) -> Floats:
    """A column in which every row has a finite number. The table lets go of it."""
    numbers = as_numbers(table.data.pop(column), table, column)
    if not -LARGEST_VALUE <= numbers.min(initial=0) <= numbers.max(initial=0) <= LARGEST_VALUE:
        cause = f"the number is blank, NaN or beyond {LARGEST_VALUE:.0e}. Mend it, or remove the row."
        raise table.fault("invalid_number", column, int(np.argmin(np.abs(numbers) <= LARGEST_VALUE)), cause)
    return numbers


def as_numbers(values: pa.ChunkedArray, table: Table, column: int, rows: Ints | None = None) -> Floats:
    """Float64 with NaN for blanks. `rows` are the table's rows for the values, if not one from each."""
    values = decoded(values)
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


def _parse(text: pa.Array, mark: str) -> Floats:
    digits = pc.replace_substring_regex(text, "[, ']" if mark == "." else "[. ']", "")
    return _cast(pa.chunked_array([pc.replace_substring(digits, ",", ".")]))


def _cast(values: pa.ChunkedArray) -> Floats:
    return computed(
        len(values), np.float64, lambda rows: values[rows].cast(pa.float64(), safe=False).to_numpy()
    )
