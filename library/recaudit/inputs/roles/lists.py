"""Reads ready-made lists: a row for each listed item, or a row for each user."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Floats
from recaudit.core.errors import InputError
from recaudit.inputs.columns.id_columns import encode_ids, read_ids
from recaudit.inputs.columns.ids import SPECIAL_MESSAGE, Ids, joined, special_tokens
from recaudit.inputs.columns.item_lists import Listed, of_field
from recaudit.inputs.columns.sequences import holds_lists
from recaudit.inputs.columns.values import as_numbers
from recaudit.inputs.formats.parts import Part, as_table, parts_of, require_rows
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.meaning.keys import (
    KeyedRows,
    check_keys,
    possible_keys,
    read_keys,
    several_lists,
)
from recaudit.inputs.meaning.layouts import holds_several_ids, is_list_column
from recaudit.inputs.meaning.samples import sample_of
from recaudit.inputs.meaning.unused import choose_order, load_checked
from recaudit.inputs.reading import Reading, quoted
from recaudit.inputs.roles.row_ids import RowIds, repeated_ids
from recaudit.inputs.roles.segments import read_segments, segment_column
from recaudit.inputs.roles.wide import plan_for, read_sparse, read_wide

PADDING = "-1"
# Scores that mask an item: -inf, the lowest float32, and round numbers such as -1e9.
LOWEST_SCORE, MASKS = -1e30, -(10.0 ** np.arange(8, 31))


@dataclass(frozen=True)
class Lists:
    """A row for each entry. A user with an empty list has one entry with a blank item."""

    users: Ids
    items: Ids
    order: Floats
    """Lower comes first."""
    kind: str
    """Where the order came from: `rank`, `score` or `position`."""
    keys: dict[str, Ids] = field(default_factory=dict)
    """Of a batch: the columns for `check_keys`, which must wait until a user's rows are together."""
    segments: Ids | None = None


def read_lists(sources: list[Source], reading: Reading, row_ids: RowIds | None = None) -> Lists:
    read = [_read_part(part, reading, row_ids or RowIds()) for part in parts_of(sources, reading)]
    require_rows(reading)
    read = [part for part in read if len(part[0].order)] or read[:1]
    parts = [lists for lists, _ in read]
    if len(kinds := {part.kind for part in parts}) > 1:
        raise InputError(
            "parts_differ",
            f"The parts of recommendations are ordered in different ways: {quoted(sorted(kinds))}.",
        )
    keyed = [rows for _, rows in read]
    if reading.is_batched and len(keyed) == 1 and keyed[0].order is not None:
        return _without_tokens(replace(parts[0], keys=keyed[0].keys), reading)
    if len(parts) == 1 and parts[0].segments is not None:
        return _without_tokens(parts[0], reading)
    check_keys(keyed, "position" if keyed[0].order is None else parts[0].kind, reading)
    lists = Lists(
        joined([part.users for part in parts]),
        joined([part.items for part in parts]),
        np.concatenate([part.order for part in parts]),
        parts[0].kind,
    )
    check_one_list_each(lists, reading.files[0]["name"], reading)
    return _without_tokens(lists, reading)


def check_one_list_each(lists: Lists, name: str, reading: Reading) -> None:
    if lists.kind != "position" or reading.only_ids or reading.options.several_lists in ("first", "last"):
        return
    if len(heads := lists.users.take(np.flatnonzero(lists.order == 0))) > len(heads.names):
        # The lists of one user may have come in different batches, so that none showed the key.
        for column, values in reading.kinds.items():
            if len(values) > 1:
                raise several_lists(reading, column, sorted(values))
        raise InputError(
            "duplicate_ids",
            f"{name} has several lists for the users {repeated_ids(heads)}. To keep one, set "
            f'{reading.option("several_lists")} to "last" or "first". If each row is one item, add a rank or '
            f"a score column ({reading.option('columns')}).",
        )


