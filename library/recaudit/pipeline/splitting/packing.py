"""Turns what a reader made of a batch into plain tables keyed by user."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recaudit.core.arrays import Floats, Ints
from recaudit.core.sums import add
from recaudit.inputs.columns.ids import Ids, narrowed
from recaudit.inputs.formats.text import decoded
from recaudit.inputs.roles.batches import Batch
from recaudit.inputs.roles.embeddings import Rows
from recaudit.inputs.roles.impressions import LogBatch, LogSettings, Stretches
from recaudit.inputs.roles.interactions import Interactions
from recaudit.inputs.roles.labels import Labels, Spellings
from recaudit.inputs.roles.lists import Lists
from recaudit.inputs.window import DAY, day_of, microseconds
from recaudit.pipeline.splitting.ledger import Ledger, LogFacts

ROWS_A_VECTOR = 64
"""Ranking for a user is the work of so many rows at least."""
ROW_BITS = 40
LABEL, KEY = "label ", "key "
"""Start the names of columns that the options name, and of those that may tell a user's lists apart."""
SERVED, CLICKED = "served", "clicked"
"""A log's kinds of row: those of the window, and the clicks of the period before."""
Columns = dict[str, Any]
Packed = Iterator[tuple[Hashable, Columns]]
"""Each kind of row, with its columns."""


def pack_interactions(read: Interactions, batch: Batch, ledger: Ledger) -> Packed:
    if not len(read.values):
        return
    columns, kind = _pairs(read, batch, ledger), None
    columns["value"] = _narrow(read.values)
    ledger.is_matrix = read.is_matrix
    for table, column, _ in read.clocks:
        # Times are read only where they decide something, and a fault must then say where it stands.
        columns["time"], first = decoded(table.data[column]), (batch.file << ROW_BITS) + batch.first_row
        columns["place"] = np.arange(first, first + len(read.values))
        kind = table.names[column], str(columns["time"].type), table.facts.get("separator")
    yield kind, columns


def pack_lists(read: Lists, batch: Batch, ledger: Ledger) -> Packed:
    if len(read.order):
        keys = {KEY + name: key.narrow_values() for name, key in read.keys.items()}
        yield tuple(read.keys), _pairs(read, batch, ledger) | {"order": _narrow(read.order)} | keys


def _pairs(read: Interactions | Lists, batch: Batch, ledger: Ledger) -> Columns:
    columns = {"user": read.users.narrow_values(), "item": read.items.narrow_values()}
    ledger.items, ledger.layouts[read.kind] = read.items.used(), batch.sources[0].name
    if read.segments is not None:
        columns |= _labels({str(batch.reading.split_by): read.segments}, None, ledger)
    return columns


def _labels(labels: dict[str, Ids], weights: Ints | None, ledger: Ledger | None) -> Columns:
    columns = {}
    for key, ids in labels.items():
        is_blank = np.asarray(ids.names.is_null())[ids.codes]
        codes = pa.array(ids.codes, pa.int32(), is_blank)
        columns[LABEL + key] = pa.DictionaryArray.from_arrays(codes, ids.names.fill_null(""))
        if ledger:
            counts = np.bincount(ids.codes, weights, len(ids.names)).astype(np.int64)
            ledger.spellings[key] = Spellings.of(ids.names, counts)
    return columns


def pack_users(read: Labels, grouped_by: frozenset[str], ledger: Ledger) -> Packed:
    for columns, parts in read.tables.items():
        for names in parts:
            yield columns, {"user": narrowed(names)}
    for column, statements in read.statements.items():
        stated = pa.concat_tables(statements)
        if column in grouped_by:
            ledger.spellings[column] = Spellings.of(stated["value"])
        yield column, {"user": narrowed(stated["id"].combine_chunks()), "value": stated["value"]}


