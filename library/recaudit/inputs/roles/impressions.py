"""Reads a batch of an impression log. Nothing is kept between batches, so any machine can read any."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Ints
from recaudit.inputs.columns.ids import (
    SPECIAL_MESSAGE,
    Ids,
    IntegerIds,
    encode_ids,
    positions,
    special_tokens,
    union,
)
from recaudit.inputs.columns.item_lists import of_field
from recaudit.inputs.columns.log_values import (
    Keys,
    hashed,
    mixed,
    read_clicks,
    read_microseconds,
    read_positions,
    run_starts,
)
from recaudit.inputs.columns.sequences import read_entries
from recaudit.inputs.formats.parts import tables_of
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import TEXT, as_labels, decoded
from recaudit.inputs.meaning.log_columns import LogColumns, choose_log_columns
from recaudit.inputs.meaning.unused import choose_order
from recaudit.inputs.reading import MOST_KINDS, Reading
from recaudit.inputs.roles.batches import Batch, batches_of
from recaudit.inputs.roles.segments import row_labels
from recaudit.inputs.window import Span, microseconds

ID_BATCH_ROWS = 2**20
FLAGS = pa.array(["0", "1", "true", "false"], TEXT)
Origin = tuple[int, int, int]
"""A batch's file, piece and first row, which tell rows that stand alone from all others."""


@dataclass(frozen=True)
class LogSettings:
    wanted: tuple[str, ...] = ()
    """Columns that the options name, which may as well be those of `users`."""
    context: list[str] | None = None
    """What the first part chose, since all parts must tell lists apart alike."""
    span: Span | None = None
    looks_back: bool = False
    """Whether the clicks of the period before the span are wanted."""


class LogLayout(NamedTuple):
    """What all parts of a log must agree on."""

    has: frozenset[str]
    """Which of `user`, `request`, `time`, `position` and `clicked` are there."""
    named: tuple[str, ...]
    are_lists: bool
    are_alone: bool


@dataclass(frozen=True)
class Stretches:
    """Rows of a log. A stretch is adjacent rows of one list; a list may come in several."""

    starts: Ints
    """Where each stretch starts among `items`, `places` and `clicks`, and where the last ends."""
    items: Ids
    places: Ints | None
    clicks: Bools
    users: Ids | None
    keys: Keys
    """With the user and the labels, tells lists apart."""
    times: Ints
    labels: dict[str, Ids]
    is_current: Bools
    """In the window. Of the other stretches, only `is_earlier` ones matter."""
    is_earlier: Bools


class LogBatch(NamedTuple):
    layout: LogLayout
    context: list[str]
    rows: Stretches | None


def read_log_users(sources: list[Source], reading: Reading) -> Ids:
    def read(batch: Batch) -> pa.Array:
        table = batch.sources[0].data
        columns = choose_log_columns(table, (), [])
        table.load(*columns.used)
        return union(
            [] if columns.user is None else [encode_ids(table.data[columns.user], table, columns.user).names]
        )

    users = union([])
    for table in tables_of(sources, reading):
        for batch in batches_of(table, 0, read, ID_BATCH_ROWS):
            users = union([users, read(batch)])
    return Ids(np.arange(len(users), dtype=np.int32), users)


def read_log(table: Table, settings: LogSettings, origin: Origin) -> LogBatch:
    columns = choose_log_columns(table, settings.wanted, settings.context)
    if settings.span and columns.time is None:
        raise table.missing("timestamp")
    table.load(*columns.used, spare=columns.kinds)
    return LogBatch(
        LogLayout(columns.has, tuple(columns.named), columns.are_lists, columns.are_alone),
        [table.names[column] for column in columns.context],
        _stretches(table, columns, settings, origin) if table.rows else None,
    )


