"""Reads an impression log a batch at a time, so that its size is bounded by the disk."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Ints
from recaudit.core.errors import InputError
from recaudit.inputs.columns.ids import SPECIAL_MESSAGE, Ids, encode_ids, positions, special_tokens, union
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
from recaudit.inputs.formats.parts import require_rows, tables_of
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Loaded, Table
from recaudit.inputs.formats.text import ERROR_CELL, NO_TEXT, TEXT, as_labels, decoded
from recaudit.inputs.meaning.log_columns import LogColumns, choose_log_columns
from recaudit.inputs.meaning.unused import choose_order
from recaudit.inputs.reading import MOST_KINDS, Reading, quoted
from recaudit.inputs.window import DAY, Span, Window, day_of, microseconds, time_at, written

BATCH_ROWS = 2**20
FLAGS = pa.array(["0", "1", "true", "false"], TEXT)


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


@dataclass
class LogIds:
    """Who and what a log holds. Its rows stay on disk."""

    users: Ids
    items: Ids
    first: Stretches | None = None
    """Its first batch, to show how it was understood."""

    @classmethod
    def of(cls, users: pa.Array, items: pa.Array) -> "LogIds":
        each_user, each_item = (Ids(np.arange(len(names), dtype=np.int32), names) for names in (users, items))
        return cls(each_user, each_item)


def read_log_ids(sources: list[Source], reading: Reading) -> LogIds:
    users = items = pa.array([], TEXT)
    first = None
    for some in LogReader(reading).stretches(sources, None):
        first = first or some
        users = union([users, some.users.names]) if some.users else users
        items = union([items, some.items.names])
    return replace(LogIds.of(users, items), first=first)


@dataclass
class LogReader:
    reading: Reading
    wanted: Collection[str] = ()
    """Columns that the options name, which may as well be those of `users`."""
    looks_back: bool = False
    """Whether the clicks of the period before the window are wanted."""
    columns: LogColumns | None = None
    """Those of the first part."""
    span: Span | None = None
    context: list[str] | None = None
    _rows: int = 0
    _times: list[int] = field(default_factory=list)
    _has_strays: bool = False

    def stretches(self, sources: list[Source], window: Window | None) -> Iterator[Stretches]:
        if window is None:
            yield from self._read(sources)
            require_rows(self.reading)
            return
        self.span = window.span(window.end or self._after_newest(sources))
        near = [source for source in sources if self.span.needs(source.name)]
        yield from self._read(near)
        has_profiles = self.looks_back and self.columns and self.columns.has >= {"user", "clicked"}
        needed = self.span.doubled if has_profiles else self.span
        left = [source for source in sources if not self.span.needs(source.name)]
        yield from self._read([source for source in left if needed.needs(source.name)])
        if self._has_strays:
            # Folders are cut by local days, so the window reaches into their neighbours.
            left = [source for source in left if not needed.needs(source.name)]
            yield from self._read([source for source in left if needed.needs(source.name, DAY)])
        if not self.reading.account()["rows_kept"] and (self._times or not near):
            raise self._empty(sources)
        require_rows(self.reading)

    def _empty(self, sources: list[Source]) -> InputError:
        if days := sorted(filter(None, (day_of(source.name) for source in sources))):
            held = f"Its folders are dated {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}."
        else:
            first, last = (written(time_at(end(self._times))) for end in (min, max))
            held = f"Its rows run from {first} to {last}."
        return InputError("empty_input", f"impressions has no rows in the window {self.span}. {held}")

    def _after_newest(self, sources: list[Source]) -> datetime:
        """Looks at the dated folders from the newest back, until some have rows."""
        days = [day_of(source.name) for source in sources]
        dated: list[datetime | None] = [*sorted({day for day in days if day}, reverse=True)]
        for newest in dated or [None]:
            reading = self.reading.aside()
            reading.options, reading.where, reading.is_batched = (
                self.reading.options,
                self.reading.where,
                True,
            )
            late = [source for source, day in zip(sources, days, strict=True) if day in (None, newest)]
            ends = [int(some.times.max()) for some in LogReader(reading).stretches(late, None)]
            if ends:
                return time_at(max(ends) + 1)
        # Read in earnest, they say why they have no rows.
        return time_at(0) if not any(True for _ in self.stretches(sources, None)) else time_at(1)

    def _read(self, sources: list[Source]) -> Iterator[Stretches]:
        for table in tables_of(sources, self.reading) if sources else ():
            columns = self._columns_of(table)
            wanted = list(dict.fromkeys([*columns.used, *table.conditions(), *columns.kinds]))
            for loaded in batches_in(table, wanted, BATCH_ROWS // (16 if columns.are_lists else 1)):
                table.loader = _giving(loaded)
                table.load(*columns.used, spare=columns.kinds)
                if table.rows:
                    yield self._stretches(table, columns)
            table.data, table.loader = {}, _giving(([], str))

    def _columns_of(self, table: Table) -> LogColumns:
        columns = choose_log_columns(table, self.wanted, self.context)
        first = self.columns = self.columns or columns
        self.context = self.context or [table.names[column] for column in columns.context]
        differing = {*(columns.has ^ first.has), *(columns.named.keys() ^ first.named.keys())}
        if differing or columns.are_lists != first.are_lists:
            what = f"columns for {quoted(sorted(differing))}" if differing else "a row for each request"
            message = f"{table.name} is unlike the other parts of impressions: only some have {what}."
            self.reading.refuse(InputError("parts_differ", message))
        if self.span and columns.time is None:
            raise table.missing("timestamp")
        return columns

    def _stretches(self, table: Table, columns: LogColumns) -> Stretches:
        reading, data = self.reading, table.data
        for column in columns.kinds:
            counts = pc.value_counts(decoded(data[column]))[: MOST_KINDS + 1].flatten()
            labels = as_labels(counts[0]).fill_null("").to_pylist()
            reading.kinds[table.names[column]] += Counter(
                dict(zip(labels, counts[1].to_pylist(), strict=True))
            )
        if columns.are_lists or columns.are_alone or reading.only_ids:
            heads: Ints = np.arange(table.rows)
        else:
            heads = run_starts([data[column] for column in columns.keys], table.rows)
        users = None
        if columns.user is not None:
            users = encode_ids(data[columns.user].take(heads), table, columns.user, heads)
        times: Ints = np.zeros(len(heads), np.int64)
        keys: Keys = np.zeros(len(heads), np.uint64)
        if reading.only_ids:
            nothing, no = Ids(np.zeros(0, np.int32), pa.array([], TEXT)), np.zeros(0, bool)
            return Stretches(heads, nothing, None, no, users, keys, times, {}, no, no)
        if columns.time is not None:
            times = read_microseconds(table, columns.time, heads)
            self._note_times(table.name, int(times.min()), int(times.max()))
        if columns.request is not None:
            keys = mixed(keys, self._requests(table, columns.request, heads))
        else:
            keys = mixed(keys, self._rows + heads if columns.are_alone else times)
        for column in columns.context:
            keys = mixed(keys, hashed(data[column].take(heads)))
        self._rows += table.rows
        places: Ints | None
        if columns.are_lists:
            starts, items, places, clicks = _of_requests(table, columns)
        else:
            starts, items = np.append(heads, table.rows), encode_ids(data[columns.item], table, columns.item)
            places = None if columns.position is None else read_positions(table, columns.position)
            clicks = (
                np.zeros(table.rows, bool) if columns.clicked is None else read_clicks(table, columns.clicked)
            )
        labels = {name: _labels(table, column, heads) for name, column in columns.named.items()}
        current, earlier = self._kept(users, times, np.diff(starts))
        return Stretches(starts, items, places, clicks, users, keys, times, labels, current, earlier)

    def _requests(self, table: Table, column: int, heads: Ints) -> Keys:
        values = decoded(table.data[column].take(heads))
        values = values if pa.types.is_integer(values.type) else as_labels(values)
        if values.null_count:
            advice = (
                f'To go by user and time, set {self.reading.option("columns")} to {{"request_id": null}}.'
            )
            row = heads[pc.index(values.is_null(), True).as_py()]
            raise table.fault("invalid_id", column, row, f"the id is blank. {advice}")
        return hashed(values)

    def _note_times(self, name: str, first: int, last: int) -> None:
        self._times = [min([first, *self._times]), max([last, *self._times])]
        if self.span and (day := day_of(name)):
            self._has_strays |= first < microseconds(day) or last >= microseconds(day + DAY)
            self.reading.warn(
                "misdated_folders",
                first < microseconds(day - DAY) or last >= microseconds(day + 2 * DAY),
                "Dated folders of impressions hold rows of other days. Folders over a day outside the "
                "window were not read, so rows of the window may be missing.",
            )

    def _kept(self, users: Ids | None, times: Ints, sizes: Ints) -> tuple[Bools, Bools]:
        current, earlier = np.ones(len(times), bool), np.zeros(len(times), bool)
        if span := self.span:
            start, end = microseconds(span.start), microseconds(span.end)
            current = (times >= start) & (times < end)
            earlier = (times >= microseconds(span.doubled.start)) & (times < start) & self.looks_back
            self.reading.drop("window", sizes[~current].sum())
        if users is None:
            return current, np.zeros_like(earlier)
        blank, token = users.codes < 0, np.append(special_tokens(users.distinct), False)[users.codes]
        self.reading.drop(
            "no_user_id", sizes[current & blank].sum(), "Impressions with no user id were left out."
        )
        self.reading.drop(
            "special_tokens", sizes[current & token].sum(), SPECIAL_MESSAGE.format(role="impressions")
        )
        return current & ~blank & ~token, earlier & ~blank & ~token


def _giving(loaded: Loaded) -> Callable[[list[int]], Loaded]:
    return lambda _columns: loaded


def batches_in(table: Table, columns: list[int], rows: int) -> Iterator[Loaded]:
    if table.batches:
        yield from table.batches(columns, rows)
    else:
        yield table.loader(columns)


def _labels(table: Table, column: int, heads: Ints) -> Ids:
    values = decoded(table.data[column].take(heads))
    if pa.types.is_nested(values.type):
        raise table.fault("invalid_value", column, 0, "it holds lists, which cannot name a group.")
    names = as_labels(distinct := values.unique())
    is_error, codes = pc.match_substring_regex(names, ERROR_CELL), pc.index_in(values, distinct).fill_null(0)
    if pc.any(is_error).as_py():
        message = f"Error cells such as #N/A in {table.names[column]!r} of impressions were read as blank."
        table.reading.warn("error_cells", pc.sum(is_error.take(codes)).as_py(), message)
    return Ids(codes.to_numpy(), pc.if_else(is_error, NO_TEXT, names))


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
