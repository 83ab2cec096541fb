"""Finds a column that divides a user's rows into several lists, which must not be blended into one."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from recaudit.core.arrays import Floats, Ints
from recaudit.core.errors import InputError
from recaudit.inputs.columns.ids import Ids, joined
from recaudit.inputs.formats.spellings import KNOWN, plain, spellings_of
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import as_labels, decoded
from recaudit.inputs.meaning.samples import sample_of
from recaudit.inputs.meaning.unused import LIST_KEY
from recaudit.inputs.reading import MOST_KINDS, Reading, quoted


@dataclass(frozen=True)
class KeyedRows:
    """The rows of one part. A row that is a whole list has no item and no order."""

    users: Ids
    keys: dict[str, Ids]
    items: Ids | None = None
    order: Floats | None = None


def possible_keys(table: Table, *used: int | None) -> list[int]:
    """The unused columns, less those that describe an item or hold a measure."""
    ours = KNOWN - spellings_of("timestamp")
    columns = [] if table.reading.only_ids else [*table.unused(*used), *table.conditions()]
    samples = {n: sample_of(table, n) for n in columns if table.short_name(n) not in ours and n not in used}
    return [
        n
        for n, sample in samples.items()
        if not sample.is_nested and (not sample.has_fractions or LIST_KEY.fullmatch(table.short_name(n)))
    ]


def read_keys(table: Table, columns: list[int]) -> dict[str, Ids]:
    keys = {}
    for column in columns:
        values = decoded(table.data[column])
        distinct = values.unique()
        codes = pc.index_in(values, distinct).fill_null(0).to_numpy()
        keys[table.names[column]] = Ids(codes, as_labels(distinct).fill_null(""))
    return keys


def check_keys(parts: list[KeyedRows], kind: str, reading: Reading) -> None:
    """Looks across parts, as a folder such as `model=als` makes the key constant within each."""
    for name in [name for name in parts[0].keys if all(name in part.keys for part in parts)]:
        key = joined([part.keys[name] for part in parts])
        if len(key.names) < 2:
            continue
        users = joined([part.users for part in parts])
        _, first, group = np.unique(_pairs(users.codes, key.codes), return_index=True, return_inverse=True)
        owners = users.codes[first]
        is_divided = np.bincount(owners)[owners] > 1
        if not is_divided.any():
            continue
        if kind == "rank":
            # Each of several lists has a first place of its own.
            tops, best = np.full(len(first), np.inf), np.full(len(users.names), np.inf)
            np.fmin.at(tops, group, np.concatenate([part.order for part in parts if part.order is not None]))
            np.fmin.at(best, owners, tops)
            are_lists = (tops == best[owners])[is_divided].mean() >= 0.75
        elif kind == "score" and not LIST_KEY.fullmatch(plain(name)):
            items = joined([part.items for part in parts if part.items is not None]).codes + 1
            repeats, within = (len(items) - len(np.unique(_pairs(by, items))) for by in (users.codes, group))
            are_lists = repeats > 2 * within and len(key.names) <= max(2, len(items) / 2)
            sizes = np.bincount(group)
            describes_items = len(np.unique(_pairs(items, key.codes))) == len(np.unique(items))
            is_even = sizes.min() == sizes.max() and (sizes[0] > 1 or len(key.names) == 2)
            are_lists = are_lists or (is_even and sizes[0] > 1)
            if not are_lists and (is_even or (len(key.names) <= MOST_KINDS and not describes_items)):
                message = f"The rows of a user differ in {name!r}, and were read as one list."
                reading.warn(
                    "mixed_rows",
                    len(key.names),
                    f"{message} If they are several, choose one in options.where.",
                )
        else:
            are_lists = True
        if are_lists:
            raise several_lists(reading, name, sorted(key.names[:1000].to_pylist()))


def several_lists(reading: Reading, column: str, values: list[str]) -> InputError:
    return InputError(
        "several_lists",
        f"{reading.role} has several lists for one user, told apart by the column {column!r} "
        f"({quoted(values)}). Choose one: {reading.where_advice(column, values[-1])}. If they are one list, "
        f"name the column in {reading.option('ignore')}.",
    )


def _pairs(first: Ints, second: Ints) -> Ints:
    return (first.astype(np.int64) << 32) | second