def _stretches(table: Table, columns: LogColumns, settings: LogSettings, origin: Origin) -> Stretches:
    data = table.data
    for column in columns.kinds:
        counts = pc.value_counts(decoded(data[column]))[: MOST_KINDS + 1].flatten()
        kinds = as_labels(counts[0]).fill_null("").to_pylist()
        table.reading.kinds[table.names[column]] += Counter(
            dict(zip(kinds, counts[1].to_pylist(), strict=True))
        )
    if columns.are_lists or columns.are_alone:
        heads: Ints = np.arange(table.rows)
    else:
        heads = run_starts([data[column] for column in columns.keys], table.rows)
    users = None
    if columns.user is not None:
        users = encode_ids(data[columns.user].take(heads), table, columns.user, heads)
    times: Ints = np.zeros(len(heads), np.int64)
    keys: Keys = np.zeros(len(heads), np.uint64)
    if columns.time is not None:
        times = read_microseconds(table, columns.time, heads)
    if columns.request is not None:
        keys = mixed(keys, _requests(table, columns.request, heads))
    elif columns.are_alone:
        *files, first_row = origin
        keys = mixed(reduce(mixed, map(np.array, files), keys), first_row + heads)
    else:
        keys = mixed(keys, times)
    for column in columns.context:
        keys = mixed(keys, hashed(data[column].take(heads)))
    places: Ints | None
    if columns.are_lists:
        starts, items, places, clicks = _of_requests(table, columns)
    else:
        starts, items = np.append(heads, table.rows), encode_ids(data[columns.item], table, columns.item)
        places = None if columns.position is None else read_positions(table, columns.position)
        clicks = (
            np.zeros(table.rows, bool) if columns.clicked is None else read_clicks(table, columns.clicked)
        )
    labels = {
        name: row_labels(table, column, data[column].take(heads)) for name, column in columns.named.items()
    }
    current, earlier = _kept(users, times, np.diff(starts), settings, table.reading)
    return Stretches(starts, items, places, clicks, users, keys, times, labels, current, earlier)


def _requests(table: Table, column: int, heads: Ints) -> Keys:
    values = decoded(table.data[column].take(heads))
    values = values if pa.types.is_integer(values.type) else as_labels(values)
    if values.null_count:
        advice = f'To go by user and time, set {table.reading.option("columns")} to {{"request_id": null}}.'
        row = heads[pc.index(values.is_null(), True).as_py()]
        raise table.fault("invalid_id", column, row, f"the id is blank. {advice}")
    return hashed(values)


def _kept(
    users: Ids | None, times: Ints, sizes: Ints, settings: LogSettings, reading: Reading
) -> tuple[Bools, Bools]:
    current, earlier = np.ones(len(times), bool), np.zeros(len(times), bool)
    if span := settings.span:
        start, end = microseconds(span.start), microseconds(span.end)
        current = (times >= start) & (times < end)
        earlier = (times >= microseconds(span.doubled.start)) & (times < start) & settings.looks_back
        reading.drop("window", sizes[~current].sum())
    if users is None:
        return current, np.zeros_like(earlier)
    if isinstance(users, IntegerIds):
        return current, earlier
    blank, token = users.codes < 0, np.append(special_tokens(users.distinct), False)[users.codes]
    reading.drop("no_user_id", sizes[current & blank].sum(), "Impressions with no user id were left out.")
    reading.drop("special_tokens", sizes[current & token].sum(), SPECIAL_MESSAGE.format(role="impressions"))
    return current & ~blank & ~token, earlier & ~blank & ~token


def _of_requests(table: Table, columns: LogColumns) -> tuple[Ints, Ids, Ints, Bools]:
    """A list is in the order that it was served in, unless positions come with it."""
    listed = of_field(table, columns.item, "|,; ", choose_order, ("rank", columns.position))
    sizes = np.bincount(listed.rows, minlength=table.rows)
    starts = np.append(0, np.cumsum(sizes))
    table.facts["rows"] += len(listed.rows) - table.rows
    table.facts["layout"] = "lists"
    places = np.arange(len(listed.rows)) - starts[listed.rows]
    if listed.numbers is not None and listed.kind == "rank":
        if not (usable := listed.numbers >= 0).all():
            cause = "a position is a whole number from 0."
            raise table.fault("invalid_number", columns.item, listed.rows[usable.argmin()], cause)
        places = listed.numbers
    clicks = np.zeros(len(listed.rows), bool)
    if columns.clicked is not None:
        entries = read_entries(table, columns.clicked, "|,; ")
        labels = as_labels(entries.values)
        are_flags = bool(pc.all(pc.is_in(labels, FLAGS)).as_py())
        if are_flags and np.array_equal(entries.sizes, sizes):
            clicks = pc.is_in(labels, FLAGS[1:3]).to_numpy(zero_copy_only=False)
        elif are_flags and (entries.sizes == 1).all() and table.rows > MOST_KINDS:
            cause = "it says whether a request had a click, not on which item. Write the clicked items' ids."
            raise table.fault("invalid_list", columns.clicked, 0, cause)
        else:
            width = len(listed.items.names) + 1
            chosen = entries.rows().astype(np.int64) * width + positions(labels, listed.items.names) + 1
            shown = listed.rows.astype(np.int64) * width + listed.items.codes + 1
            clicks = np.isin(shown, chosen)
            message = "Clicked ids that are not in their request's list were not counted."
            table.reading.warn("clicks_not_listed", (~np.isin(chosen, shown)).sum(), message)
    return starts, listed.items, places.astype(np.int32), clicks
