"""Gives ids to the rows of arrays and matrices: from `user_ids` and `item_ids`, or by their numbers."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Ints
from recaudit.core.errors import InputError
from recaudit.inputs.columns.id_columns import read_ids
from recaudit.inputs.columns.ids import Ids, joined
from recaudit.inputs.columns.values import read_numbers
from recaudit.inputs.formats.parts import require_rows, tables_of
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import TEXT, as_text
from recaudit.inputs.reading import Reading, quoted


def read_id_list(sources: list[Source], reading: Reading) -> Ids:
    """Ids in the order of the rows that they name."""
    parts = [_read_part(table) for table in tables_of(sources, reading)]
    require_rows(reading)
    ids = joined([ids for ids, _ in parts])
    if any(rows is None for _, rows in parts):
        return ids
    rows = np.concatenate([rows for _, rows in parts if rows is not None])
    order = np.argsort(rows)
    if rows.min() not in (0, 1) or (np.diff(rows[order]) != 1).any():
        file = reading.files[0]
        raise InputError(
            "invalid_row_numbers",
            f"{file['name']}, column {file['columns']['row']!r} does not count "
            "the rows from 0 or 1 without a gap. "
            f'To take the ids in the file\'s order, set {reading.option("columns")} to {{"row": null}}.',
        )
    return ids.take(order)


def _read_part(table: Table) -> tuple[Ids, np.ndarray | None]:
    ours = f"{table.reading.side}_id"
    if not table.has_names and len(table.names) == 2:
        return _read_mapping(table, ours)
    table.assume([ours])
    row = table.find("row") if len(table.names) > 1 else None
    column = table.find(ours, "id")
    if column is None:
        other_side = "item_id" if ours == "user_id" else "user_id"
        rest = table.others(row)
        if table.find(other_side) is not None:
            raise InputError(
                "swapped_inputs", f"{table.name} came as {ours}s but holds {other_side}s. Are they swapped?"
            )
        if len(rest) == 2 and row is None and len(table.names) == 2:
            return _read_mapping(table, ours)
        if len(rest) != 1:
            raise table.missing(ours)
        column = table.use(ours, rest[0])
    table.load(column, row)
    if (
        table.rows > 1
        and not pa.types.is_nested((ids := table.data[column]).type)
        and as_text(ids[:1]).null_count
    ):
        # NVTabular keeps row 0 for padding, and gives it no id.
        table.data[column] = pa.chunked_array([pa.array(["[PAD]"], TEXT), as_text(ids[1:])])
    return read_ids(table, column), None if row is None else read_numbers(table, row)


def _read_mapping(table: Table, ours: str) -> tuple[Ids, np.ndarray]:
    """A dictionary of id → row, as LightFM keeps, or of row → id."""
    table.load(0, 1)
    sides = [read_ids(table, 0), read_ids(table, 1)]
    names = [set(side.names.to_pylist()) for side in sides]
    counts = [n for n in (0, 1) if names[n] == set(map(str, range(table.rows)))]
    if not counts or (len(counts) == 2 and not sides[0].values().equals(sides[1].values())):
        raise InputError(
            "ambiguous_column",
            f"{table.name} does not show which side of its pairs is the id and which the row. "
            f"Send the ids in the order of the rows, one a line, or list the columns in "
            f'{table.reading.option("names")}, as in ["{ours}", "row"].',
        )
    row, called = counts[0], ["key", "value"] if table.facts["format"] in ("json", "memory") else table.names
    table.facts["columns"] = {ours: called[1 - row], "row": called[row]}
    return sides[1 - row], np.asarray(sides[row].values().cast(pa.int64()))


@dataclass
class RowIds:
    given: dict[str, Ids] = field(default_factory=dict)
    """By side."""
    numbered: list[tuple[str, str, int]] = field(default_factory=list)
    """The name, side and row count of each input that was numbered for want of ids."""
    matrix_sides: set[str] = field(default_factory=set)
    """The sides whose ids a matrix or an array of lists has used."""
    by_number: bool = False
    """`options.row_number_ids`."""

    def for_matrix(self, name: str, shape: tuple[int, int], rows: Ints, columns: Ints) -> tuple[Ids, Ids]:
        self.check_shape(name, shape)
        return self.axis(name, "user", shape[0], rows), self.axis(name, "item", shape[1], columns)

    def check_shape(self, name: str, shape: tuple[int, int | None]) -> None:
        """The width is None if the columns are ranks."""
        counts = tuple(
            len(self.given[side]) if side in self.given and size is not None else size
            for side, size in zip(("user", "item"), shape, strict=True)
        )
        if counts == shape:
            return
        if shape[1] is None:
            raise InputError("id_count", f"{name} has {shape[0]:,} rows but user_ids has {counts[0]:,} ids.")
        hint = " Transpose it: rows are users." if counts == shape[::-1] else ""
        raise InputError(
            "id_count",
            f"{name} is {shape[0]:,} × {shape[1]:,}, but the ids are of {counts[0]:,} "
            f"users and {counts[1]:,} items.{hint}",
        )

    def for_entries(self, name: str, entries: Ids) -> Ids:
        """The items of a top-k array, whose whole numbers count rows of `item_ids`. -1 is padding."""
        if not pc.all(pc.match_substring_regex(entries.names, r"^(-1|\d{1,18})$")).as_py():
            return entries
        numbers = np.append(np.asarray(entries.names.cast(pa.int64())), -1)[entries.codes]
        size = len(self.given["item"]) if "item" in self.given else int(numbers.max()) + 1
        if numbers.max() >= size:
            raise InputError(
                "id_count",
                f"{name} lists row {numbers.max():,}, but item_ids has {size:,} ids. If it holds ids and "
                "not rows, send it as a table with a user_id column.",
            )
        items, codes = (
            self.axis(name, "item", size, numbers[numbers >= 0]),
            np.full(len(numbers), -1, np.int32),
        )
        codes[numbers >= 0] = items.codes
        return Ids(codes, items.names)

    def axis(self, name: str, side: str, size: int, numbers: Ints) -> Ids:
        if side not in self.given:
            self.numbered.append((name, side, size))
            encoded = pa.array(numbers).dictionary_encode()
            return Ids(np.asarray(encoded.indices), encoded.dictionary.cast(TEXT))
        ids = self.given[side]
        self.matrix_sides.add(side)
        if len(ids.names) < len(ids):
            raise InputError(
                "duplicate_ids",
                f"{side}_ids repeats {repeated_ids(ids)}, so it cannot name the rows of {name}.",
            )
        return ids.take(numbers)


def repeated_ids(ids: Ids) -> str:
    return quoted(ids.names.take(np.flatnonzero(np.bincount(ids.codes) > 1)[:6]))
