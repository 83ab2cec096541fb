"""Reads vectors from a table: one column of lists, or a column for each dimension."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Floats, Ints
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.inputs.columns.sequences import Entries, flattened, is_list, read_entries
from recaudit.inputs.columns.values import ANY_NUMBER, as_numbers
from recaudit.inputs.formats.spellings import KNOWN, numbered_series, plain
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import as_text, is_text
from recaudit.inputs.reading import quoted

LIST_OF_NUMBERS = r"(?is)^([\[{].*\d.*[\]}]|\w+\(\[.*\d.*\)|[-+\d.e]+([\s,;|]+[-+\d.e]+)+)$"
SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class TableVectors:
    values: Floats
    column_count: int
    dimension_names: list[str] | None = None
    """Set when only their names, and no numbers in them, tell the dimensions apart."""


def read_vectors(table: Table, *not_dimensions: int | None) -> TableVectors:
    """Loads the table, with the columns `not_dimensions` for the caller."""
    rest = table.others(*not_dimensions, *table.conditions())
    told = table.reading.options.columns.get("vector")
    if told and "*" in told:
        candidates = [column for column in rest if fnmatchcase(table.names[column].lower(), told.lower())]
    else:
        named = table.find("vector")
        candidates = rest if named is None else [named]
    if not candidates:
        raise table.missing("vector")
    series = numbered_series(table.names, candidates)
    check_limit(
        "max_dimensions",
        max(map(len, series.values()), default=0),
        f"The number of dimensions in {table.name}",
    )
    table.load(*not_dimensions, *candidates)
    if not table.rows:
        return TableVectors(np.zeros((0, 0)), len(rest))
    lists = [column for column in candidates if _holds_vectors(table.data[column])]
    if len(lists) == 1 and not any(len(members) > 1 for members in series.values()):
        table.note_unused(*not_dimensions, table.use("vector", lists[0]))
        return TableVectors(_of_lists(table, lists[0]), 1)
    vectors = _of_columns(table, candidates, series, bool(told))
    table.note_unused(*not_dimensions, *(column for column in candidates if column not in table.data))
    return vectors


def _holds_vectors(values: pa.ChunkedArray) -> bool:
    if isinstance(values.type, pa.FixedShapeTensorType):
        return True
    if pa.types.is_struct(values.type):
        return bool(values.type.get_field_index("values") >= 0)
    if is_list(values):
        entries = pc.list_flatten(values[:SAMPLE_ROWS], recursive=True)
        return _has_numbers(entries)
    text = as_text(values[:SAMPLE_ROWS])
    return (
        is_text(values)
        and not _has_numbers(values)
        and bool(pc.any(pc.match_substring_regex(text, LIST_OF_NUMBERS)).as_py())
    )


def _has_numbers(values: pa.ChunkedArray) -> bool:
    """Whether most are numbers, so that neither one typo nor the film "1984" decides what a column is."""
    if pa.types.is_nested(values.type):
        return False
    share = pc.mean(pc.match_substring_regex(as_text(values[:SAMPLE_ROWS]), ANY_NUMBER)).as_py()
    return bool(share and share >= 0.5)


def _of_columns(
    table: Table, candidates: list[int], series: dict[str, list[int]], is_told: bool
) -> TableVectors:
    longest = max(series.values(), key=len, default=[])
    if not table.has_names and as_text(table.data[candidates[-1]]).null_count == table.rows:
        # A separator at the end of every row.
        candidates, longest = candidates[:-1], longest[:-1]
    numbered = set(longest)
    others = [column for column in candidates if column not in numbered and _has_numbers(table.data[column])]
    strays = others if len(longest) > 1 else [n for n in others if plain(table.names[n]) in KNOWN]
    if strays and not is_told:
        stem = table.names[longest[0]].rstrip("0123456789") if longest else "dim_"
        raise InputError(
            "ambiguous_column",
            f"{table.name} has numbers in "
            f"{quoted(table.names[n] for n in strays)} beside its other "
            "columns. "
            f'Say which are dimensions in {table.reading.option("columns")}, as in {{"vector": "{stem}*"}}.',
        )
    columns = sorted([*longest, *others]) if others else longest
    if not columns:
        raise table.missing("vector")
    check_limit("max_dimensions", len(columns), f"The number of dimensions in {table.name}")
    first, last = table.names[columns[0]], table.names[columns[-1]]
    table.facts["columns"]["vector"] = first if len(columns) == 1 else f"{first} … {last}"
    is_narrow = all(table.data[column].type in (pa.float16(), pa.float32()) for column in columns)
    values = np.empty((table.rows, len(columns)), np.float32 if is_narrow else np.float64)
    for dimension, column in enumerate(columns):
        values[:, dimension] = as_numbers(table.data.pop(column), table, column)
    return TableVectors(
        values, len(columns), [plain(table.names[column]) for column in columns] if others else None
    )


def _of_lists(table: Table, column: int) -> Floats:
    stored = table.data[column]
    if pa.types.is_struct(stored.type):
        # Spark's ML vectors. A sparse one has indices too.
        if stored.type.get_field_index("indices") >= 0:
            sparse = pc.fill_null(
                pc.greater(pc.list_value_length(pc.struct_field(stored, "indices")), 0), False
            )
            if (row := pc.index(sparse, True).as_py()) >= 0:
                raise table.fault(
                    "invalid_vector", column, row, "the vector is sparse. Export it with vector_to_array."
                )
        table.data[column] = pc.struct_field(stored, "values")
    entries = read_entries(table, column, ";|, ")
    shape = [table.rows, _common_size(table, column, entries, np.arange(table.rows))]
    if is_list(entries.values):
        rows, entries = entries.rows(), flattened(entries.values)
        shape.append(_common_size(table, column, entries, rows))
    check_limit("max_dimensions", shape[-1], f"The number of dimensions in {table.name}")
    del table.data[column]
    if entries.values.type in (pa.float32(), pa.float64()):
        return np.asarray(entries.values.to_numpy()).reshape(shape)
    rows = np.repeat(np.arange(table.rows, dtype=np.int32), np.prod(shape[1:]))
    return as_numbers(entries.values, table, column, rows).reshape(shape)


def _common_size(table: Table, column: int, entries: Entries, rows: Ints) -> int:
    size = int(np.sort(entries.sizes)[len(entries.sizes) // 2]) if len(entries.sizes) else 0
    if (odd := entries.sizes != size).any():
        cause = f"the list has {entries.sizes[odd][0]} entries where others have {size}."
        raise table.fault("invalid_vector", column, rows[odd.argmax()], cause)
    return size
