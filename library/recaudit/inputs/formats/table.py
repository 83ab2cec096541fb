"""One file as a table: finding our columns in it, loading only those, and naming a place for a message."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.inputs.formats.spellings import SPELLINGS, SURE_ID_TIERS, UNNAMED_INDEX, count_known, plain
from recaudit.inputs.formats.text import TEXT, Values, as_labels, decoded, is_text
from recaudit.inputs.options import ReadOptions
from recaudit.inputs.reading import ID_KINDS, MOST_KINDS, Reading, quoted

SHOWN_UNUSED = 50
CHECKED_UNUSED = 1000
NEEDED = {"interactions": ("user_id", "item_id", "rating", "weight"), "lists": ("user_id",)}
NULL_MESSAGE = "Rows of {role} whose user, item or rating stands for nothing were left out."
Loaded = tuple[list[pa.ChunkedArray], Callable[[int], str]]
"""The columns asked for, and a function that says where in the file a row of them stands."""


def by_row(row: int) -> str:
    return f"row {row + 1}"


def labels_of(given: Any) -> pa.Array:
    """A value or values of the options, spelled as the files' labels are."""
    values = given if isinstance(given, list) else [given]
    return as_labels(pa.array([None if value is None else str(value) for value in values], TEXT))


def check_columns(name: str, count: int) -> None:
    check_limit("max_columns", count, f"The number of columns in {name}")


