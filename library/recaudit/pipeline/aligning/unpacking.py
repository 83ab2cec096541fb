"""Turns a partition's tables back into what each role's reader gave."""

from collections.abc import Hashable
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recaudit.core.arrays import Ints, stretches_of
from recaudit.inputs.columns.ids import Ids, IntegerIds
from recaudit.inputs.formats.table import Table, by_row
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.embeddings import Rows
from recaudit.inputs.roles.interactions import Interactions
from recaudit.inputs.roles.labels import Labels, Spellings, settle
from recaudit.inputs.roles.lists import Lists
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.packing import KEY, ROW_BITS

Tables = dict[Hashable, list[pa.Table]]
"""A role's, by their kind of row."""


def all_parts(tables: Tables) -> list[pa.Table]:
    return [part for some in tables.values() for part in some]


def unpack_interactions(tables: Tables, ledger: Ledger, reading: Reading) -> Interactions:
    clocks: list[tuple[Table, int, int]] = []
    first = 0
    for kind, parts in tables.items():
        if isinstance(kind, tuple):
            # Each file has its own unit of time, and its own order of days and months.
            rows = pa.concat_tables(part.select(["time", "place"]) for part in parts)
            for file, own in stretches_of(rows["place"].to_numpy() >> ROW_BITS):
                times = _clock(rows[own], ledger.files[file]["name"], kind[0], kind[2], reading)
                clocks.append((times, 0, first + own.start))
        first += sum(map(len, parts))
    parts = all_parts(tables)
    values = numbers_in(parts, "value")
    return Interactions(ids_in(parts, "user"), ids_in(parts, "item"), values, ledger.layout, clocks)


def unpack_clicks(parts: list[pa.Table]) -> Interactions:
    users = ids_in(parts, "user")
    return Interactions(users, ids_in(parts, "item"), np.ones(len(users)), "none")


def unpack_lists(tables: Tables, ledger: Ledger) -> Lists:
    parts = all_parts(tables)
    shared = set.intersection(*(set(cast(tuple[str, ...], kind)) for kind in ledger.kinds))
    keys = {name: ids_in(parts, KEY + name) for name in sorted(shared)}
    order = numbers_in(parts, "order").astype(np.float64)
    return Lists(ids_in(parts, "user"), ids_in(parts, "item"), order, ledger.layout, keys)


def unpack_users(
    tables: Tables,
    ledger: Ledger,
    spellings: dict[str, Spellings],
    grouped_by: tuple[str, ...],
    reading: Reading,
) -> Labels:
    """With every table and column that any partition has."""
    labels = Labels()
    for kind in ledger.kinds:
        parts = tables.get(kind, [])
        users = joined_column(parts, "user")
        if isinstance(kind, frozenset):
            labels.tables[kind].append(users.combine_chunks())
        else:
            labels.state(str(kind), users, joined_column(parts, "value").cast(TEXT))
    for column in ledger.spellings:
        labels.respell(column, spellings[column])
    settle(labels, sorted(labels.statements), grouped_by, reading)
    return labels


def unpack_vectors(tables: Tables, ledger: Ledger) -> Rows | None:
    if not (parts := tables.get(None)):
        return None
    (shape, _, _), name = next(iter(ledger.layouts.items()))
    values = np.concatenate([pc.list_flatten(part["vector"]).to_numpy() for part in parts])
    return Rows(name, values.reshape(-1, *shape), ids_in(parts, "user"))


def first_deliveries(parts: list[pa.Table], reading: Reading) -> list[pa.Table]:
    """A log's stretches, less the later copies of each event."""
    if not parts or any("delivery" not in part.column_names for part in parts):
        return parts
    keys, order = numbers_in(parts, "delivery"), np.argsort(numbers_in(parts, "time"), kind="stable")
    is_copy = np.zeros(len(keys), bool)
    is_copy[order] = pd.Index(keys[order]).duplicated() & (keys[order] != 0)
    reading.drop("duplicate_rows", is_copy.sum(), "Rows of impressions with one event id were counted once.")
    masks = np.split(~is_copy, np.cumsum([len(part) for part in parts])[:-1])
    return [part.filter(mask) for part, mask in zip(parts, masks, strict=True)]


def unpack_entries(parts: list[pa.Table]) -> tuple[Ints, Ids, Ints]:
    """Of a log's stretches: where each starts, and the items and marks of all."""
    sizes = [pc.list_value_length(part["marks"]).to_numpy() for part in parts]
    entries = [pa.table({name: pc.list_flatten(part[name]) for name in ("items", "marks")}) for part in parts]
    starts = np.concatenate([np.zeros(1, np.int64), *sizes]).cumsum()
    return starts, ids_in(entries, "items"), numbers_in(entries, "marks").astype(np.int32, copy=False)


def joined_column(parts: list[pa.Table], name: str) -> pa.ChunkedArray:
    """Integers, unless some part has text."""
    columns = [part[name] for part in parts]
    types = {column.type for column in columns}
    common = next(iter(types)) if len(types) == 1 else TEXT if TEXT in types else pa.int64()
    return pa.chunked_array([chunk for column in columns for chunk in column.cast(common).chunks], common)


def ids_in(parts: list[pa.Table], name: str) -> Ids:
    values = joined_column(parts, name)
    if values.type != TEXT and len(values) and not values.null_count:
        integers = np.concatenate([chunk.to_numpy() for chunk in values.chunks])
        if integers.min() >= 0:
            return IntegerIds(integers)
    encoded = values.combine_chunks().dictionary_encode()
    return Ids(np.asarray(encoded.indices.fill_null(-1)), encoded.dictionary)


def numbers_in(parts: list[pa.Table], name: str) -> NDArray[Any]:
    """As narrow as they were packed, which makes them quicker to sort."""
    chunks = (chunk.to_numpy() for part in parts for chunk in part[name].chunks)
    return np.concatenate(list(chunks) or [np.zeros(0, np.int8)])


def _clock(rows: pa.Table, file: str, column: str, separator: str | None, reading: Reading) -> Table:
    """The timestamps of those of a file's ratings that are in one partition."""
    times = Table(
        file, reading.aside(), [column], lambda _: ([rows["time"]], by_row), {"separator": separator}
    )
    times.reading.options, times.data, times.rows = reading.options, {0: rows["time"]}, len(rows)
    times.where = lambda row: by_row(rows["place"][row].as_py() % 2**ROW_BITS)
    return times
