"""Ids are text. The integer 7, the text "7" and the float 7.0 are one id; "007" is another."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Ints
from recaudit.core.limits import Limits, check_limit
from recaudit.inputs.columns.blocks import computed, gathered
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import (
    ERROR_CELL,
    NO_TEXT,
    TEXT,
    as_text,
    decoded,
    is_text,
    without_zero_fraction,
)

# R writes 100000 as 1e+05 and NumPy as 1.000e+05. The sign tells these from hexadecimal ids.
EXPONENT_FORM = r"^-?\d(\.\d+)?[eE]\+\d\d$"
# From this many digits on, spreadsheets round a number as they save it: 9.78044E+12.
ROUNDED_DIGITS = 12
PRINTED_OBJECT = r"^[\[(]?[\w.]+\(\w+=|^<.* at 0x[0-9a-f]+>$"
SPECIAL_TOKEN = r"(?i)^(\[|<|__)(pad(ding)?|unk(nown)?|oov|mask|cls|sep|bos|eos|sos|/?s)(\]|>|__)$"
SPECIAL_MESSAGE = "Special tokens such as [PAD] in {role} are no users or items, and were left out."
LOST_DIGITS = (
    "has lost digits by being stored as a floating-point number. Export the ids as text or integers."
)


@dataclass(frozen=True)
class Ids:
    """A column of ids, as positions among the distinct `names`. A blank is −1."""

    codes: Ints
    names: pa.Array

    def __len__(self) -> int:
        return len(self.codes)

    def numbers(self, everyone: pa.Array) -> Ints:
        """Each row's position in `everyone`, or −1."""
        return np.append(positions(self.names, everyone), np.int32(-1))[self.codes]

    def values(self) -> pa.Array:
        return self.names.take(pa.array(self.codes, mask=self.codes < 0))

    def take(self, rows: Ints) -> "Ids":
        codes = self.codes[rows]
        used = np.zeros(len(self.names) + 1, bool)
        used[codes] = True
        renumbered = np.append(np.cumsum(used[:-1], dtype=np.int32) - 1, np.int32(-1))
        return Ids(renumbered[codes], self.names.filter(used[:-1]))


def positions(names: pa.Array, everyone: pa.Array) -> Ints:
    return np.asarray(pc.index_in(names, everyone).fill_null(-1), np.int32)


def union(groups: Iterable[pa.Array]) -> pa.Array:
    return pa.chunked_array(list(groups), TEXT).unique()


def joined(parts: list[Ids]) -> Ids:
    if len(parts) == 1:
        return parts[0]
    # One look-up serves all the parts, of which there may be thousands.
    merged = pa.concat_arrays([part.names for part in parts]).dictionary_encode()
    tables = np.split(np.asarray(merged.indices), np.cumsum([len(part.names) for part in parts]))
    codes = [np.append(table, np.int32(-1))[part.codes] for table, part in zip(tables, parts, strict=False)]
    return Ids(np.concatenate(codes), merged.dictionary)


def row_numbers(start: int, stop: int) -> pa.Array:
    return pa.array(np.arange(start, stop)).cast(TEXT)


def as_index(names: pa.Array) -> pd.Index:
    return pd.Index(names.to_pandas(), dtype=str)


