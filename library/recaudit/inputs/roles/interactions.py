"""Reads `ratings` and `holdout`."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Floats
from recaudit.core.errors import InputError
from recaudit.inputs.columns.id_columns import read_ids
from recaudit.inputs.columns.ids import SPECIAL_MESSAGE, Ids, joined, special_tokens
from recaudit.inputs.columns.item_lists import Listed, of_field
from recaudit.inputs.columns.sequences import holds_lists
from recaudit.inputs.columns.values import LARGEST_VALUE, read_numbers
from recaudit.inputs.formats.parts import Part, as_table, parts_of, require_rows
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import NULL_MESSAGE, Table
from recaudit.inputs.formats.text import as_text
from recaudit.inputs.meaning.layouts import holds_several_ids, is_list_column
from recaudit.inputs.meaning.samples import sample_of
from recaudit.inputs.meaning.unused import choose_value, load_checked, note_no_rating
from recaudit.inputs.reading import MOST_KINDS, Reading, quoted
from recaudit.inputs.roles.row_ids import RowIds
from recaudit.inputs.roles.segments import read_segments, segment_column
from recaudit.inputs.roles.wide import plan_for, read_sparse, read_wide

# What data sets write for "not rated", with the scale that the other ratings then keep to.
NO_RATING = {-1: (0, 100)} | {
    sign * (10**n - 1): (-10, 10 ** (n - 1)) for n in range(2, 7) for sign in (1, -1)
}


@dataclass
class Interactions:
    users: Ids
    items: Ids
    values: Floats
    kind: str
    """What the values are: `rating`, `weight`, or `none` when they are all 1."""
    clocks: list[tuple[Table, int, int]] = field(default_factory=list)
    """Each table that has timestamps, with their column and the number of its first row here."""
    is_matrix: bool = False
    segments: Ids | None = None


def read_interactions(
    sources: list[Source], reading: Reading, row_ids: RowIds, feedback: str | None
) -> Interactions:
    parts = [_read_part(part, reading, row_ids, feedback) for part in parts_of(sources, reading)]
    require_rows(reading)
    kinds = {
        part.kind: file["name"] for part, file in zip(parts, reading.files, strict=True) if len(part.values)
    }
    if len(kinds) > 1 and reading.role == "ratings":
        raise InputError(
            "parts_differ",
            "The parts of ratings must have the same rating or weight column, "
            f"but {quoted(kinds.values())} differ.",
        )
    starts = np.cumsum([0, *(len(part.values) for part in parts)])
    return Interactions(
        joined([part.users for part in parts]),
        joined([part.items for part in parts]),
        np.concatenate([part.values for part in parts]) if len(parts) > 1 else parts[0].values,
        next(iter(kinds), "none"),
        [
            (table, column, start)
            for part, start in zip(parts, starts, strict=False)
            for table, column, _ in part.clocks
        ],
        all(part.is_matrix for part in parts),
        parts[0].segments,
    )


def _read_part(part: Part, reading: Reading, row_ids: RowIds, feedback: str | None) -> Interactions:
    if cells := read_sparse(part, reading, row_ids):
        read = Interactions(*cells, "weight", is_matrix=True)
        reading.warn(
            "assumed_implicit",
            feedback is None and reading.role == "ratings" and bool((read.values != 1).any()),
            "The values of the ratings matrix were read as counts. If they are "
            "ratings, set options.feedback to explicit.",
        )
    else:
        read = _of_table(as_table(part, reading), row_ids, feedback)
    if read.users.has_special_tokens() or read.items.has_special_tokens():
        users, items = special_tokens(read.users.distinct), special_tokens(read.items.distinct)
        is_real = ~(users[read.users.codes] | items[read.items.codes])
        read = _keeping(read, is_real, reading, "special_tokens", SPECIAL_MESSAGE.format(role=reading.role))
    if read.kind == "rating" and reading.role == "ratings":
        read = _without_sentinels(read, reading)
    if read.kind != "weight" or feedback == "explicit" or (read.values > 0).all():
        return read
    message = (
        f"Rows of {reading.role} with a count or weight of 0 or less are no interaction and were left out."
    )
    return _keeping(read, read.values > 0, reading, "zero_weights", message)


def _keeping(read: Interactions, mask: Bools, reading: Reading, reason: str, message: str) -> Interactions:
    if reading.only_ids:
        return read
    if read.clocks:
        # The times must stay in step with the rows.
        read.clocks[0][0].keep(mask, reason, message)
    else:
        reading.drop(reason, len(mask) - mask.sum(), message)
    keep = np.flatnonzero(mask)
    users, items, segments = read.users.take(keep), read.items.take(keep), read.segments
    segments = None if segments is None else segments.take(keep)
    return replace(read, users=users, items=items, values=read.values[keep], segments=segments)


def _without_sentinels(read: Interactions, reading: Reading) -> Interactions:
    ratings, theirs = read.values, reading.files[-1].get("columns", {}).get("rating", "rating")
    if (nothing := reading.null_values("rating", theirs)) is not None:
        numbers = pd.to_numeric(pd.Series(nothing, dtype=object), errors="coerce").to_numpy(float)
        message = NULL_MESSAGE.format(role=reading.role)
        return _keeping(read, ~np.isin(ratings, numbers), reading, "null_values", message)
    for value in {ratings.min(initial=0), ratings.max(initial=0)} & NO_RATING.keys():
        rest, (low, high) = ratings[ratings != value], NO_RATING[value]
        if len(rest) and low <= rest.min() and 1 < rest.max() <= high:
            cause = f"{reading.files[-1]['name']} has the rating {value:g}, outside the scale of the others."
            reading.refuse(
                InputError("ambiguous_null", f"{cause} {reading.null_advice('rating', f'{value:g}')}")
            )
    if _has_zeros_apart(ratings):
        cause = f"{reading.files[-1]['name']} has the rating 0 far more often than the next lowest."
        reading.refuse(InputError("ambiguous_null", f"{cause} {reading.null_advice('rating', '0')}"))
    return read


def _has_zeros_apart(ratings: Floats) -> bool:
    """Sites with shelves write 0 for an item that was shelved and not rated."""
    if ratings.min(initial=1) != 0 or ratings.max() < 4:
        return False
    lowest = ratings[ratings > 0].min()
    return bool(lowest >= 0.5 and (ratings == 0).sum() > max(MOST_KINDS, 3 * (ratings == lowest).sum()))


def _of_table(table: Table, row_ids: RowIds, feedback: str | None) -> Interactions:
    reading, segment, plan = table.reading, segment_column(table), plan_for(table, row_ids)
    if plan.layout != "table" or plan.user is None:
        load_checked(table, plan.user, *plan.columns, *segment)
        users, listed = read_wide(table, plan, row_ids)
        is_rated = listed.numbers is not None and plan.layout == "matrix" and (listed.numbers > 1).any()
        kind = (
            "none" if plan.layout == "lists" else "rating" if is_rated or feedback == "explicit" else "weight"
        )
        return replace(_of_entries(table, users, listed, kind, segment), is_matrix=plan.user is None)
    user, item = plan.user, plan.columns[0]
    kind, value = choose_value(table, feedback)
    is_explicit = feedback == "explicit" or (kind == "rating" and feedback is None)
    time = table.find("timestamp") if is_explicit and reading.role == "ratings" else None
    load_checked(table, user, item, value, time, *segment)
    if holds_lists(table.data[item]) or _is_split(table, user, item, value):
        table.facts["layout"] = "lists"
        listed = of_field(table, item, "|,; ", lambda inner: choose_value(inner, feedback), (kind, value))
        kind = "none" if listed.numbers is None else "rating" if listed.kind == "score" else listed.kind
        return _of_entries(table, read_ids(table, user), listed, kind, segment)
    if value is None and reading.role == "ratings" and feedback is None:
        note_no_rating(table, user, item, table.find("timestamp"))
    segments, users, items = read_segments(table, segment), read_ids(table, user), read_ids(table, item)
    if value is None:
        return Interactions(users, items, np.ones(table.rows), kind, segments=segments)
    if table.data[value].type == pa.float32() and kind == "rating":
        # 3.7 in float32 lies above 3.7, which would move it across a threshold.
        encoded = table.data[value].combine_chunks().dictionary_encode()
        table.data[value] = pa.chunked_array(
            [as_text(encoded.dictionary).cast(pa.float64()).take(encoded.indices)]
        )
    values = read_numbers(table, value)
    return Interactions(
        users, items, values, kind, [] if time is None else [(table, time, 0)], False, segments
    )


def _is_split(table: Table, user: int, item: int, value: int | None) -> bool:
    """Whether plain text in the items' column is a list. One number beside it speaks for one item."""
    if table.reading.options.layout == "table":
        return False
    if value is not None and sample_of(table, value).is_numeric:
        return is_list_column(table, item) and holds_several_ids(table, user, item)
    return is_list_column(table, item) or holds_several_ids(table, user, item)


def _of_entries(table: Table, users: Ids, listed: Listed, kind: str, segment: list[int]) -> Interactions:
    padding = pc.index(listed.items.names, "-1").as_py() if kind == "none" else -1
    filled = np.flatnonzero((listed.items.codes >= 0) & (listed.items.codes != padding))
    table.facts["rows"] += len(filled) - table.rows
    rows = listed.rows[filled]
    values = np.ones(len(filled)) if kind == "none" or listed.numbers is None else listed.numbers[filled]
    if (bad := ~(np.abs(values) <= LARGEST_VALUE)).any():
        place = table.where(int(rows[bad.argmax()]))
        raise InputError("invalid_number", f"{table.name}, {place}: a number is blank, NaN or infinite.")
    # A user with no item is still in the file.
    owners = Ids(users.codes[rows], users.names) if table.reading.only_ids else users.take(rows)
    segments = read_segments(table, segment)
    segments = None if segments is None else segments.take(rows)
    return Interactions(owners, listed.items.take(filled), values, kind, segments=segments)
