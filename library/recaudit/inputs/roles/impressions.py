"""Reads a batch of an impression log. Nothing is kept between batches, so any machine can read any."""

from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Ints
from recaudit.inputs.columns.id_columns import encode_ids, refuse_null_words
from recaudit.inputs.columns.ids import Ids, IntegerIds, special_tokens, union
from recaudit.inputs.columns.log_times import read_microseconds
from recaudit.inputs.columns.log_values import (
    Clicks,
    Keys,
    hashed,
    mixed,
    read_clicks,
    read_positions,
    run_starts,
)
from recaudit.inputs.formats.parts import tables_of
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import TEXT, as_labels, decoded
from recaudit.inputs.meaning.log_columns import LogColumns, choose_log_columns
from recaudit.inputs.meaning.unused import count_kinds
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.batches import Batch, batches_of
from recaudit.inputs.roles.log_events import NO_REQUEST, NO_TIME, ClickEvents, sort_events
from recaudit.inputs.roles.log_requests import listed_in, read_requests
from recaudit.inputs.roles.log_totals import expand_totals
from recaudit.inputs.roles.segments import row_labels
from recaudit.inputs.window import Span, microseconds

ID_BATCH_ROWS = 2**20
NAMELESS = "(no user) "
"""Starts the id that stands in for a blank one."""
NAMELESS_MESSAGE = "Some impressions have no user id. Each such request counts as a user with no profile."
BLANK_MESSAGE = "Impressions with a blank click count as not clicked."
Origin = tuple[int, ...]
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
    zone: str = "UTC"
    counts_days: bool = False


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
    clicks: Clicks | None
    users: Ids | None
    keys: Keys
    """With the user and the labels, tells lists apart."""
    times: Ints
    labels: dict[str, Ids]
    is_current: Bools
    """In the window. Of the other stretches, only `is_earlier` ones matter."""
    is_earlier: Bools
    deliveries: Keys | None
    """Equal for the copies of one event, whose times may differ. 0 if it has no id."""


class LogBatch(NamedTuple):
    layout: LogLayout
    context: list[str]
    rows: Stretches | None
    events: ClickEvents | None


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
    events = None
    if columns.count is not None:
        expand_totals(table, columns.count, columns.clicked)
        # Its rows would otherwise be numbered into the next batch's.
        origin = (*origin, 0)
    if columns.event is not None and table.rows:
        is_shown, is_click = sort_events(table, columns.event)
        if is_click.any():
            events = _click_events(table.subset(is_click), columns, settings)
        table.keep(is_shown, "other_events")
    return LogBatch(
        LogLayout(columns.has, tuple(columns.named), columns.are_lists, columns.are_alone),
        [table.names[column] for column in columns.context],
        _stretches(table, columns, settings, origin) if table.rows else None,
        events,
    )


def _stretches(table: Table, columns: LogColumns, settings: LogSettings, origin: Origin) -> Stretches:
    data = table.data
    for column in columns.kinds:
        count_kinds(table, column, blank="")
    if columns.are_lists or columns.are_alone:
        heads: Ints = np.arange(table.rows)
    else:
        heads = run_starts([data[column] for column in columns.keys], table.rows)
    users, is_nameless = _users(table, columns, heads)
    if columns.request is None and is_nameless.any():
        # Nothing says which of these rows were shown together.
        heads = np.union1d(heads, np.flatnonzero(np.repeat(is_nameless, np.diff(heads, append=table.rows))))
        users, is_nameless = _users(table, columns, heads)
    times = _times(table, columns, heads, settings)
    keys = _keys(table, columns, heads, times, is_nameless, origin)
    current, earlier = _periods(times, settings)
    if columns.are_lists:
        starts, items, places, clicks = read_requests(table, columns, current)
    else:
        starts, items = np.append(heads, table.rows), encode_ids(data[columns.item], table, columns.item)
        places = None if columns.position is None else read_positions(table, columns.position)
        clicks = None if columns.clicked is None else read_clicks(table, columns.clicked)
    sizes = np.diff(starts)
    table.reading.drop("window", sizes[~current].sum())
    if clicks and clicks.is_blank is not None:
        table.reading.warn("blank_clicks", clicks.is_blank[np.repeat(current, sizes)].sum(), BLANK_MESSAGE)
    table.reading.warn("no_user_id", sizes[current & is_nameless].sum(), NAMELESS_MESSAGE)
    users, labels = _with_stand_ins(users, is_nameless, keys), _labels(table, columns, heads)
    earlier &= ~is_nameless & (users is not None)
    deliveries = _deliveries(table, columns, heads)
    return Stretches(starts, items, places, clicks, users, keys, times, labels, current, earlier, deliveries)


def _deliveries(table: Table, columns: LogColumns, heads: Ints) -> Keys | None:
    """Rows that stand alone need none, as their event id is their list's key."""
    if columns.event_id is None or columns.user is None or columns.are_alone:
        return None
    keys, is_blank = _request_keys(table, columns.event_id, heads)
    for column in (columns.user, columns.item):
        keys = mixed(keys, hashed(table.data[column].take(heads)))
    return np.where(is_blank, np.uint64(0), keys)