def read_ids(table: Table, column: int) -> Ids:
    """A column in which every row has an id. The table lets go of it."""
    ids = encode_ids(table.data.pop(column), table, column)
    if len(ids) and ids.codes.min() < 0:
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
    if (small := _small_integers(values)) is not None:
        seen = np.zeros(int(small.max()) + 1, bool)
        seen[small] = True
        return Ids(
            gathered(np.cumsum(seen, dtype=np.int32) - 1, small), pa.array(np.flatnonzero(seen)).cast(TEXT)
        )
    encoded = values.dictionary_encode()
    codes = np.concatenate([np.asarray(chunk.indices.fill_null(-1)) for chunk in encoded.chunks])
    raw = encoded.chunks[-1].dictionary
    if pa.types.is_integer(raw.type):
        return Ids(codes, raw.cast(TEXT))
    text = as_text(raw) if table.reading.only_ids else _checked(raw, codes, table, column, rows)
    names, lost = _whole_numbers(text)
    if pa.types.is_floating(raw.type):
        floats = raw.to_numpy(zero_copy_only=False)
        lost = np.flatnonzero(np.abs(floats) >= 2.0 ** (np.finfo(floats.dtype).nmant + 1))
    if len(lost):
        row = int(np.argmax(codes == lost[0]))
        raise table.fault(
            "invalid_id", column, row if rows is None else rows[row], f"{text[lost[0]]} {LOST_DIGITS}"
        )
    if is_text(raw) and names.equals(raw.cast(TEXT)):
        return Ids(codes, names)
    merged = names.dictionary_encode()
    table.reading.warn(
        "merged_ids",
        pc.count_distinct(text).as_py() - len(merged.dictionary),
        f"Ids in {table.reading.role} that are one number written in two ways, as 7 and 7.0, were merged.",
    )
    return Ids(np.append(np.asarray(merged.indices.fill_null(-1)), np.int32(-1))[codes], merged.dictionary)


def _checked(raw: pa.Array, codes: Ints, table: Table, column: int, rows: Ints | None) -> pa.Array:
    """The distinct values as text, once none is too long or a printed object. An error cell is a blank."""

    def row_of(entry: int) -> int:
        row = int(np.argmax(codes == entry))
        return row if rows is None else int(rows[row])

    check_length("max_id_length", raw, table, column, row_of)
    text = as_text(raw)
    odd = pc.match_substring_regex(text, f"{ERROR_CELL}|{PRINTED_OBJECT}")
    if not pc.any(odd).as_py():
        return text
    if (entry := pc.index(pc.match_substring_regex(text, PRINTED_OBJECT), True).as_py()) >= 0:
        cause = f"{str(text[entry])[:80]!r} is a printed object, not an id. Export the id itself."
        raise table.fault("invalid_id", column, row_of(entry), cause)
    message = f"Error cells such as #N/A in {table.reading.role} were read as blank."
    table.reading.warn("error_cells", np.isin(codes, np.flatnonzero(odd.fill_null(False))).sum(), message)
    return pc.if_else(odd, NO_TEXT, text)


def check_length(
    limit: str, values: pa.Array, table: Table, column: int, row_of: Callable[[int], int]
) -> None:
    """Arrays of text make room for the longest value in every row."""
    lengths = pc.utf8_length(values) if is_text(values) else pa.array([0])
    if (longest := pc.max(lengths).as_py() or 0) > getattr(Limits(), limit):
        place = table.where(row_of(pc.index(lengths, longest).as_py()))
        check_limit(
            limit,
            longest,
            f"The length of the value in {table.name}, {place}, column {table.names[column]!r}",
        )


def special_tokens(names: pa.Array) -> Bools:
    """Which ids are a vocabulary's own entries, such as [PAD], and so no user or item."""
    return np.asarray(pc.match_substring_regex(names, SPECIAL_TOKEN).fill_null(False), bool)


def _small_integers(values: pa.ChunkedArray) -> Ints | None:
    """The ids as integers, if that loses nothing and they can index a table, which beats hashing."""
    if values.null_count or not (is_text(values) or pa.types.is_integer(values.type)):
        return None
    try:
        numbers: Ints = computed(len(values), np.int32, lambda rows: _as_integers(values[rows]))
    except pa.ArrowInvalid:
        return None
    return numbers if numbers.min() >= 0 and numbers.max() < 4 * len(numbers) + 2**16 else None


def _as_integers(values: pa.ChunkedArray) -> Ints:
    """Text must be "0" or start with 1 to 9, unlike 007, +7 and 0x7, which all parse as 7."""
    if is_text(values) and pc.any(pc.not_equal(values.filter(pc.less(values, "1")), "0")).as_py():
        raise pa.ArrowInvalid
    return np.asarray(values.cast(pa.int32()).to_numpy())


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
