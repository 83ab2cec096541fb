"""Makes a partition's table of lists, from a snapshot's ranked rows or from a log's requests."""

from dataclasses import replace

import numpy as np

from recaudit.core.arrays import Bools, Ints, Sparse
from recaudit.data.lists import ListTable, outside
from recaudit.data.loops import blank_repeats
from recaudit.data.snapshot import UserRows
from recaudit.inputs.alignment.clicks import Events, clicked_entries
from recaudit.inputs.alignment.lists import REPEATED, list_matrix
from recaudit.inputs.alignment.requests import served_lists
from recaudit.inputs.columns.ids import Ids
from recaudit.inputs.columns.log_values import mixed
from recaudit.inputs.meaning.keys import KeyedRows, check_keys
from recaudit.inputs.roles.lists import check_one_list_each
from recaudit.inputs.roles.log_events import NO_REQUEST
from recaudit.inputs.roles.log_requests import UNLISTED
from recaudit.pipeline.aligning import unpacking
from recaudit.pipeline.aligning.rows import (
    LISTS,
    LOG,
    RoleRows,
    distinct,
    memberships_of,
    users_in,
)
from recaudit.pipeline.splitting.packing import EVENTS
from recaudit.remedies.options import list_depth


def list_table(given: RoleRows, users: UserRows, visitors: Ints | None) -> tuple[ListTable, Sparse]:
    """Also the lists that held each unknown item. `visitors` has the user of each of a log's stretches."""
    if visitors is None:
        return _cleaned(given, _snapshot_lists(given, users), LISTS)
    return _cleaned(given, _served_lists(given, users, visitors), LOG)


def _snapshot_lists(given: RoleRows, users: UserRows) -> ListTable:
    """A list for each user in each of their segments, whether or not any came for them."""
    count, lists, segment = len(users.user_ids), given.lists, given.segment
    owners = lists.users.numbers(given.user_ids) if lists else np.zeros(0, np.int32)
    if not segment:
        return ListTable(np.arange(count), _ranked(given, owners, np.arange(count)))
    segments, stated = given.segments_of(LISTS) if lists else None, given.stated(users)
    listed = [] if segments is None else [memberships_of(segments, owners)]
    others = given.rated_in.values() if stated is None else [stated[stated >> 32 != segment.blank]]
    members = distinct([*listed, *others])
    rest = np.setdiff1d(np.arange(count), users_in(members), assume_unique=False)
    members = distinct([members, memberships_of(np.full(len(rest), segment.blank), rest)])
    if listed:
        items = _ranked(
            given, np.where(listed[0] < 0, -1, np.searchsorted(members, listed[0])), users_in(members)
        )
    else:
        items = _ranked(given, owners, np.arange(count))
        items = None if items is None else items[users_in(members)]
    return ListTable(users_in(members), items, {segment.key: (members >> 32).astype(np.int32)})


def _ranked(given: RoleRows, owners: Ints, users: Ints) -> Ints | None:
    """`owners` has each entry's list, or −1 if it is left out, and `users` each list's user."""
    if not (lists := given.lists):
        return None
    reading = given.readings[LISTS]
    if len(kept := np.flatnonzero(owners >= 0)) < len(owners):
        reading.drop("where", len(owners) - len(kept))
        keys = {name: key.take(kept) for name, key in lists.keys.items()}
        lists, owners = (
            replace(lists, items=lists.items.take(kept), order=lists.order[kept], keys=keys),
            owners[kept],
        )
    if lists.keys or lists.kind == "position":
        # Only now are all of a user's rows together, to show whether they are several lists.
        lists = replace(lists, users=Ids(owners, given.user_ids.take(users)))
        check_keys([KeyedRows(lists.users, lists.keys, lists.items, lists.order)], lists.kind, reading)
        check_one_list_each(lists, reading.files[0]["name"], reading)
    depth = list_depth(given.options)
    return list_matrix(
        lists, owners.astype(np.int32, copy=False), len(users), given.step.listed_ids, depth, reading
    )


