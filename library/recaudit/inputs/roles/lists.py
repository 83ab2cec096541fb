"""Reads ready-made lists: a row for each listed item, or a row for each user."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.core.errors import InputError
from recaudit.inputs.columns.ids import Ids, encode_ids, joined, positions, read_ids
from recaudit.inputs.columns.sequences import Entries, holds_lists, read_entries
from recaudit.inputs.columns.values import as_numbers
from recaudit.inputs.formats.parts import require_rows, tables_of
from recaudit.inputs.formats.records import memory_table
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.spellings import numbered_series
from recaudit.inputs.formats.table import Table
from recaudit.inputs.reading import Reading, quoted
from recaudit.inputs.roles.row_ids import repeated_ids

PADDING = "-1"
LIST_STEMS = ("", "item", "itemid", "rec", "recommendation", "rank", "top", "movie", "product")


@dataclass(frozen=True)
class Lists:
    """A row for each entry. A user with an empty list has one entry with a blank item."""

    users: Ids
    items: Ids
    order: Floats
    """Lower comes first."""
    kind: str
    """Where the order came from: `rank`, `score` or `position`."""

    def without_padding(self, known_items: pa.Array) -> "Lists":
        """−1 fills short lists, unless an item is really called so."""
        padding = positions(pa.array([PADDING], known_items.type), self.items.names)[0]
        if padding < 0 or pc.index(known_items, PADDING).as_py() >= 0:
            return self
        codes = np.where(self.items.codes == padding, -1, self.items.codes)
        return replace(self, items=Ids(codes, self.items.names).take(np.arange(len(codes))))


def read_lists(sources: list[Source], reading: Reading) -> Lists:
    parts = [_read_part(table) for table in tables_of(sources, reading)]
    require_rows(reading)
    parts = [part for part in parts if len(part.order)]
    if len(kinds := {part.kind for part in parts}) > 1:
        raise InputError(
            "parts_differ",
            f"The parts of recommendations are ordered in different ways: {quoted(sorted(kinds))}.",
        )
    lists = Lists(
        joined([part.users for part in parts]),
        joined([part.items for part in parts]),
        np.concatenate([part.order for part in parts]),
        parts[0].kind,
    )
    if lists.kind == "position" and len(heads := lists.users.take(np.flatnonzero(lists.order == 0))) > len(
        heads.names
    ):
        raise InputError(
            "duplicate_ids",
            f"{reading.files[0]['name']} has several lists for the users "
            f"{repeated_ids(heads)}. Send one list a user "
            f"or, if each row is one item, a rank or a score column ({reading.option('columns')}).",
        )
    return lists


def _read_part(table: Table) -> Lists:
    table.assume(table.reading.spec.columns)
    user = table.find("user_id")
    user = table.require("user_id", "id") if user is None else user
    told = table.reading.options.columns.get("list")
    item = None if told else table.find("item_id")
    if item is None:
        return _of_user_rows(table, user, table.find("list", "score"))
    rank = table.find("rank")
    score = table.find("score", "rating") if rank is None else None
    table.load(user, item, rank, score)
    ordering = score if rank is None else rank
    if ordering is None or holds_lists(table.data[item]):
        users = read_ids(table, user)
        if len(users.names) < len(users) and not holds_lists(table.data[item]):
            raise InputError(
                "missing_column",
                f"{table.name} has several rows a user but no rank or score column; its columns are "
                f"{quoted(table.names, 20)}. Add one, or name it in {table.reading.option('columns')}.",
            )
        return _of_entries(
            table,
            users,
            item,
            read_entries(table, item, "|,; " if table.names[item].lower().endswith("s") else "|,;"),
        )
    users, items = read_ids(table, user), encode_ids(table.data.pop(item), table, item)
    order = as_numbers(table.data.pop(ordering), table, ordering)
    if (unordered := np.isnan(order) & (items.codes >= 0)).any():
        raise table.fault("invalid_number", ordering, int(unordered.argmax()), "the number is blank or NaN.")
    return Lists(users, items, order if rank is not None else -order, "score" if rank is None else "rank")


def _of_user_rows(table: Table, user: int, column: int | None) -> Lists:
    if column is not None:
        table.facts["columns"]["list"] = table.names[column]
        table.load(user, column)
        if table.find("rank") is not None or (
            table.names[column].lower() == "score" and not holds_lists(table.data[column])
        ):
            raise table.missing("item_id")
        return _of_entries(table, read_ids(table, user), column, read_entries(table, column, "|,; "))
    series = numbered_series(table.names, table.others(user))
    stems = [stem for stem in series if stem in LIST_STEMS]
    if len(stems) != 1:
        raise table.missing("item_id")
    columns = series[stems[0]]
    table.facts["columns"]["list"] = f"{table.names[columns[0]]} … {table.names[columns[-1]]}"
    table.load(user, *columns)
    users = read_ids(table, user)
    items = joined([encode_ids(table.data.pop(column), table, column) for column in columns])
    table.facts["rows"] += len(items) - table.rows
    order = np.repeat(np.arange(len(columns), dtype=np.float64), table.rows)
    return Lists(Ids(np.tile(users.codes, len(columns)), users.names), items, order, "position")


def _of_entries(table: Table, users: Ids, column: int, entries: Entries) -> Lists:
    rows, values = entries.rows(), entries.values
    if pa.types.is_struct(values.type):
        values = _of_objects(table, column, values, rows)
    items = encode_ids(values, table, column, rows)
    order = np.arange(len(rows)) - np.repeat(np.cumsum(entries.sizes) - entries.sizes, entries.sizes)
    empty = np.flatnonzero(entries.sizes == 0)
    table.facts["rows"] += len(rows) + len(empty) - table.rows
    return Lists(
        Ids(users.codes[np.append(rows, empty)], users.names),
        Ids(np.append(items.codes, np.full(len(empty), -1, np.int32)), items.names),
        np.append(order, np.zeros(len(empty))),
        "position",
    )


def _of_objects(table: Table, column: int, entries: pa.ChunkedArray, rows: Ints) -> pa.ChunkedArray:
    """The ids in lists of objects, such as Spark's recommendForAllUsers gives, in their order."""
    fields = pa.table(entries.flatten(), [field.name for field in entries.type])
    inner = memory_table(f"{table.name}, column {table.names[column]!r}", fields, table.reading.aside(), {})
    items, rank = fields.column(inner.require("item_id", "id")), inner.find("rank")
    ordering = inner.find("score", "rating") if rank is None else rank
    if ordering is None:
        return items
    order = as_numbers(fields.column(ordering), table, column, rows)
    return items.take(np.lexsort((-order if rank is None else order, rows)))


