"""Reads a column of ids, and refuses values that cannot be ids."""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial, reduce
from operator import or_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Ints
from recaudit.core.limits import check_limit, limits
from recaudit.inputs.columns.blocks import computed
from recaudit.inputs.columns.ids import EXPONENT_FORM, Ids, IntegerIds
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import (
    ERROR_CELL,
    NO_TEXT,
    NULL_WORD,
    TEXT,
    as_text,
    decoded,
    is_text,
    without_zero_fraction,
)

# From this many digits on, spreadsheets round a number as they save it: 9.78044E+12.
ROUNDED_DIGITS = 12
PRINTED_OBJECT = r"^[\[(]?[\w.]+\(\w+=|^<.* at 0x[0-9a-f]+>$"
LOST_DIGITS = (
    "has lost digits by being stored as a floating-point number. Export the ids as text or integers."
)


def read_ids(table: Table, column: int) -> Ids:
    """A column in which every row has an id. The table lets go of it."""
    ids = encode_ids(table.data.pop(column), table, column)
    if not isinstance(ids, IntegerIds) and len(ids) and ids.codes.min() < 0:
        raise table.fault(
            "missing_id", column, int(ids.codes.argmin()), "the id is blank, or an error such as #N/A."
        )
    return ids


def encode_ids(values: pa.ChunkedArray, table: Table, column: int, rows: Ints | None = None) -> Ids:
    """`rows` are the table's rows from which the values came, if not one from each."""
    values = decoded(values)
    if not len(values) or pa.types.is_null(values.type):
        return Ids(np.full(len(values), -1, np.int32), pa.array([], TEXT))
    if pa.types.is_nested(values.type):
        raise table.fault("invalid_id", column, 0, "it holds a list or an object, not an id.")
    if not (is_text(values) or pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        values = pa.chunked_array([as_text(values)])
    if (integers := as_integers(values)) is not None:
        return IntegerIds(integers)
    encoded = values.dictionary_encode()
    codes = np.concatenate([np.asarray(chunk.indices.fill_null(-1)) for chunk in encoded.chunks])
    raw = encoded.chunks[-1].dictionary
    if pa.types.is_integer(raw.type):
        return Ids(codes, raw.cast(TEXT))

    def row_of(entry: int) -> int:
        row = int(np.argmax(codes == entry))
        return row if rows is None else int(rows[row])

    text = as_text(raw) if table.reading.only_ids else _checked(raw, codes, table, column, row_of)
    names, lost = _whole_numbers(text)
    if pa.types.is_floating(raw.type):
        floats = raw.to_numpy(zero_copy_only=False)
        lost = np.flatnonzero(np.abs(floats) >= 2.0 ** (np.finfo(floats.dtype).nmant + 1))
    if len(lost):
        cause = "is no id." if "inf" in str(text[lost[0]]) else LOST_DIGITS
        raise table.fault("invalid_id", column, row_of(lost[0]), f"{text[lost[0]]} {cause}")
    if is_text(raw) and names.equals(raw.cast(TEXT)):
        return Ids(codes, names)
    merged = names.dictionary_encode()
    table.reading.warn(
        "merged_ids",
        pc.count_distinct(text).as_py() - len(merged.dictionary),
        f"Ids in {table.reading.role} that are one number written in two ways, as 7 and 7.0, were merged.",
    )
    return Ids(np.append(np.asarray(merged.indices.fill_null(-1)), np.int32(-1))[codes], merged.dictionary)


def _checked(raw: pa.Array, codes: Ints, table: Table, column: int, row_of: Callable[[int], int]) -> pa.Array:
    """The distinct values as text, once none is too long or a printed object. An error cell is a blank."""
    check_length("max_id_length", raw, table, column, row_of)
    text = as_text(raw)
    if nothing := table.null_values(column):
        text = pc.if_else(pc.is_in(text, nothing), NO_TEXT, text)
    if not pc.any(pc.match_substring_regex(text, f"{ERROR_CELL}|{PRINTED_OBJECT}|{NULL_WORD}")).as_py():
        return text
    refuse_null_words(text, table, column, row_of)
    odd = pc.match_substring_regex(text, ERROR_CELL)
    if (entry := pc.index(pc.match_substring_regex(text, PRINTED_OBJECT), True).as_py()) >= 0:
        cause = f"{str(text[entry])[:80]!r} is a printed object, not an id. Export the id itself."
        raise table.fault("invalid_id", column, row_of(entry), cause)
    message = f"Error cells such as #N/A in {table.reading.role} were read as blank."
    table.reading.warn("error_cells", np.isin(codes, np.flatnonzero(odd.fill_null(False))).sum(), message)
    return pc.if_else(odd, NO_TEXT, text)


def refuse_null_words(ids: pa.Array, table: Table, column: int, row_of: Callable[[int], int]) -> None:
    """Taken for an id, such a word would make one user of all who have none."""
    if (
        table.reading.spec.kind not in ("interactions", "lists", "log")
        or table.null_values(column) is not None
    ):
        return
    if (entry := pc.index(pc.match_substring_regex(ids, NULL_WORD), True).as_py()) >= 0:
        advice = table.reading.null_advice(table.names[column], word := ids[entry].as_py())
        raise table.fault("ambiguous_null", column, row_of(entry), f"{word!r} may be no id. {advice}")


def check_length(
    limit: str, values: pa.Array, table: Table, column: int, row_of: Callable[[int], int]
) -> None:
    """Arrays of text make room for the longest value in every row."""
    lengths = pc.utf8_length(values) if is_text(values) else pa.array([0])
    if (longest := pc.max(lengths).as_py() or 0) > getattr(limits(), limit):
        place = table.where(row_of(pc.index(lengths, longest).as_py()))
        check_limit(
            limit,
            longest,
            f"The length of the value in {table.name}, {place}, column {table.names[column]!r}",
        )


def as_integers(values: pa.ChunkedArray) -> Ints | None:
    """For `IntegerIds`, if that loses nothing."""
    if values.null_count or not len(values) or not (is_text(values) or pa.types.is_integer(values.type)):
        return None
    if not is_text(values):
        chunks = [chunk.to_numpy() for chunk in values.chunks]
        bits = reduce(or_, (int(np.bitwise_or.reduce(chunk)) for chunk in chunks))
        kind = np.int32 if bits < 2**31 else np.int64
        return np.concatenate(chunks, dtype=kind, casting="unsafe") if 0 <= bits < 2**63 else None
    for kind in (np.int32, np.int64):
        with suppress(pa.ArrowInvalid):
            integers: Ints = computed(
                len(values), kind, partial(_parse_rows, values, pa.from_numpy_dtype(kind))
            )
            return integers if integers.min() >= 0 else None
    return None


def _parse_rows(values: pa.ChunkedArray, kind: pa.DataType, rows: slice) -> Ints:
    """Text must be "0" or start with 1 to 9, unlike 007, +7 and 0x7, which all parse as 7."""
    some = values[rows]
    if pc.any(pc.not_equal(some.filter(pc.less(some, "1")), "0")).as_py():
        raise pa.ArrowInvalid
    return np.asarray(some.cast(kind).to_numpy())


def _whole_numbers(text: pa.Array) -> tuple[pa.Array, Ints]:
    """Writes whole numbers plainly. Also gives the positions of those that have been rounded."""
    names = without_zero_fraction(text)
    scientific = pc.match_substring_regex(names, EXPONENT_FORM).fill_null(False)
    where = np.flatnonzero(scientific.to_numpy(zero_copy_only=False))
    if not len(where):
        return names, where
    numbers = [Decimal(name) for name in names.filter(scientific).to_pylist()]
    rounded = [
        number.adjusted() + 1 >= ROUNDED_DIGITS
        and (number.adjusted() >= len(number.as_tuple().digits) or number >= 2**53)
        for number in numbers
    ]
    plain = [str(int(number)) if number == int(number) else str(number) for number in numbers]
    return pc.replace_with_mask(names, scientific, pa.array(plain, TEXT)), where[rounded]