def pack_vectors(read: Rows, ledger: Ledger) -> Packed:
    if not len(read.values):
        return
    names = read.dimension_names and tuple(read.dimension_names)
    ledger.layouts[read.values.shape[1:], names, read.ids is None] = read.name
    if read.ids is not None:
        is_narrow = read.values.dtype.kind == "f" and read.values.dtype.itemsize <= 4
        flat = np.ascontiguousarray(read.values, "f4" if is_narrow else "f8").reshape(-1)
        ledger.rows += max(ROWS_A_VECTOR * len(read.values), len(flat) // 4)
        vectors = pa.FixedSizeListArray.from_arrays(flat, len(flat) // len(read.values))
        yield None, {"user": read.ids.narrow_values(), "vector": vectors}


def pack_log(read: LogBatch, batch: Batch, settings: LogSettings, ledger: Ledger) -> Packed:
    ledger.layouts[read.layout], ledger.log = batch.sources[0].name, LogFacts(read.context)
    if not (some := read.rows):
        return
    sizes, kept = np.diff(some.starts), np.flatnonzero(some.is_current)
    times = (int(some.times.min()), int(some.times.max())) if "time" in read.layout.has else ()
    ledger.log += LogFacts([], times=times, has_strays=bool(settings.span) and _has_strays(batch, *times))
    if some.users is not None and some.is_earlier.any():
        yield CLICKED, _clicks_before(some, some.users, ledger)
    if not len(kept):
        return
    users, items, places, clicks, labels = some.users, some.items, some.places, some.clicks, some.labels
    if len(kept) < len(sizes):
        rows = np.flatnonzero(np.repeat(some.is_current, sizes))
        items, places, clicks = items.take(rows), None if places is None else places[rows], clicks[rows]
        users = None if users is None else users.take(kept)
        labels = {name: ids.take(kept) for name, ids in labels.items()}
    # A row takes one number for its item and one for its position and click, as it is moved twice.
    marks = clicks.astype(np.int32) if places is None else places << 1 | clicks
    starts, listed = pa.array(np.append(0, np.cumsum(sizes[kept])), pa.int32()), items.narrow_values()
    ledger.items, ledger.rows = items.used(), len(listed) - len(kept)
    if places is not None and len(places):
        ledger.log += LogFacts([], lowest=int(places.min()))
    columns = {
        "user": some.keys[kept] if users is None else users.narrow_values(),
        "key": some.keys[kept],
        "time": some.times[kept],
        "items": pa.ListArray.from_arrays(starts, listed),
        "marks": pa.ListArray.from_arrays(starts, marks),
    }
    yield SERVED, columns | _labels(labels, sizes[kept], ledger)


def _clicks_before(some: Stretches, users: Ids, ledger: Ledger) -> Columns:
    rows = np.flatnonzero(
        np.repeat(some.is_earlier, np.diff(some.starts)) & some.clicks & (some.items.codes >= 0)
    )
    heads, items = np.searchsorted(some.starts, rows, "right") - 1, some.items.take(rows)
    ledger.clicked_items, ledger.log = items.used(), add(ledger.log, LogFacts([], clicks=len(rows)))
    labels = _labels({name: ids.take(heads) for name, ids in some.labels.items()}, None, None)
    return {"user": users.take(heads).narrow_values(), "item": items.narrow_values()} | labels


def _has_strays(batch: Batch, first: int, last: int) -> bool:
    if not (day := day_of(batch.sources[0].name)):
        return False
    batch.reading.warn(
        "misdated_folders",
        first < microseconds(day - DAY) or last >= microseconds(day + 2 * DAY),
        "Dated folders of impressions hold rows of other days. Folders over a day outside the "
        "window were not read, so rows of the window may be missing.",
    )
    return first < microseconds(day) or last >= microseconds(day + DAY)


def _narrow(values: Floats) -> NDArray[Any]:
    for kind in (np.int8, np.float32):
        with np.errstate(over="ignore", invalid="ignore"):
            if (values[:1000].astype(kind) == values[:1000]).all() and (
                (narrow := values.astype(kind)) == values
            ).all():
                return narrow
    return values