def _read_part(part: Part, reading: Reading, row_ids: RowIds) -> tuple[Lists, KeyedRows]:
    if cells := read_sparse(part, reading, row_ids):
        return _ordered(*cells, "score", reading), KeyedRows(cells[0], {})
    table = as_table(part, reading)
    segment, plan = segment_column(table), plan_for(table, row_ids)
    is_in_entries = plan.layout == "table" and _is_ordered_within(table, plan.columns[0])
    kind, ordering = (
        choose_order(table) if plan.layout == "table" and not is_in_entries else ("position", None)
    )
    spare = possible_keys(table, plan.user, *plan.columns, ordering, *segment)
    load_checked(table, plan.user, *plan.columns, ordering, *segment, spare=spare)
    segments = read_segments(table, segment)
    keys, user, item = read_keys(table, spare), plan.user, plan.columns[0]
    if plan.layout != "table" or user is None:
        users, listed = read_wide(table, plan, row_ids)
        return _of_entries(table, users, listed, segments, plan.layout == "matrix"), KeyedRows(users, keys)
    is_named, is_spaced = is_list_column(table, item), holds_several_ids(table, user, item)
    is_one_number = ordering is not None and sample_of(table, ordering).is_numeric
    are_lists = holds_lists(table.data[item]) or (is_named and (is_spaced or not is_one_number))
    users = read_ids(table, user)
    if are_lists or ordering is None:
        if len(users.names) < len(users) and not are_lists and not is_spaced:
            raise InputError(
                "missing_column",
                f"{table.name} has several rows a user but no rank or score column; its columns are "
                f"{quoted(table.names, 20)}. Add one, or name it in {reading.option('columns')}: as rank if "
                "the lowest comes first, like a distance, or else as score.",
            )
        table.facts["layout"] = "lists"
        by_space = is_named or is_spaced or table.names[item].lower().endswith("s")
        listed = of_field(table, item, "|,;" + " " * by_space, choose_order, (kind, ordering))
        if is_in_entries and listed.fields is None:
            choose_order(table)  # Refuses the name, which nothing has.
        return _of_entries(table, users, listed, segments), KeyedRows(users, keys)
    items = encode_ids(table.data.pop(item), table, item)
    order = as_numbers(table.data.pop(ordering), table, ordering)
    if (is_blank := np.isnan(order)).any() and (unordered := is_blank & (items.codes >= 0)).any():
        raise table.fault("invalid_number", ordering, int(unordered.argmax()), "the number is blank or NaN.")
    lists = replace(_ordered(users, items, order, kind, reading), segments=segments)
    return lists, KeyedRows(users, keys, items, lists.order)


def _is_ordered_within(table: Table, item: int) -> bool:
    """Whether the options' rank or score can only be a field of the objects in the lists."""
    told = [name for name in map(table.told.get, ("rank", "score")) if name]
    return bool(told) and not any(map(table.named, told)) and holds_lists(pa.chunked_array(table.peek(item)))


def _ordered(users: Ids, items: Ids, numbers: Floats, kind: str, reading: Reading) -> Lists:
    """An entry whose number only marks it as left out becomes padding."""
    if kind == "score":
        masked = numbers <= MASKS[0]
        masked[masked] = (numbers[masked] <= LOWEST_SCORE) | np.isin(numbers[masked], MASKS)
    else:
        is_from_zero = np.nanmin(numbers, initial=0) == -1 and np.nanmax(numbers, initial=0) > 0
        masked = (numbers == np.inf) | ((numbers == -1) & is_from_zero)
    if masked.any():
        is_item = (items.codes >= 0) & (items.codes != pc.index(items.names, PADDING).as_py())
        message = "Listed items with a score such as -inf, or a rank of -1, were read as padding."
        reading.warn("masked_items", (masked & is_item).sum(), message)
        items = _blanked(items, masked)
    return Lists(users, items, -numbers if kind == "score" else numbers, kind)


def _blanked(items: Ids, mask: Bools) -> Ids:
    return Ids(np.where(mask, -1, items.codes), items.names).take(np.arange(len(mask)))


def _without_tokens(lists: Lists, reading: Reading) -> Lists:
    if reading.only_ids or not (lists.users.has_special_tokens() or lists.items.has_special_tokens()):
        return lists
    users, items = special_tokens(lists.users.distinct), special_tokens(lists.items.distinct)
    message, keep = SPECIAL_MESSAGE.format(role=reading.role), np.flatnonzero(~users[lists.users.codes])
    reading.drop("special_tokens", len(lists.order) - len(keep), message)
    is_token = np.append(items, False)[lists.items.codes[keep]]
    reading.warn("special_tokens", is_token.sum(), message)
    keys = {name: key.take(keep) for name, key in lists.keys.items()}
    shown = _blanked(lists.items.take(keep), is_token)
    segments = None if lists.segments is None else lists.segments.take(keep)
    return Lists(lists.users.take(keep), shown, lists.order[keep], lists.kind, keys, segments)


def _of_entries(
    table: Table, users: Ids, listed: Listed, segments: Ids | None, keeps_scores: bool = False
) -> Lists:
    """Numbers order a row's entries, and equal ones stay as written, unless it `keeps_scores`."""
    rows, items, order = listed.rows, listed.items, listed.numbers
    if order is not None and listed.kind != "position":
        ordered = _ordered(users, items, order, listed.kind, table.reading)
        items, order = ordered.items, ordered.order
    sizes = np.bincount(rows, minlength=table.rows)
    if order is None or not (keeps_scores or listed.kind == "position"):
        places = np.arange(len(rows), dtype=np.float64) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        if order is not None:
            items = Ids(items.codes[np.lexsort((order, rows))], items.names)
        order = places
    empty = np.flatnonzero(sizes == 0)
    table.facts["rows"] += len(rows) + len(empty) - table.rows
    rows = np.append(rows, empty)
    return Lists(
        Ids(users.codes[rows], users.names),
        Ids(np.append(items.codes, np.full(len(empty), -1, np.int32)), items.names),
        np.append(order, np.zeros(len(empty))),
        "score" if keeps_scores else "position",
        segments=None if segments is None else segments.take(rows),
    )