def _click_events(table: Table, columns: LogColumns, settings: LogSettings) -> ClickEvents:
    item = columns.item if columns.clicked_item is None else columns.clicked_item
    rows: Ints = np.arange(table.rows)
    if columns.are_lists and columns.clicked_item is None:
        listed = listed_in(table, item)
        rows, items = listed.rows, listed.items
    else:
        items = encode_ids(table.data[item], table, item)
    requests = np.full(len(rows), NO_REQUEST)
    if columns.request is not None:
        keys, is_blank = _request_keys(table, columns.request, rows)
        requests = np.where(is_blank, NO_REQUEST, keys)
    users, is_nameless = _users(table, columns, rows)
    times = np.full(len(rows), NO_TIME) if columns.time is None else _times(table, columns, rows, settings)
    current, earlier = _periods(times, settings)
    later = (
        ~current
        & (requests != NO_REQUEST)
        & (times >= microseconds(settings.span.end) if settings.span else False)
    )
    earlier &= ~is_nameless & (users is not None) & (items.codes >= 0)
    users, labels = _with_stand_ins(users, is_nameless, requests), _labels(table, columns, rows)
    return ClickEvents(users, requests, items, times, labels, current, earlier, later)


def _labels(table: Table, columns: LogColumns, rows: Ints) -> dict[str, Ids]:
    return {name: row_labels(table, n, table.data[n].take(rows)) for name, n in columns.named.items()}


def _users(table: Table, columns: LogColumns, rows: Ints) -> tuple[Ids | None, Bools]:
    """Also which rows lack the id that others have."""
    if (column := columns.user) is None:
        return None, np.zeros(len(rows), bool)
    users = encode_ids(table.data[column].take(rows), table, column, rows)
    if isinstance(users, IntegerIds):
        return users, np.zeros(len(rows), bool)
    return users, np.append(special_tokens(users.distinct), True)[users.codes]


def _with_stand_ins(users: Ids | None, is_nameless: Bools, keys: Keys) -> Ids | None:
    """A request with no user id is a user of its own."""
    if users is None or not is_nameless.any():
        return users
    own, codes = pa.array(keys[is_nameless]).dictionary_encode(), users.codes.copy()
    codes[is_nameless] = len(users.distinct) + own.indices.to_numpy()
    names = pc.utf8_replace_slice(own.dictionary.cast(TEXT), 0, 0, NAMELESS)
    return Ids(codes, pa.concat_arrays([users.names, names])).take(np.arange(len(codes)))


def is_named(users: pa.Array) -> Bools:
    """Which of these ids came from a file."""
    if pa.types.is_integer(users.type):
        return np.ones(len(users), bool)
    return ~np.asarray(pc.starts_with(users, NAMELESS), bool)


def _times(table: Table, columns: LogColumns, rows: Ints, settings: LogSettings) -> Ints:
    if columns.time is None or not len(rows):
        return np.zeros(len(rows), np.int64)
    return read_microseconds(table, columns.time, columns.clock, rows, settings.zone)


def _periods(times: Ints, settings: LogSettings) -> tuple[Bools, Bools]:
    """Which times are in the window, and which in the period before it, if that is wanted."""
    if not (span := settings.span):
        return np.ones(len(times), bool), np.zeros(len(times), bool)
    start, end = microseconds(span.start), microseconds(span.end)
    earlier = (times >= microseconds(span.doubled.start)) & (times < start) & settings.looks_back
    return (times >= start) & (times < end), earlier


def _keys(
    table: Table, columns: LogColumns, heads: Ints, times: Ints, is_nameless: Bools, origin: Origin
) -> Keys:
    if columns.request is not None:
        keys, is_blank = _request_keys(table, columns.request, heads)
        if is_blank.any():
            option = table.reading.option("columns")
            cause = f'the id is blank. To go by user and time, set {option} to {{"request_id": null}}.'
            raise table.fault("invalid_id", columns.request, heads[is_blank.argmax()], cause)
        return keys
    keys = mixed(np.zeros(len(heads), np.uint64), times)
    if (is_alone := is_nameless | columns.are_alone).any():
        *files, first_row = origin
        own = mixed(reduce(mixed, map(np.array, files), np.zeros_like(keys)), first_row + heads)
        if columns.event_id is not None:
            events, is_blank = _request_keys(table, columns.event_id, heads)
            own = np.where(is_blank, own, events)
        keys = np.where(is_alone, own, keys)
    for column in columns.context:
        keys = mixed(keys, hashed(table.data[column].take(heads)))
    return keys


def _request_keys(table: Table, column: int, rows: Ints) -> tuple[Keys, Bools]:
    """Also which are blank."""
    values = decoded(table.data[column].take(rows))
    if pa.types.is_floating(values.type):
        # A blank turns integers into floats, and they must still match those of another file.
        with suppress(pa.ArrowInvalid):
            values = pc.if_else(pc.is_nan(values), None, values).cast(pa.int64())
    if not pa.types.is_integer(values.type):
        values = as_labels(values)
        refuse_null_words(values, table, column, lambda entry: int(rows[entry]))
    return mixed(np.zeros(len(rows), np.uint64), hashed(values)), np.asarray(values.is_null(), bool)
