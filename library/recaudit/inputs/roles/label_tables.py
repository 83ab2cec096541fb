"""Reads the ids and the cells of a table of items or users."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Ints
from recaudit.core.errors import InputError
from recaudit.inputs.columns.id_columns import check_length, read_ids
from recaudit.inputs.columns.ids import SPECIAL_MESSAGE, row_numbers, special_tokens
from recaudit.inputs.columns.sequences import flattened, is_list
from recaudit.inputs.columns.values import as_numbers_or_blanks, number_labels
from recaudit.inputs.formats.parts import tables_of
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import ERROR_CELL, NO_TEXT, TEXT, as_labels, as_text, decoded, is_text
from recaudit.inputs.meaning.samples import sample_of
from recaudit.inputs.reading import MOST_KINDS, Reading
from recaudit.inputs.roles.labels import Labels

MARKED_NUMBER = re.compile(r"-?[\d.]+,[\d.,]+")
# MovieLens' files with :: have no header. They are known by their role and width.
MOVIELENS_COLUMNS = {
    ("items", 3): ("item_id", "title", "categories"),
    ("items", 4): ("user_id", "item_id", "tags", "timestamp"),
    ("users", 5): ("user_id", "gender", "age", "occupation", "zip"),
}


def label_tables(sources: list[Source], reading: Reading) -> Iterable[Table]:
    """A joined table that lacks the columns of `options.where` follows those that have them."""
    if not reading.where:
        return tables_of(sources, reading)
    tables = list(tables_of(sources, reading))
    lacking = [table for table in tables if not any(map(table.named, reading.where))]
    for table in lacking if len(lacking) < len(tables) else ():
        table.is_filtered = False
    return sorted(tables, key=lambda table: not table.is_filtered)


def id_column(table: Table, is_one_of_several: bool) -> tuple[int, bool]:
    """The column, and whether it is only an index that pandas saved."""
    ours = f"{table.reading.side}_id"
    is_movielens = table.facts.get("separator") == "::"
    table.assume(
        MOVIELENS_COLUMNS.get((table.reading.role, len(table.names)), [ours]) if is_movielens else [ours]
    )
    if is_one_of_several and not table.named(table.told.get(ours) or ours):
        table.told.pop(ours, None)
    if (column := table.find(ours, "id")) is not None:
        return column, False
    if (column := table.index_column()) is not None:
        return table.use(ours, column), True
    raise table.missing(ours)


def load_ids(
    table: Table, labels: Labels, key: int, is_index: bool, columns: dict[str, int], spare: Sequence[int] = ()
) -> pa.Array:
    table.load(key, *(column for column in columns.values() if column not in spare), spare=spare)
    read = read_ids(table, key)
    table.data[key] = pa.chunked_array([read.values()])
    is_kept = ~special_tokens(read.distinct)[read.codes]
    table.keep(is_kept, "special_tokens", SPECIAL_MESSAGE.format(role=table.reading.role))
    read = read if is_kept.all() else read.take(np.flatnonzero(is_kept))
    if not table.is_filtered:
        is_kept = read.numbers(labels.ids()) >= 0
        table.keep(is_kept, "where")
        read = read.take(np.flatnonzero(is_kept))
    ids = read.values()
    if is_index and ids.equals(row_numbers(0, len(ids))):
        raise table.missing(f"{table.reading.side}_id")
    if len(read.names) < len(read):
        values = [ids, *(single_values(table, column, False) for column in columns.values())]
        rows = pa.table(values, list(map(str, range(len(values)))))
        repeats = len(rows) - len(rows.group_by(rows.column_names).aggregate([]))
        # Tags repeat by nature, as several users give an item the same one.
        message = None if "tags" in columns else f"Repeated rows of {table.reading.role} were counted once."
        table.reading.drop("duplicate_rows", repeats, message)
    if table.rows:
        labels.tables[frozenset(columns)].append(read.names)
    return ids


def single_values(table: Table, column: int, is_label: bool) -> pa.Array:
    values = table.data[column]
    if is_list(values):
        entries = flattened(values)
        lists = pa.LargeListArray.from_arrays(
            np.append(0, np.cumsum(entries.sizes)), as_text(entries.values).fill_null("")
        )
        values = pc.binary_join(lists, pa.scalar("|" if is_label else " ", TEXT))
    if is_label:
        return as_labels(values)
    return pc.if_else(pc.match_substring_regex(text := as_text(values), ERROR_CELL), NO_TEXT, text)


def spare_labels(table: Table, column: int) -> pa.Array:
    """Of a column that no option names. Quantities such as 1.200,5 become plain, for thresholds to divide.

    The first rows decide, so that all batches agree. A few values such as 1,2 may as well be codes.
    """
    first = set(sample_of(table, column).filled) if is_text(decoded(table.data[column])) else ()
    if len(first) > MOST_KINDS and any(map(MARKED_NUMBER.fullmatch, first)):
        with suppress(InputError):
            return number_labels(as_numbers_or_blanks(table.data[column], table, column))
    return single_values(table, column, True)


def read_labels(table: Table, column: int) -> pa.Array:
    return checked_labels(single_values(table, column, True), table, column, np.arange(table.rows))


def checked_labels(labels: pa.Array, table: Table, column: int, rows: Ints) -> pa.Array:
    """Labels that a number depends on. A spreadsheet's error is none."""
    check_length("max_label_length", labels, table, column, lambda entry: int(rows[entry]))
    is_error = pc.match_substring_regex(labels, ERROR_CELL)
    message = (
        f"Error cells such as #N/A in {table.names[column]!r} of {table.reading.role} were read as blank."
    )
    table.reading.warn("error_cells", pc.sum(is_error).as_py() or 0, message)
    return pc.if_else(is_error, NO_TEXT, labels)
