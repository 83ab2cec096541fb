"""Ids are text. The integer 7, the text "7" and the float 7.0 are one id; "007" is another."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial, reduce
from operator import or_

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Ints
from recaudit.core.limits import check_limit, limits
from recaudit.data.cells import LARGEST_INDEXED, marked, numbered
from recaudit.inputs.columns.blocks import computed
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

PLACES_AN_ID, PLACES_A_ROW = 32, 16
"""With more, clearing a table takes longer than hashing."""
FEW_ROWS = 2**16
"""Up to this many, hashing is quicker than loading a kernel."""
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


@dataclass(init=False, eq=False, repr=False)
class Ids:
    """A column of ids, as positions among the distinct ones. A blank is −1."""

    _numbering: tuple[Ints, pa.Array]

    def __init__(self, codes: Ints, distinct: pa.Array) -> None:
        self._numbering = codes, distinct

    @property
    def codes(self) -> Ints:
        return self._numbering[0]

    @property
    def distinct(self) -> pa.Array:
        """Text, or the integers that stand for it. `positions` and `union` take either."""
        return self._numbering[1]

    @cached_property
    def names(self) -> pa.Array:
        return self.distinct.cast(TEXT)

    def __len__(self) -> int:
        return len(self.codes)

    def has_special_tokens(self) -> bool:
        return bool(special_tokens(self.distinct).any())

    def numbers(self, everyone: pa.Array) -> Ints:
        """Each row's position in `everyone`, or −1."""
        keys, table = self.keyed(everyone)
        return table.take(keys)

    def keyed(self, everyone: pa.Array) -> tuple[Ints, Ints]:
        """A key for each row, and the table in which `numbers` looks it up."""
        return np.ascontiguousarray(self.codes), np.append(positions(self.distinct, everyone), np.int32(-1))

    def used(self) -> pa.Array:
        """As `distinct`, but in any order."""
        return self.distinct

    def values(self) -> pa.Array:
        return self.names.take(pa.array(self.codes, mask=self.codes < 0))

    def narrow_values(self) -> pa.Array:
        """As `values`, but integers if that loses nothing."""
        return narrowed(self.distinct).take(pa.array(self.codes, mask=self.codes < 0))

    def take(self, rows: Ints) -> "Ids":
        codes = self.codes[rows]
        used = np.zeros(len(self.distinct) + 1, bool)
        used[codes] = True
        renumbered = np.append(np.cumsum(used[:-1], dtype=np.int32) - 1, np.int32(-1))
        return Ids(renumbered[codes], self.distinct.filter(used[:-1]))


class IntegerIds(Ids):
    """None is blank or negative. Rows that only pass through to scratch are never numbered or made text."""

    _integers: Ints | None = None

    def __init__(self, integers: Ints) -> None:
        self._integers = integers

    @cached_property
    def _numbering(self) -> tuple[Ints, pa.Array]:  # type: ignore[override]
        integers, self._integers = self._integers, None
        assert integers is not None
        most = min(LARGEST_INDEXED, PLACES_A_ROW * len(integers))
        if len(integers) > FEW_ROWS and (largest := int(integers.max())) < most:
            codes = np.empty(len(integers), np.int32)
            return codes, pa.array(numbered(integers, np.zeros(largest + 1, np.int32), codes))
        encoded = pa.array(integers).dictionary_encode()
        return np.array(encoded.indices), encoded.dictionary.cast(pa.int64())

    def __len__(self) -> int:
        return len(self.codes if self._integers is None else self._integers)

    def has_special_tokens(self) -> bool:
        return False

    def keyed(self, everyone: pa.Array) -> tuple[Ints, Ints]:
        if self._integers is None or not (span := _span(self._integers)):
            return super().keyed(everyone)
        return self._integers, positions(pa.array(np.arange(span)), everyone)

    def used(self) -> pa.Array:
        if self._integers is None or not (span := _span(self._integers)):
            return self.distinct
        return pa.array(np.flatnonzero(marked(self._integers, span)))

    def narrow_values(self) -> pa.Array:
        return super().narrow_values() if self._integers is None else pa.array(self._integers)


def _span(integers: Ints) -> int | None:
    """The size of a table with a place for each, if they repeat enough to repay it."""
    if len(integers) <= FEW_ROWS or integers.dtype != np.int32:
        return None
    return span if (span := int(integers.max()) + 1) <= len(integers) else None


def narrowed(ids: pa.Array) -> pa.Array:
    """As the smallest integers that lose nothing, else as they are: 007 must stay text."""
    for kind in (pa.int32(), pa.int64()):
        with suppress(pa.ArrowInvalid):
            integers = ids.cast(kind)
            return integers if not is_text(ids) or integers.cast(ids.type).equals(ids) else ids
    return ids


def _alike(groups: Iterable[pa.Array]) -> tuple[list[pa.Array], pa.DataType]:
    """Integers if all are, which hash several times faster than text."""
    groups = list(groups)
    kind = pa.int64() if groups and all(pa.types.is_integer(ids.type) for ids in groups) else TEXT
    return [ids.cast(kind) for ids in groups], kind


def _table_size(groups: list[pa.Array]) -> int | None:
    """Of a table with a place for each of these ids, if that is quicker than hashing them."""
    if not groups or not all(
        pa.types.is_integer(ids.type) and len(ids) and not ids.null_count for ids in groups
    ):
        return None
    spans = [pc.min_max(ids).as_py() for ids in groups]
    size = max(span["max"] for span in spans) + 1
    is_dense = size <= min(LARGEST_INDEXED, PLACES_AN_ID * sum(map(len, groups)))
    return size if is_dense and min(span["min"] for span in spans) >= 0 else None


def positions(ids: pa.Array, everyone: pa.Array) -> Ints:
    if size := _table_size([ids, everyone]):
        table = np.full(size, -1, np.int32)
        table[everyone.to_numpy()[::-1]] = np.arange(len(everyone), dtype=np.int32)[::-1]
        return np.asarray(table.take(ids.to_numpy()))
    return np.asarray(pc.index_in(*_alike([ids, everyone])[0]).fill_null(-1), np.int32)


def union(groups: Iterable[pa.Array]) -> pa.Array:
    filled = [ids for ids in groups if len(ids)]
    if size := _table_size(filled):
        table = np.zeros(size, bool)
        for ids in filled:
            table[ids.to_numpy()] = True
        return pa.array(np.flatnonzero(table))
    return pa.chunked_array(*_alike(filled)).unique()


def joined(parts: list[Ids]) -> Ids:
    if len(parts) == 1:
        return parts[0]
    # One look-up serves all the parts, of which there may be thousands.
    merged = pa.concat_arrays(_alike(part.distinct for part in parts)[0]).dictionary_encode()
    tables = np.split(np.asarray(merged.indices), np.cumsum([len(part.distinct) for part in parts]))
    codes = [np.append(table, np.int32(-1))[part.codes] for table, part in zip(tables, parts, strict=False)]
    return Ids(np.concatenate(codes), merged.dictionary)


def row_numbers(start: int, stop: int) -> pa.Array:
    return pa.array(np.arange(start, stop)).cast(TEXT)


def as_index(names: pa.Array) -> pd.Index:
    return pd.Index(names.to_pandas(), dtype=str)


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


def special_tokens(names: pa.Array) -> Bools:
    """Which ids are a vocabulary's own entries, such as [PAD], and so no user or item."""
    if pa.types.is_integer(names.type):
        return np.zeros(len(names), bool)
    return np.asarray(pc.match_substring_regex(names, SPECIAL_TOKEN).fill_null(False), bool)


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
