"""Chooses what each column of an impression log means."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from recaudit.core.errors import InputError
from recaudit.inputs.columns.log_times import TIME_OF_DAY
from recaudit.inputs.formats.kinds import (
    EVENT,
    OUTCOME,
    SET_ASIDE,
    WAS_SHOWN,
)
from recaudit.inputs.formats.spellings import are_alike, plain, spellings_of
from recaudit.inputs.formats.table import Table
from recaudit.inputs.meaning.keys import possible_keys
from recaudit.inputs.meaning.layouts import holds_several_ids, is_list_column
from recaudit.inputs.meaning.likeness import looks_like, wrong_role
from recaudit.inputs.meaning.log_rows import event_column, refuse_events, refuse_totals
from recaudit.inputs.meaning.samples import TIMESTAMP_SIZE, Sample, sample_of
from recaudit.inputs.meaning.unused import LIST_KEY, SCORE

# Other roles take a list under these names. Beside a request, it is what the user did before.
HISTORY = re.compile(r"histor|seq")
SERVED_LIST = re.compile(r"inview|shown|served|displayed|slate|impression|recommend")
KINDS_OF_ROWS = (EVENT, LIST_KEY, WAS_SHOWN, OUTCOME, SET_ASIDE)
MARKED = r".[-:_/#=][01]$"


@dataclass(frozen=True)
class LogColumns:
    item: int
    are_lists: bool
    """A row is a whole request."""
    user: int | None
    request: int | None
    time: int | None
    position: int | None
    clicked: int | None
    named: dict[str, int]
    """The context that the options name."""
    context: list[int]
    """Other context, which only tells lists apart."""
    kinds: list[int]
    """Unused columns that may sort rows into kinds."""
    clock: int | None
    """The time of day, if `time` has only dates."""
    event: int | None
    """Says whether a row is an impression or a click."""
    clicked_item: int | None
    """Of such a click, if impressions are lists."""
    event_id: int | None
    """With no request id, shows that a row was delivered twice."""
    has_marked_items: bool
    """Whether entries are written as N12-1 or N12:1, with their click."""
    count: int | None
    """In a log of totals, how many impressions a row stands for."""

    @property
    def keys(self) -> list[int]:
        """Those that the rows of one list share."""
        columns = (
            self.user,
            self.request,
            self.time,
            self.clock,
            self.event_id,
            *self.named.values(),
            *self.context,
        )
        return [column for column in columns if column is not None]

    @property
    def used(self) -> list[int]:
        own = (self.item, self.position, self.clicked, self.event, self.clicked_item, self.count)
        return [column for column in (*own, *self.keys) if column is not None]

    @property
    def has(self) -> frozenset[str]:
        ours = ("user", "request", "time", "position", "clicked")
        return frozenset(name for name in ours if getattr(self, name) is not None)

    @property
    def are_alone(self) -> bool:
        """Whether nothing says which rows make one list."""
        if self.request is not None:
            return False
        is_unplaced = self.time is None and self.position is None
        return self.are_lists or self.user is None or self.count is not None or is_unplaced


def choose_log_columns(table: Table, wanted: Collection[str], context: list[str] | None) -> LogColumns:
    """`context` is what the first part chose, since all parts must tell lists apart alike."""
    if not table.has_names:
        raise InputError(
            "missing_header",
            f"{table.name} has no header. Add one, or list its columns in {table.reading.option('names')}.",
        )
    user, count = table.find("user_id"), table.find("impression_count")
    request = table.find("request_id") if count is None else None
    time, clock = _with_time_of_day(table, table.find("timestamp"))
    clicked = table.find("clicked") if count is None else table.find("clicked", "click_count")
    event = event_column(table, clicked, wanted)
    item, clicked_item = _item_columns(table, event)
    is_spaced = user is not None and holds_several_ids(table, user, item)
    are_lists = is_list_column(table, item) or is_spaced or sample_of(table, item).is_nested
    is_marked = clicked == item or (
        clicked is None and "clicked" not in table.told and _has_marked_items(table, item)
    )
    clicked = None if is_marked else clicked
    are_lists, position = are_lists or is_marked or clicked_item is not None, table.find("position", "rank")
    if count is not None and (are_lists or event is not None):
        message = f"{table.name}: with an impression_count, a row needs one item, and its clicks beside it."
        raise InputError("aggregated_log", message)
    is_bare = all(column is None for column in (request, position, clicked, event, count)) and not are_lists
    if is_bare and table.find("rating") is not None:
        raise wrong_role(table, "ratings")
    if is_bare and (role := looks_like(table) or "").endswith("_embeddings"):
        raise wrong_role(table, role)
    named = {name: table.only(name, found) for name in wanted if (found := table.named(name))}
    used = (user, request, time, item, position, clicked, *named.values())
    if count is None:
        is_timed = time is not None and (clock is not None or _has_time_of_day(sample_of(table, time)))
        is_unlisted = request is None and event is None and not are_lists and (user is None or not is_timed)
        keys = [n for n in (item, time) if n is not None and is_unlisted and user is None and not is_timed]
        refuse_totals(table, table.unused(*used), None if are_lists else clicked, is_unlisted, keys)
    owner = user if request is None else request
    if owner is not None and not are_lists and all(column is None for column in (clicked, event, count)):
        refuse_events(table, table.unused(*used), owner, item)
    kinds = [
        column
        for column in table.unused(*used)
        if any(kind.fullmatch(plain(table.names[column])) for kind in KINDS_OF_ROWS)
        and not sample_of(table, column).is_nested
        and (clicked is None or not OUTCOME.fullmatch(plain(table.names[column])))
    ]
    for column in table.unused(*used) if position is None and not are_lists else ():
        if SCORE.search(name := table.names[column]) and sample_of(table, column).is_numeric:
            message = (
                f"{name!r} of impressions was not used: every row counts as shown, in the order of the file. "
                f"If it is the place in the list, name it as position in {table.reading.option('columns')}."
            )
            table.reading.warn("unused_order", 1, message)
    if request is not None or user is None or are_lists or count is not None:
        others = []
    elif context is None:
        keys = possible_keys(table, *used, event)
        others = [n for n in keys if _is_context(table, n, user, time, item, position)]
    else:
        others = [column for name in context for column in table.named(name)[:1]]
    event_id = _event_id(table, item) if request is None and count is None else None
    return LogColumns(
        *(item, are_lists, user, request, time, position, clicked, named, others, kinds),
        *(clock, event, clicked_item, event_id, is_marked, count),
    )


def _with_time_of_day(table: Table, time: int | None) -> tuple[int | None, int | None]:
    """Beside a column of dates, another may hold the time of day, or the whole time."""
    if time is None or (given := sample_of(table, time)).is_within(TIMESTAMP_SIZE, float("inf")):
        return time, None
    if given.filled and all(":" in cell and re.match(TIME_OF_DAY, cell) for cell in given.filled):
        for column in _named_alike(table, time, "date", "day", "dt"):
            return table.use("timestamp", column), table.use("time_of_day", time)
    if _has_time_of_day(given):
        return time, None
    for column in _named_alike(table, time, "time", "timeofday", "hour"):
        sample, is_hour = sample_of(table, column), table.short_name(column).endswith("hour")
        if sample.filled and all(re.match(TIME_OF_DAY, c) and (":" in c or is_hour) for c in sample.filled):
            return time, table.use("time_of_day", column)
        is_whole = sample.is_within(TIMESTAMP_SIZE, float("inf")) or any(":" in c for c in sample.filled)
        if is_whole and "timestamp" not in table.told:
            return table.use("timestamp", column), None
    return time, None


def _has_time_of_day(times: Sample) -> bool:
    is_written = any(re.search(r"\d\d:", cell) and "00:00:00" not in cell for cell in times.filled)
    return is_written or times.is_within(TIMESTAMP_SIZE, float("inf"))


def _named_alike(table: Table, column: int, *endings: str) -> list[int]:
    """The unused columns that go with this one, as `event_hour` and `hour` do with `event_date`."""
    stem, unused = re.sub(r"(date|day|dt|time)$", "", table.short_name(column)), table.unused()
    return [n for end in endings for n in unused if table.short_name(n) in (end, stem + end)]


def _item_columns(table: Table, event: int | None) -> tuple[int, int | None]:
    """What was shown and, if that is a list beside which click events name one item, that item."""

    def was_served(column: int) -> bool:
        return not HISTORY.search(table.short_name(column))

    if table.told.get("list") and (listed := table.find("list")) is not None:
        return listed, None if event is None else table.find("item_id")
    item = table.find("item_id", "list", fits=was_served)
    lists = [] if table.told.get("item_id") else [n for n in table.unused() if _may_be_served(table, n)]
    if item is None and len(lists) == 1 and table.short_name(lists[0]) == "impressions":
        return table.use("list", lists[0]), None
    if item is None:
        raise table.missing("item_id")
    if not lists or is_list_column(table, item) or table.reading.only_ids:
        return item, None
    if event is not None and len(lists) == 1:
        return table.use("list", lists[0]), item
    chosen = {"list": table.names[lists[0]]}
    if clicked := [table.names[n] for n in table.unused() if "click" in table.short_name(n)]:
        chosen["clicked"] = clicked[0]
    raise InputError(
        "ambiguous_column",
        f"{table.name}: either {table.names[item]!r} or the lists in {chosen['list']!r} could be what was "
        f"shown. Set {table.reading.option('columns')} to {json.dumps(chosen, ensure_ascii=False)}, or to "
        f"{json.dumps({'item_id': table.names[item]}, ensure_ascii=False)}.",
    )


def _may_be_served(table: Table, column: int) -> bool:
    name = table.short_name(column)
    if HISTORY.search(name) or not (SERVED_LIST.search(name) or name in spellings_of("list")):
        return False
    sample = sample_of(table, column)
    rows = [re.findall(r"[\w-]+", cell) for cell in sample.filled if ":" not in cell and "." not in cell]
    return sample.is_nested or any(len(row) > 1 and are_alike(row) for row in rows)


def _has_marked_items(table: Table, column: int) -> bool:
    """Ids such as shoe-0 and shoe-1 would look the same, but would have only one stem."""
    entries = [each for cell in sample_of(table, column).filled for each in re.split(r"[\s|,;]+", cell)[:50]]
    if len(entries) <= len(sample_of(table, column).filled):
        return False
    if not all(re.search(MARKED, each) for each in entries) or len({each[:-2] for each in entries}) == 1:
        return False
    endings = {each[-2:] for each in entries}
    if endings <= {"-0", "-1", ":0", ":1"} and any(ending[1] == "0" for ending in endings):
        return True
    name = table.names[column]
    message = (
        f"{table.name}: the last digit of entries such as {entries[0][:80]!r} could be a click, or part of "
        f"the id. Set {table.reading.option('columns')} to "
        f'{json.dumps({"list": name, "clicked": name}, ensure_ascii=False)}, or to {{"clicked": null}}.'
    )
    table.reading.refuse(InputError("ambiguous_column", message))
    return False


def _event_id(table: Table, item: int) -> int | None:
    def names_one_row(column: int) -> bool:
        ids = sample_of(table, column).cells
        return len(set(zip(ids, sample_of(table, item).cells, strict=False))) == len(set(ids))

    return table.find("event_id", fits=names_one_row)


def _is_context(
    table: Table, column: int, user: int, time: int | None, item: int, position: int | None
) -> bool:
    """Not if the first rows show that it describes a row or an item, and so would cut lists to pieces."""
    values, items = sample_of(table, column).cells, sample_of(table, item).cells
    users = sample_of(table, user).cells
    moments = list(zip(users, users if time is None else sample_of(table, time).cells, strict=False))
    divided = set(zip(moments, values, strict=False))
    if len(divided) == len(set(moments)):
        return True
    if len(divided) == len(moments):
        return False
    if position is not None:
        places = sample_of(table, position).cells
        return len(set(zip(moments, places, strict=False))) < len(
            set(zip(moments, places, values, strict=False))
        )
    return len(set(zip(items, values, strict=False))) > len(set(items))
