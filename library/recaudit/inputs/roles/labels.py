"""Reads the `items` and `users` tables.

Every file is taken as a set of statements "this id has this value in this column". Pooling them appends parts
and joins tables alike, and lets a file give a row to each of an item's categories or tags.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Ints, Sparse
from recaudit.core.errors import InputError
from recaudit.data.snapshot import Categories
from recaudit.inputs.columns.ids import (
    SPECIAL_MESSAGE,
    check_length,
    positions,
    read_ids,
    row_numbers,
    special_tokens,
    union,
)
from recaudit.inputs.columns.sequences import flattened, is_list, read_entries
from recaudit.inputs.columns.values import as_numbers_or_blanks
from recaudit.inputs.formats.parts import require_rows, tables_of
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.spellings import bare, plain
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import ERROR_CELL, NO_TEXT, TEXT, as_labels, as_text
from recaudit.inputs.meaning.likeness import check_labels
from recaudit.inputs.reading import Reading, quoted
from recaudit.inputs.roles.one_hot import one_hot_columns, read_one_hot

SINGLE_VALUED = ("title", "text", "provider", "eligible")
MANY_VALUED = ("categories", "tags", "authors", "directors", "actors", "artists", "brands", "publishers")
# A comma in these is part of a name.
NEVER_SPLIT_ON_COMMAS = ("brands", "publishers")
NO_CATEGORY = "(no genres listed)"
TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), "true") | dict.fromkeys(
    ("false", "f", "no", "n", "0"), "false"
)
# MovieLens' files with :: have no header. They are known by their role and width.
MOVIELENS_COLUMNS = {
    ("items", 3): ("item_id", "title", "categories"),
    ("items", 4): ("user_id", "item_id", "tags", "timestamp"),
    ("users", 5): ("user_id", "gender", "age", "occupation", "zip"),
}


@dataclass
class Labels:
    tables: dict[frozenset[str], list[pa.Array]] = field(default_factory=lambda: defaultdict(list))
    """The ids of each file, by its columns: files with the same columns are parts of one table."""
    statements: dict[str, list[pa.Table]] = field(default_factory=lambda: defaultdict(list))
    single: dict[str, pa.Table] = field(default_factory=dict)
    """Columns settled to one value an id."""
    spellings: dict[str, pa.Table] = field(default_factory=dict)
    """If these are only some of the ids: by column, each value with its count among all."""

    def ids(self) -> pa.Array:
        return union(ids for parts in self.tables.values() for ids in parts)

    def state(self, column: str, ids: pa.Array, values: pa.Array) -> None:
        self.statements[column].append(pa.table({"id": ids, "value": values}).drop_null())

    def frame(self, everyone: pa.Array) -> pd.DataFrame:
        columns = {
            name: stated["value"].take(pc.index_in(everyone, stated["id"])).to_pandas()
            for name, stated in self.single.items()
        }
        return pd.DataFrame(columns, pd.RangeIndex(len(everyone)), dtype=str)

    def members(self, column: str, everyone: pa.Array) -> Categories | None:
        if not sum(map(len, self.statements.get(column, ()))):
            return None
        stated = pa.concat_tables(self.statements[column])
        names = stated["value"].unique().sort()
        cells = positions(stated["id"], everyone), positions(stated["value"], names)
        members = Sparse((np.ones(len(stated)), cells), (len(everyone), len(names)))
        members.data[:] = 1
        return Categories(names.to_pylist(), members)

    def attributes(self, everyone: pa.Array) -> dict[str, Categories]:
        kinds = sorted(set(self.statements) - {"categories"})
        return {kind: members for kind in kinds if (members := self.members(kind, everyone))}


def read_items(sources: list[Source], reading: Reading, attributes: list[str]) -> Labels:
    labels, missing = Labels(), set(attributes)
    told = {ours: theirs for ours, theirs in reading.options.columns.items() if theirs}
    found: set[str] = set()
    for table in _tables(sources, reading):
        key, index = _id_column(table, len(sources) > 1)
        # Of several tables, each has only some of the columns that the options name.
        wanted = [
            ours for ours in (*SINGLE_VALUED, *MANY_VALUED) if ours not in told or table.named(told[ours])
        ]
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
        ids = _load(table, labels, key, index, columns | {f"{table.names[n]} (flag)": n for n in flags})
        for name, rows in read_one_hot(table, flags).items() if flags else ():
            labels.state("one-hot", ids.take(rows), pa.repeat(pa.scalar(name, TEXT), len(rows)))
        for ours, column in columns.items():
            if ours in SINGLE_VALUED:
                labels.state(
                    ours,
                    ids,
                    _truths(table, column)
                    if ours == "eligible"
                    else _label(table, column)
                    if ours == "provider"
                    else _single(table, column, False),
                )
            else:
                _state_many(labels, ours, ids, table, column)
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
    _unify_spellings(labels, set(labels.statements) - {"title", "text"}, reading)
    _settle(labels, [name for name in SINGLE_VALUED if name in found], ("provider", "eligible"), reading)
    return labels


def read_users(
    sources: list[Source], reading: Reading, grouped_by: Collection[str], binned: Collection[str]
) -> Labels:
    return settle_users(state_users(sources, reading, grouped_by, binned), grouped_by, reading)


def state_users(
    sources: list[Source], reading: Reading, grouped_by: Collection[str], binned: Collection[str]
) -> Labels:
    """What the files state, before any row is held against another."""
    labels = Labels()
    spelled = {plain(name): name for name in grouped_by}
    for table in _tables(sources, reading):
        key, index = _id_column(table, len(sources) > 1)
        columns: dict[str, int] = {}
        for column in table.others(key):
            theirs = bare(table.names[column])
            name = spelled.setdefault(plain(theirs) or theirs, theirs)
            if name in columns and name in grouped_by:
                raise InputError(
                    "ambiguous_column", f"{table.name} has two columns called {name!r}. Rename one."
                )
            if name in grouped_by:
                table.use(name, column)
            columns.setdefault(name, column)
        check_labels(table, any(name in grouped_by for name in columns))
        ids = _load(
            table, labels, key, index, columns, [n for name, n in columns.items() if name not in grouped_by]
        )
        for name, column in columns.items():
            values = _label(table, column) if name in grouped_by else _single(table, column, True)
            if name in binned:
                numbers = as_numbers_or_blanks(table.data[column], table, column)
                values = as_labels(pa.array(numbers, from_pandas=True))
            labels.state(name, ids, values)
    require_rows(reading)
    return labels


def settle_users(labels: Labels, grouped_by: Collection[str], reading: Reading) -> Labels:
    _unify_spellings(labels, grouped_by, reading)
    _settle(labels, sorted(labels.statements), grouped_by, reading)
    return labels


def eligible_mask(labels: Labels, everyone: pa.Array) -> Bools:
    offered = positions(everyone, labels.ids()) >= 0
    if (stated := labels.single.pop("eligible", None)) is not None:
        offered[positions(stated.filter(pc.equal(stated["value"], "false"))["id"], everyone)] = False
    return offered


def _tables(sources: list[Source], reading: Reading) -> Iterable[Table]:
    """A joined table that lacks the columns of `options.where` follows those that have them."""
    if not reading.where:
        return tables_of(sources, reading)
    tables = list(tables_of(sources, reading))
    lacking = [table for table in tables if not any(map(table.named, reading.where))]
    for table in lacking if len(lacking) < len(tables) else ():
        table.is_filtered = False
    return sorted(tables, key=lambda table: not table.is_filtered)


def _id_column(table: Table, is_one_of_several: bool) -> tuple[int, bool]:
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


def _load(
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
        values = [ids, *(_single(table, column, False) for column in columns.values())]
        rows = pa.table(values, list(map(str, range(len(values)))))
        repeats = len(rows) - len(rows.group_by(rows.column_names).aggregate([]))
        # Tags repeat by nature, as several users give an item the same one.
        message = None if "tags" in columns else f"Repeated rows of {table.reading.role} were counted once."
        table.reading.drop("duplicate_rows", repeats, message)
    if table.rows:
        labels.tables[frozenset(columns)].append(read.names)
    return ids


def _single(table: Table, column: int, is_label: bool) -> pa.Array:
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


def _label(table: Table, column: int) -> pa.Array:
    return _checked(_single(table, column, True), table, column, np.arange(table.rows))


def _checked(labels: pa.Array, table: Table, column: int, rows: Ints) -> pa.Array:
    """Labels that a number depends on. A spreadsheet's error is none."""
    check_length("max_label_length", labels, table, column, lambda entry: int(rows[entry]))
    is_error = pc.match_substring_regex(labels, ERROR_CELL)
    message = (
        f"Error cells such as #N/A in {table.names[column]!r} of {table.reading.role} were read as blank."
    )
    table.reading.warn("error_cells", pc.sum(is_error).as_py() or 0, message)
    return pc.if_else(is_error, NO_TEXT, labels)


