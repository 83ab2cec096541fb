"""Reads the `items` tables."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.errors import InputError
from recaudit.inputs.columns.sequences import flattened, is_list, read_entries
from recaudit.inputs.columns.times import with_iso_dates
from recaudit.inputs.columns.values import as_numbers_or_blanks, number_labels
from recaudit.inputs.formats.parts import require_rows
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.spellings import bare
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import TEXT, as_labels
from recaudit.inputs.meaning.likeness import check_labels
from recaudit.inputs.reading import Reading, quoted
from recaudit.inputs.roles.joined_categories import split_categories
from recaudit.inputs.roles.label_tables import (
    checked_labels,
    id_column,
    label_tables,
    load_ids,
    read_labels,
    single_values,
    spare_labels,
)
from recaudit.inputs.roles.labels import Labels, folded, settle, unify_spellings
from recaudit.inputs.roles.one_hot import one_hot_columns, read_one_hot
from recaudit.inputs.roles.segments import read_segments, segment_column
from recaudit.report.outputs import COLUMN_PREFIX

SINGLE_VALUED = ("title", "text", "provider", "merit", "eligible")
MANY_VALUED = ("categories", "tags", "authors", "directors", "actors", "artists", "brands", "publishers")
MUST_AGREE = ("provider", "merit", "eligible")
MOST_SPARE_COLUMNS = 20
PRINTED_LIST = r"""^\[(["'].*["']|[\d, ]*)\]$"""
# A comma in these is part of a name.
NEVER_SPLIT_ON_COMMAS = ("brands", "publishers")
NO_CATEGORY = "(no genres listed)"
TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), "true") | dict.fromkeys(
    ("false", "f", "no", "n", "0"), "false"
)


def read_items(sources: list[Source], reading: Reading, attributes: list[str]) -> Labels:
    labels, missing = Labels(), set(attributes)
    told = {ours: theirs for ours, theirs in reading.options.columns.items() if theirs}
    found: set[str] = set()
    further = defaultdict[str, list[pa.Table]](list)
    for table in label_tables(sources, reading):
        key, index = id_column(table, len(sources) > 1)
        # Of several tables, each has only some of the columns that the options name.
        wanted = [
            ours for ours in (*SINGLE_VALUED, *MANY_VALUED) if ours not in told or table.named(told[ours])
        ]
        segment = segment_column(table)
        columns = {ours: column for ours in wanted if (column := table.find(ours)) is not None}
        for name in attributes:
            for column in table.named(name)[:1]:
                missing.discard(name)
                if not any(columns.get(ours) == column for ours in MANY_VALUED):
                    columns[f"{name} (attribute)" if name in SINGLE_VALUED else name] = table.use(
                        name, column
                    )
        check_labels(table, bool(columns))
        flags = one_hot_columns(table)
        found |= set(columns)
        others = {f"{table.names[n]} (other)": n for n in (*flags, *segment)}
        spare = _spare_columns(table, key, *columns.values(), *others.values())
        ids = load_ids(table, labels, key, index, columns | others, list(spare.values()))
        if (segments := read_segments(table, segment)) is not None:
            ids = _offers(labels, ids, segments.values(), str(reading.split_by))
        for name, rows in read_one_hot(table, flags).items() if flags else ():
            labels.state("one-hot", ids.take(rows), pa.repeat(pa.scalar(name, TEXT), len(rows)))
        for ours, column in columns.items():
            if ours in SINGLE_VALUED:
                labels.state(ours, ids, _single(ours, table, column))
            else:
                _state_many(labels, ours, ids, table, column)
        # In a table with several rows an item, such as one of tags, other columns describe the rows.
        for name, column in spare.items() if pc.count_distinct(ids).as_py() == len(ids) else ():
            if not pa.types.is_nested(table.data[column].type):
                further[name].append(
                    pa.table(
                        {"id": ids, "value": with_iso_dates(spare_labels(table, column), table, column)}
                    ).drop_null()
                )
    require_rows(reading)
    # Columns of 0 and 1 are the categories only if no file names any.
    if (one_hot := labels.statements.pop("one-hot", None)) and "categories" not in found:
        labels.statements["categories"] = one_hot
        found.add("categories")
        reading.warn(
            "assumed_categories",
            "categories" not in told,
            "Columns of items that hold only 0 and 1 were read as categories. If they are not, set "
            f'{reading.option("columns")} to {{"categories": null}}.',
        )
    if absent := sorted(
        missing | {theirs for ours, theirs in told.items() if ours not in {*found, "item_id"}}
    ):
        raise InputError(
            "missing_column", f"The options name {quoted(absent)}, but no file of items has such a column."
        )
    if labels.statements.get("categories") and not reading.options.list_separator:
        stated = pa.concat_tables(labels.statements["categories"])
        labels.statements["categories"] = [split_categories(stated, reading)]
    unify_spellings(labels, set(labels.statements) - {"title", "text"}, reading)
    settle(labels, [name for name in SINGLE_VALUED if name in found], MUST_AGREE, reading)
    for name, parts in further.items():
        if pc.count_distinct((stated := pa.concat_tables(parts))["id"]).as_py() == len(stated):
            labels.single[COLUMN_PREFIX + name] = stated
    return labels


def _spare_columns(table: Table, *used: int) -> dict[str, int]:
    """By name, the other columns, which may form item groups."""
    return {bare(table.names[n]): n for n in table.others(*used)[:MOST_SPARE_COLUMNS]}


def _single(ours: str, table: Table, column: int) -> pa.Array:
    if ours == "eligible":
        return _truths(table, column)
    if ours == "merit":
        merit = as_numbers_or_blanks(table.data[column], table, column)
        if (wrong := (merit < 0) | np.isinf(merit)).any():
            raise table.fault("invalid_number", column, int(wrong.argmax()), "merit must be zero or more.")
        return number_labels(merit)
    if ours != "provider":
        return single_values(table, column, False)
    if pc.any(pc.match_substring_regex(read_labels(table, column), PRINTED_LIST)).as_py():
        table.data[column] = _with_bars(table, column)
    return read_labels(table, column)


def _with_bars(table: Table, column: int) -> pa.ChunkedArray:
    """Only a printed list is split at its commas, which may otherwise be part of a name."""
    text = single_values(table, column, True)
    is_printed = np.asarray(pc.match_substring_regex(text, PRINTED_LIST).fill_null(False), bool)
    entries = read_entries(table.subset(is_printed), column, "|")
    lists = pa.LargeListArray.from_arrays(np.append(0, np.cumsum(entries.sizes)), as_labels(entries.values))
    return pa.chunked_array(
        [pc.replace_with_mask(text, is_printed, pc.binary_join(lists, pa.scalar("|", TEXT)))]
    )


def _offers(labels: Labels, items: pa.Array, segments: pa.Array, key: str) -> pa.Array:
    """An item has an id of its own in each segment, so that what segments state of it never conflicts."""
    pieces = items, f" ({key} = ", folded(segments).fill_null(""), ")", ""
    ids = pc.binary_join_element_wise(*(pa.scalar(n, TEXT) if isinstance(n, str) else n for n in pieces))
    labels.offers.append(pa.table({"id": ids, "item": items, "segment": segments}))
    return ids


def _truths(table: Table, column: int) -> pa.Array:
    text = read_labels(table, column).to_pandas()
    truths = text.str.lower().map(TRUTHS)
    if (unclear := truths.isna() & text.notna()).any():
        row = int(unclear.argmax())
        raise table.fault("invalid_value", column, row, f"{text[row][:80]!r} is neither true nor false.")
    return pa.array(truths, TEXT, from_pandas=True)


def _state_many(labels: Labels, ours: str, ids: pa.Array, table: Table, column: int) -> None:
    separators = "|" if ours in NEVER_SPLIT_ON_COMMAS or _has_row_each(ids, table, column) else "|,;"
    entries = read_entries(table, column, separators)
    rows, values = entries.rows(), entries.values
    while is_list(values):
        inner = flattened(values)
        rows, values = np.repeat(rows, inner.sizes), inner.values
    if pa.types.is_struct(values.type) and values.type.get_field_index("name") >= 0:
        values = pc.struct_field(values, "name")
    if pa.types.is_struct(values.type) and ours == "categories":
        raise table.fault("invalid_list", column, 0, "it holds objects with no name. Write plain lists.")
    names = checked_labels(as_labels(values), table, column, rows)
    names = pc.utf8_lower(names) if ours == "tags" else names
    labels.state(ours, ids.take(rows), pc.if_else(pc.equal(names, NO_CATEGORY), pa.scalar(None, TEXT), names))


def _has_row_each(ids: pa.Array, table: Table, column: int) -> bool:
    """Whether items take several rows to give several values, in which case a comma is part of a value."""
    if pc.count_distinct(ids).as_py() == len(ids):
        return False
    stated = pa.table({"id": ids, "value": single_values(table, column, True)}).drop_null()
    return bool(len(stated.group_by(["id", "value"]).aggregate([])) > pc.count_distinct(stated["id"]).as_py())