def _served_lists(given: RoleRows, users: UserRows, visitors: Ints) -> ListTable:
    ledger, parts = given.step.ledgers[LOG], given.served
    labels = {
        key: label.of_users(users.users)[visitors] if label.is_of_users else label.of_rows(parts)
        for key, label in given.step.labels.items()
    }
    keys = unpacking.numbers_in(parts, "key").astype(np.uint64, copy=False)
    for numbers in (visitors, *labels.values()):
        keys = mixed(keys, numbers)
    (starts, items, marks), ids, layout = (
        unpacking.unpack_entries(parts),
        given.step.listed_ids,
        ledger.layout,
    )
    numbers, times = items.numbers(ids), unpacking.numbers_in(parts, "time").astype(np.int64, copy=False)
    if given.tables[LOG].get(EVENTS):
        marks = marks | _clicked_by_events(given, visitors, times, np.diff(starts), numbers)
    lowest = ledger.log.lowest if ledger.log and ("position" in layout.has or layout.are_lists) else None
    served = served_lists(
        keys, starts, numbers, marks, len(ids), lowest, given.options.k, given.readings[LOG]
    )
    given.counts |= {"clicks": int(served.clicks.sum()), "repeated_impressions": served.repeats}
    heads = served.heads
    labels = {key: each[heads] for key, each in labels.items()}
    table = ListTable(visitors[heads], served.items, labels, times[heads], served.clicks, served.impressions)
    return table.take(np.argsort(labels[given.segment.key], kind="stable")) if given.segment else table


def _clicked_by_events(given: RoleRows, visitors: Ints, times: Ints, sizes: Ints, items: Ints) -> Bools:
    """Which entries a click event belongs to. `visitors`, `times` and `sizes` are of stretches."""
    events, has = given.tables[LOG][EVENTS], given.step.ledgers[LOG].layout.has
    ours, theirs = (unpacking.numbers_in(parts, "key").astype(np.uint64) for parts in (given.served, events))
    if given.is_anonymous:
        visitors, clickers = np.zeros_like(visitors), np.where(theirs == NO_REQUEST, -1, 0)
    else:
        clickers = unpacking.ids_in(events, "user").numbers(given.user_ids)
    requests = ours.repeat(sizes) if "request" in has else None
    shown = Events(visitors.repeat(sizes), requests, items, times.repeat(sizes) if "time" in has else None)
    chosen = unpacking.ids_in(events, "item").numbers(given.step.listed_ids)
    entries = clicked_entries(shown, Events(clickers, theirs, chosen, unpacking.numbers_in(events, "time")))
    is_lost = (entries < 0) & (unpacking.numbers_in(events, "is_current") > 0)
    given.readings[LOG].warn("clicks_not_listed", is_lost.sum(), UNLISTED)
    return np.bincount(entries[entries >= 0], minlength=len(items)) > 0


def _cleaned(given: RoleRows, lists: ListTable, role: str) -> tuple[ListTable, Sparse]:
    """Empties the ranks of items that are repeated or not on offer. Also counts the unknown ones."""
    catalog, items = given.step.outline.catalog, lists.items
    if items is None:
        return lists, Sparse((1, len(catalog)), dtype=np.int64)
    reading = given.readings[role]
    reading.drop("duplicate_list_items", blank_repeats(items, len(catalog)), REPEATED)
    unknown = outside(items, catalog)
    counts = Sparse(np.bincount(items[unknown], minlength=len(catalog))[None])
    reading.drop("unknown_items", counts.sum())
    items[unknown] = -1
    if given.segment and given.step.offered is not None:
        elsewhere = (items >= 0) & ~given.step.offered[lists.labels[given.segment.key][:, None], items]
        given.counts["items_outside_segment"], items[elsewhere] = int(elsewhere.sum()), -1
    return lists, counts