@dataclass
class Table:
    """Columns are known by their position, as files repeat and omit names."""

    name: str
    reading: Reading
    names: list[str]
    loader: Callable[[list[int]], Loaded]
    facts: dict[str, Any]
    """How the file was read, for the report."""
    has_names: bool = True
    peek: Callable[[int], Values] = lambda _column: pa.nulls(0)
    """The first values of a column, from the same rows for each."""
    is_array: bool = False
    """A bare array, whose columns may as well be items or ranks as a table's."""
    batches: Callable[[list[int], int], Iterator[Loaded]] | None = None
    """Gives some columns about so many rows at a time, if the format can."""
    data: dict[int, pa.ChunkedArray] = field(default_factory=dict)
    told: dict[str, str | None] = field(init=False)
    """The columns that the options name."""
    hidden: set[int] = field(default_factory=set)
    """Columns of objects, whose fields are columns of their own."""
    short_names: dict[int, str] = field(default_factory=dict)
    """What such fields are known by."""
    spare: set[int] = field(default_factory=set)
    """Columns that were loaded only to be looked at."""
    is_filtered: bool = True
    """Whether `options.where` applies."""
    rows: int = 0
    where: Callable[[int], str] = by_row

    def __post_init__(self) -> None:
        check_columns(self.name, len(self.names))
        self.names = [name.replace("\0", "") for name in self.names]
        self.facts.update(columns={}, rows=0)
        self.reading.files.append(self.facts)
        self.reading.opened = self
        self.told = {str(ours): theirs for ours, theirs in self.reading.options.columns.items()}
        given = self.reading.options.names
        if given and not (self.has_names and count_known(self.names, ReadOptions())):
            if len(given) != len(self.names):
                raise InputError(
                    "column_count",
                    f"{self.name} has {len(self.names)} columns, but "
                    f"{self.reading.option('names')} has {len(given)}.",
                )
            self.names, self.has_names = list(given), True
        if self.reading.role == "users" and not self.reading.only_ids:
            # The search goes through every pair of them.
            what = f"The number of columns in {self.name} that {self.reading.option('ignore')} does not name"
            check_limit("max_user_columns", len(self.others()), what)

    def assume(self, names: Sequence[str]) -> None:
        """Gives a file with no header its role's usual columns."""
        if self.has_names:
            return
        needs_only_ids = self.reading.spec.kind in ID_KINDS
        if len(self.names) == 1 < len(names):
            raise InputError(
                "missing_column",
                f"{self.name} has one column, where {self.reading.role} needs {names[0]} and {names[1]}. "
                f"If it is text, set {self.reading.option('separator')}.",
            )
        if len(names) < len(self.names) or (self.is_array and len(self.names) > 1):
            raise InputError(
                "missing_header",
                f"{self.name} has no header that names its {len(self.names)} columns. "
                f"Add one, or list them in {self.reading.option('names')}."
                + self.reading.lines_advice()
                * (needs_only_ids and "separator" in self.facts),
            )
        if len(self.names) == 1 and needs_only_ids and self._holds_rows_of_numbers():
            self.reading.refuse(
                InputError(
                    "ragged_row",
                    f"{self.name} has lines of several numbers, and no header.{self.reading.lines_advice()} "
                    f'If each whole line is an id, set {self.reading.option("names")} to ["{names[0]}"].',
                )
            )
        self.names = list(names[: len(self.names)])
        # A single column is clear, unless its first line is a header that would join the catalogue.
        is_guess = len(self.names) > 1 or (self.reading.role == "items" and self.facts["format"] == "csv")
        self.reading.warn(
            "assumed_columns",
            len(self.names) if is_guess else 0,
            f"With no header, the columns of {self.reading.role} were taken as {', '.join(self.names)}. "
            f"If that is wrong, set {self.reading.option('names')}.",
        )

    def _holds_rows_of_numbers(self) -> bool:
        if not is_text(lines := decoded(self.peek(0))):
            return False
        return 2 * (pc.sum(pc.match_substring_regex(lines, r"^\d+([ \t]+\d+)+\s*$")).as_py() or 0) >= len(
            lines
        )

    def find(self, ours: str, *also: str, fits: Callable[[int], bool] | None = None) -> int | None:
        """The column for `ours`: the one in the options, else by its spellings, else by those of `also`."""
        told = self.told
        if ours in told:
            theirs = told[ours]
            return None if theirs is None else self.use(ours, self.told_column(theirs, ours))
        taken = {plain(name) for name in told.values() if name}
        used = {name for column, name in self.facts["columns"].items() if column != ours}
        free = {n: plain(self.names[n]) for n in self.others() if self.names[n] not in used}
        own, further = SPELLINGS[ours], [tier for column in also for tier in SPELLINGS[column]]
        sure = SURE_ID_TIERS if "id" in also else len(own)
        for names in (
            free,
            {n: name for n, name in self.short_names.items() if n in free and free[n] not in taken},
        ):
            for tier in (*own[:sure], *further, *own[sure:]):
                spellings = set(tier.split()) - taken
                matches = [n for n, name in names.items() if name in spellings and (not fits or fits(n))]
                if matches:
                    return self.use(ours, self.only(ours, matches))
        return None

    def short_name(self, column: int) -> str:
        return self.short_names.get(column) or plain(self.names[column])

    def require(self, ours: str, *also: str) -> int:
        found = self.find(ours, *also)
        if found is None:
            raise self.missing(ours)
        return found

    def index_column(self) -> int | None:
        """The column in which pandas saved an index that had no name."""
        unnamed = [
            n for n, name in enumerate(self.names) if UNNAMED_INDEX.fullmatch(name) and (name or not n)
        ]
        return unnamed[-1] if unnamed and len(self.names) > 1 else None

    def named(self, name: str) -> list[int]:
        exact = [column for column, theirs in enumerate(self.names) if theirs == name]
        return exact or [column for column, theirs in enumerate(self.names) if plain(theirs) == plain(name)]

    def others(self, *chosen: int | None) -> list[int]:
        """The named columns besides those chosen."""
        skipped, ignored = {*chosen, *self.hidden}, set(map(plain, self.reading.options.ignore))
        return [
            n
            for n, name in enumerate(self.names)
            if n not in skipped
            and not UNNAMED_INDEX.fullmatch(name)
            and not (ignored and plain(name) in ignored)
        ]

    def unused(self, *chosen: int | None) -> list[int]:
        """The named columns that have been given no meaning so far. Unless they are labels, the first few."""
        used = set(self.facts["columns"].values())
        unused = [n for n in self.others(*chosen, *self.conditions()) if self.names[n] not in used]
        return unused if self.reading.spec.kind == "labels" else unused[:CHECKED_UNUSED]

    def conditions(self) -> dict[int, str]:
        """The columns that `options.where` names, by the file's name for them or by ours."""
        columns = {}
        for name in self.reading.where if self.is_filtered else ():
            if not (found := self.named(name) or self.named(self.facts["columns"].get(name, name))):
                raise InputError(
                    "missing_column",
                    f"{self.name} has no column {name!r}, which options.where.{self.reading.role} names; "
                    f"its columns are {quoted(self.names, 20)}.",
                )
            columns[self.only(name, found)] = name
        return columns

    def use(self, ours: str, column: int) -> int:
        self.facts["columns"][ours] = self.names[column]
        return column

    def add_column(self, name: str, make: Callable[[Values, int], Values], source: int = 0) -> None:
        """Adds a column that the file implies. `make` gets rows of `source` and the first one's number."""
        added, load_stored, stored_batches, peek = len(self.names), self.loader, self.batches, self.peek

        def stored(columns: list[int]) -> list[int]:
            return list(dict.fromkeys(source if column == added else column for column in columns))

        def completed(columns: list[int], loaded: Loaded, start: int) -> Loaded:
            arrays = dict(zip(stored(columns), loaded[0], strict=True))
            if added in columns:
                made = make(arrays[source], start)
                arrays[added] = pa.chunked_array([made]) if isinstance(made, pa.Array) else made
            return [arrays[column] for column in columns], loaded[1]

        def batches(columns: list[int], rows: int) -> Iterator[Loaded]:
            start = 0
            for loaded in stored_batches(stored(columns), rows) if stored_batches else ():
                yield completed(columns, loaded, start)
                start += len(loaded[0][0])

        self.names, self.batches = [*self.names, name], batches if stored_batches else None
        self.loader = lambda columns: completed(columns, load_stored(stored(columns)), 0)
        self.peek = lambda column: make(peek(source), 0) if column == added else peek(column)

    def load(self, *columns: int | None, spare: Sequence[int] = ()) -> None:
        """Loads the rows that `options.where` keeps. The `spare` columns do not count as used."""
        conditions = self.conditions()
        self.spare.update(set(spare) - {*columns, *conditions})
        wanted = list(dict.fromkeys(n for n in (*columns, *conditions, *spare) if n is not None))
        arrays, self.where = self.loader(wanted)
        self.data, self.rows = dict(zip(wanted, arrays, strict=True)), len(arrays[0])
        self.facts["rows"] += self.rows
        self.note_unused(*columns)
        if self.reading.options.null_values and not self.reading.only_ids:
            self._blank_null_values()
        if conditions:
            self.keep(np.logical_and.reduce([self._meets(*entry) for entry in conditions.items()]), "where")

    def null_values(self, column: int) -> pa.Array | None:
        """None if the options do not say what stands for nothing in this column."""
        ours = [name for name, theirs in self.facts["columns"].items() if theirs == self.names[column]]
        given = self.reading.null_values(self.names[column], *ours)
        return None if given is None else labels_of(given)

    def _blank_null_values(self) -> None:
        """A row is then left out if it says nothing without that value. An impression still counts."""
        needed = {self.facts["columns"].get(ours) for ours in NEEDED.get(self.reading.spec.kind, ())}
        if self.reading.spec.kind == "labels":
            needed = {self.facts["columns"].get(f"{self.reading.side}_id")}
        is_kept = np.ones(self.rows, bool)
        for column, values in self.data.items():
            if not (words := self.null_values(column)) or pa.types.is_nested(values.type):
                continue
            distinct = (values := decoded(values)).unique()
            if len(matching := distinct.filter(pc.is_in(as_labels(distinct), words))):
                is_null = pc.is_in(values, matching)
                self.data[column] = pc.if_else(is_null, pa.scalar(None, values.type), values)
                is_kept &= ~(is_null.to_numpy() & (self.names[column] in needed))
        self.keep(is_kept, "null_values", NULL_MESSAGE.format(role=self.reading.role))

    def note_unused(self, *used: int | None) -> None:
        self.facts.pop("unused", None)
        if unused := self.unused(*used):
            self.facts["unused"] = [self.names[n][:80] for n in unused[:SHOWN_UNUSED]]

    def keep(self, mask: Bools, reason: str, message: str | None = None) -> None:
        """Drops the other rows, and counts them. Messages still name the places in the file."""
        if not mask.all():
            kept = self.subset(mask)
            self.reading.drop(reason, self.rows - kept.rows, message)
            self.data, self.rows, self.where = kept.data, kept.rows, kept.where

    def subset(self, mask: Bools) -> "Table":
        """Some of the loaded rows."""
        some, rows, where = copy.copy(self), np.flatnonzero(mask), self.where
        some.data = {column: decoded(values).filter(mask) for column, values in self.data.items()}
        some.rows, some.where = len(rows), lambda row: where(int(rows[row]))
        return some

    def _meets(self, column: int, name: str) -> Bools:
        values, given = decoded(self.data[column]), self.reading.where[name]
        if pa.types.is_nested(values.type):
            raise InputError(
                "invalid_options", f"{self.name}: options.where cannot test the lists in {name!r}."
            )
        distinct = values.unique()
        labels = as_labels(distinct)
        held = self.reading.held.setdefault(name, set())
        held.update(label or "" for label in labels[: max(0, MOST_KINDS + 1 - len(held))].to_pylist())
        matching = distinct.filter(pc.is_in(labels, labels_of(given)))
        return np.asarray(pc.is_in(values, matching).to_numpy(), bool)

    def missing(self, ours: str) -> InputError:
        return InputError(
            "missing_column",
            f"{self.name} has no {ours} column; its columns are {quoted(self.names, 20)}. "
            f'Name it in {self.reading.option("columns")}, as in {{"{ours}": "its name"}}, or, if the file '
            f"has no header, list its columns in {self.reading.option('names')}.",
        )

    def fault(self, code: str, column: int, row: int, cause: str) -> InputError:
        return InputError(
            code, f"{self.name}, {self.where(int(row))}, column {self.names[column]!r}: {cause}"
        )

    def told_column(self, theirs: str, ours: str, option: str = "columns") -> int:
        if matches := self.named(theirs):
            return self.only(ours, matches)
        raise InputError(
            "missing_column",
            f"{self.name} has no column {theirs!r}, which {self.reading.option(option)} gives for {ours}; "
            f"its columns are {quoted(self.names, 20)}.",
        )

    def only(self, ours: str, matches: list[int]) -> int:
        if len(matches) > 1:
            raise InputError(
                "ambiguous_column",
                f"{self.name}: any of the columns {quoted(self.names[n] for n in matches)} could be {ours}. "
                f"Choose one in {self.reading.option('columns')}, or rename the others.",
            )
        return matches[0]