def _truths(table: Table, column: int) -> pa.Array:
    text = _label(table, column).to_pandas()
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
    names = _checked(as_labels(values), table, column, rows)
    names = pc.utf8_lower(names) if ours == "tags" else names
    labels.state(ours, ids.take(rows), pc.if_else(pc.equal(names, NO_CATEGORY), pa.scalar(None, TEXT), names))


def _has_row_each(ids: pa.Array, table: Table, column: int) -> bool:
    """Whether items take several rows to give several values, in which case a comma is part of a value."""
    if pc.count_distinct(ids).as_py() == len(ids):
        return False
    stated = pa.table({"id": ids, "value": _single(table, column, True)}).drop_null()
    return bool(len(stated.group_by(["id", "value"]).aggregate([])) > pc.count_distinct(stated["id"]).as_py())


def count_spellings(values: pa.ChunkedArray) -> pa.Table:
    return pa.table(pc.value_counts(values).flatten(), ["value", "count"])


def _unify_spellings(labels: Labels, columns: Collection[str], reading: Reading) -> None:
    """Labels that were typed differently, as Comedy and COMEDY, take the commonest spelling."""
    for column in sorted(set(columns) & set(labels.statements)):
        stated = pa.concat_tables(labels.statements[column])
        spellings = labels.spellings.get(column) or count_spellings(stated["value"])
        ranked = spellings.sort_by([("count", "descending"), ("value", "ascending")])[
            "value"
        ].combine_chunks()
        folded = pc.utf8_lower(pc.utf8_normalize(ranked, "NFKC"))
        keys = pc.replace_substring_regex(pc.utf8_rtrim(folded, "."), r"\s+", " ")
        if merged := len(keys) - pc.count_distinct(keys).as_py():
            usual = ranked.take(pc.index_in(keys, keys))
            labels.statements[column] = [
                stated.set_column(1, "value", usual.take(pc.index_in(stated["value"], ranked)))
            ]
            message = f"Labels of {column} that differ only in case, spacing or a final point were merged."
            reading.warn("merged_labels", merged, message)


def _settle(labels: Labels, columns: list[str], must_agree: Collection[str], reading: Reading) -> None:
    """Gives each id one value in each of the columns. Where a number depends on it, a conflict is refused."""
    for column in columns:
        stated = pa.concat_tables(labels.statements.pop(column))
        if pc.count_distinct(stated["id"]).as_py() < len(stated):
            spans = stated.group_by("id").aggregate([("value", "min"), ("value", "max")]).sort_by("id")
            conflicts = spans.filter(pc.not_equal(spans["value_min"], spans["value_max"]))
            if len(conflicts) and column in must_agree:
                first = conflicts.slice(0, 1).to_pylist()[0]
                raise InputError(
                    "conflicting_values",
                    f"{', '.join(file['name'] for file in reading.files[:3])}: "
                    f"the id {first['id']!r} has both "
                    f"{first['value_min']!r} and {first['value_max']!r} as its {column}. Keep one row an id.",
                )
            message = (
                f"Some ids in {reading.role} have several values of {column}; the first as text was kept."
            )
            reading.warn("conflicting_values", len(conflicts), message)
            stated = pa.table({"id": spans["id"], "value": spans["value_min"]})
        labels.single[column] = stated
