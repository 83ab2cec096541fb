"""Ids are text. The integer 7, the text "7" and the float 7.0 are one id; "007" is another."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Ints
from recaudit.data.cells import LARGEST_INDEXED, marked, numbered
from recaudit.inputs.formats.text import (
    TEXT,
    is_text,
)

PLACES_AN_ID, PLACES_A_ROW = 32, 16
"""With more, clearing a table takes longer than hashing."""
FEW_ROWS = 2**16
"""Up to this many, hashing is quicker than loading a kernel."""
# R writes 100000 as 1e+05 and NumPy as 1.000e+05. The sign tells these from hexadecimal ids.
EXPONENT_FORM = r"^-?\d(\.\d+)?[eE]\+\d\d$"
SPECIAL_TOKEN = r"(?i)^(\[|<|__)(pad(ding)?|unk(nown)?|oov|mask|cls|sep|bos|eos|sos|/?s)(\]|>|__)$"
SPECIAL_MESSAGE = "Special tokens such as [PAD] in {role} are no users or items, and were left out."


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
        return table[keys]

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


def special_tokens(names: pa.Array) -> Bools:
    """Which ids are a vocabulary's own entries, such as [PAD], and so no user or item."""
    if pa.types.is_integer(names.type):
        return np.zeros(len(names), bool)
    return np.asarray(pc.match_substring_regex(names, SPECIAL_TOKEN).fill_null(False), bool)