def list_matrix(
    lists: Lists, users: pa.Array, items: pa.Array, catalog: Bools, k: int, reading: Reading
) -> Ints:
    """Cuts each list to k, then leaves −1 where an item is repeated or outside the catalogue."""
    user, item = lists.users.numbers(users), lists.items.numbers(items)
    filled = item >= 0
    reading.drop("padding", len(item) - filled.sum())
    user, item, order = user[filled], item[filled], lists.order[filled]
    by_rank = np.asarray(
        pc.sort_indices(pa.table([user, order, item], ["u", "o", "i"]), [(key, "ascending") for key in "uoi"])
    )
    user, item, order = user[by_rank], item[by_rank], order[by_rank]
    slot = np.arange(len(user)) - np.searchsorted(user, np.arange(len(users)))[user]
    same_place = (user[1:] == user[:-1]) & (order[1:] == order[:-1])
    # The same row twice is one entry, and must not push another past k.
    twice = np.append(False, same_place & (item[1:] == item[:-1]))[: len(user)]
    seen = np.cumsum(twice)
    slot -= seen - seen[np.arange(len(user)) - slot]
    reading.warn(
        "tied_ranks",
        (same_place & ~twice[1:] & (slot[:-1] < k)).sum(),
        f"Items with the same {lists.kind} in one list were ordered by id. "
        "Check that each user has one list.",
    )
    shown = (slot < k) & ~twice
    reading.drop("past_k", (slot >= k).sum())
    matrix = np.full((len(users), int(slot[shown].max(initial=0)) + 1), -1, np.int32)
    matrix[user[shown], slot[shown]] = item[shown]

    by_item = np.argsort(matrix, axis=1, kind="stable")
    ascending = np.take_along_axis(matrix, by_item, axis=1)
    rows, places = np.nonzero((ascending[:, 1:] == ascending[:, :-1]) & (ascending[:, 1:] >= 0))
    matrix[rows, by_item[rows, places + 1]] = -1
    repeats = len(rows) + (twice & (slot < k)).sum()
    reading.drop("duplicate_list_items", repeats, "Items repeated within a list were counted once.")
    unknown = (matrix >= 0) & ~catalog[matrix]
    reading.drop("unknown_items", unknown.sum())
    reading.warn(
        "unknown_items", len(np.unique(matrix[unknown])), "Listed items outside the catalogue were left out."
    )
    matrix[unknown] = -1
    return matrix
