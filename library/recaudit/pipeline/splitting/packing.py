"""Turns what a reader made of a batch into plain tables keyed by user."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from recaudit.core.arrays import Floats, Ints
from recaudit.core.sums import add
from recaudit.inputs.columns.ids import Ids, narrowed, union
from recaudit.inputs.formats.text import decoded
from recaudit.inputs.roles.batches import Batch
from recaudit.inputs.roles.embeddings import Rows
from recaudit.inputs.roles.impressions import LogBatch, LogSettings
from recaudit.inputs.roles.interactions import Interactions
from recaudit.inputs.roles.labels import Labels, Spellings
from recaudit.inputs.roles.lists import Lists
from recaudit.inputs.roles.log_events import ClickEvents
from recaudit.inputs.window import A_DAY, day_of, microseconds
from recaudit.pipeline.splitting.ledger import Ledger, LogFacts

ROWS_A_VECTOR = 64
"""Ranking for a user is the work of so many rows at least."""
ROW_BITS = 40
LABEL, KEY = "label ", "key "
"""Start the names of columns that the options name, and of those that may tell a user's lists apart."""
SERVED, EVENTS, CLICKED = "served", "events", "clicked"
"""A log's kinds of row: the window's impressions, its click events, and the clicks of the period before."""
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
    some, events = read.rows, read.events
    has_clicks = bool(events or batch.reading.options.events or (some and some.clicks is not None))
    ledger.log = LogFacts(read.context, has_clicks=has_clicks, has_events=bool(events))
    if some or not events:
        # A file of clicks alone needs no positions or labels.
        ledger.layouts[read.layout] = batch.sources[0].name
    if events:
        yield from _click_events(events, ledger)
    if not some:
        return
    sizes, kept = np.diff(some.starts), np.flatnonzero(some.is_current)
    clicks = np.zeros(len(some.items), bool) if some.clicks is None else some.clicks.is_clicked
    ledger.log += LogFacts([], says_unclicked=bool(some.clicks and some.clicks.says_unclicked))
    if "time" in read.layout.has:
        ledger.log += _time_facts(some.times, sizes, batch, settings)
    if some.users is not None and some.is_earlier.any():
        rows = np.flatnonzero(np.repeat(some.is_earlier, sizes) & clicks & (some.items.codes >= 0))
        heads = np.searchsorted(some.starts, rows, "right") - 1
        yield CLICKED, _clicks_before(some.users, some.labels, heads, some.items.take(rows), ledger)
    if not len(kept):
        return
    users, items, places, labels = some.users, some.items, some.places, some.labels
    if len(kept) < len(sizes):
        rows = np.flatnonzero(np.repeat(some.is_current, sizes))
        items, places, clicks = items.take(rows), None if places is None else places[rows], clicks[rows]
        users = None if users is None else users.take(kept)
        labels = {name: ids.take(kept) for name, ids in labels.items()}
    # A row takes one number for its item and one for its position and click, as it is moved twice.
    marks: Ints = clicks.astype(np.int8)
    if places is not None:
        narrow: Ints = places.astype(np.int8) if places.max(initial=0) < 2**6 else places
        marks = narrow << 1 | marks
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
    if some.deliveries is not None:
        columns["delivery"] = some.deliveries[kept]
    yield SERVED, columns | _labels(labels, sizes[kept], ledger)


def _click_events(events: ClickEvents, ledger: Ledger) -> Packed:
    users = events.users
    if users is not None and len(rows := np.flatnonzero(events.is_earlier)):
        yield CLICKED, _clicks_before(users, events.labels, rows, events.items.take(rows), ledger)
    if len(rows := np.flatnonzero(events.is_current | events.is_later)):
        columns = {
            "user": events.requests[rows] if users is None else users.take(rows).narrow_values(),
            "key": events.requests[rows],
            "time": events.times[rows],
            "item": events.items.take(rows).narrow_values(),
            "is_current": events.is_current[rows].astype(np.int8),
        }
        yield EVENTS, columns


def _clicks_before(users: Ids, labels: dict[str, Ids], rows: Ints, items: Ids, ledger: Ledger) -> Columns:
    ledger.clicked_items = union([ledger.clicked_items, items.used()])
    ledger.log = add(ledger.log, LogFacts([], clicks=len(rows)))
    own = _labels({name: ids.take(rows) for name, ids in labels.items()}, None, None)
    return {"user": users.take(rows).narrow_values(), "item": items.narrow_values()} | own


def _time_facts(times: Ints, sizes: Ints, batch: Batch, settings: LogSettings) -> LogFacts:
    first, last, late, early, days = int(times.min()), int(times.max()), 0, 0, {}
    if settings.counts_days:
        days = pd.Series(sizes).groupby(times // A_DAY).sum().to_dict()
    if settings.span and (day := day_of(batch.sources[0].name)):
        late, early = (
            max(0, -((first - microseconds(day)) // A_DAY)),
            max(0, (last - microseconds(day)) // A_DAY),
        )
        message = "Dated folders of impressions hold rows of other days, so others that came were read too."
        batch.reading.warn("misdated_folders", max(late, early) > 1, message)
    return LogFacts([], times=(first, last), days=days, days_late=late, days_early=early)


def _narrow(values: Floats) -> NDArray[Any]:
    for kind in (np.int8, np.float32):
        with np.errstate(over="ignore", invalid="ignore"):
            if (values[:1000].astype(kind) == values[:1000]).all() and (
                (narrow := values.astype(kind)) == values
            ).all():
                return narrow
    return values
