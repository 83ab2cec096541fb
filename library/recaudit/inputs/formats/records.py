"""Makes tables of JSON and of objects in memory."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic_core import from_json, to_json

from recaudit.core.errors import InputError
from recaudit.core.limits import check_json_depth, check_unpacked
from recaudit.inputs.formats.nesting import with_fields
from recaudit.inputs.formats.spellings import count_known, plain, spellings_of
from recaudit.inputs.formats.table import Table, by_row, check_columns
from recaudit.inputs.reading import Reading, parsing

LINES_AT_ONCE = 50_000
CELL_BYTES = 8
_UNNAMED = "\0"
Columns = list[tuple[str | None, pa.Array | pa.ChunkedArray]]
"""Names, which are None when the data has none, with values."""


def json_table(name: str, path: Path, reading: Reading, facts: dict[str, Any]) -> Table:
    with parsing(name, "JSON"), _naming(name):
        if _is_json_lines(path):
            facts["format"] = "jsonl"
            columns = _stack([_of_rows(rows) for rows in _line_batches(name, path)])
        else:
            facts["format"] = "json"
            text = path.read_bytes()
            check_json_depth(text, name)
            columns = _of_object(_parse(text, name), reading)
    return _table(name, columns, reading, facts)


def memory_table(name: str, data: Any, reading: Reading, facts: dict[str, Any]) -> Table:
    with parsing(name, "a table"), _naming(name):
        table = _table(name, _of_object(data, reading), reading, facts)
    table.is_array = (
        hasattr(data, "__array__") and not hasattr(data, "columns") and not isinstance(data, pd.Series)
    )
    return table


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Puts the file's name into a refusal from the functions below, which see only values."""
    try:
        yield
    except InputError as error:
        raise InputError(error.code, error.message.replace(_UNNAMED, name)) from None


def _check_cells(rows: int, keys: int, filled: int, cell_bytes: int) -> None:
    """Each key becomes a column with a cell in every row, however few rows have that key."""
    check_columns(_UNNAMED, keys)
    check_unpacked(
        f"{_UNNAMED}, with a cell for every key in every row,", filled * cell_bytes, rows * keys * cell_bytes
    )


def _keys_of(objects: Sequence[Any], rows: int, cell_bytes: int) -> list[Any]:
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    _check_cells(rows, len(keys), sum(map(len, objects)), cell_bytes)
    return keys


def _check_objects(values: Sequence[Any], rows: int) -> None:
    """The same for the objects inside a column. Arrow refuses mixed kinds early, so the first value tells."""
    present = (value for value in values if value is not None and not isinstance(value, float))
    if isinstance(first := next(present, None), Mapping):
        objects = [value for value in values if isinstance(value, Mapping)]
        _keys_of(objects, rows, 1)
        fields: dict[Any, list[Any]] = {}
        for key, value in chain.from_iterable(each.items() for each in objects):
            if isinstance(value, Mapping | list):
                fields.setdefault(key, []).append(value)
        for inner in fields.values():
            _check_objects(inner, rows)
    elif isinstance(first, list):
        lists = [value for value in values if isinstance(value, list)]
        if isinstance(next((each for each in chain(*lists) if each is not None), None), Mapping | list):
            _check_objects(entries := list(chain(*lists)), len(entries))


def _table(name: str, columns: Columns, reading: Reading, facts: dict[str, Any]) -> Table:
    arrays = [pa.chunked_array([values]) if isinstance(values, pa.Array) else values for _, values in columns]
    names = [f"column {n + 1}" if label is None else label for n, (label, _) in enumerate(columns)]
    has_names = any(label is not None for label, _ in columns)
    if not arrays or not (has_names or len(arrays[0])):
        raise InputError("empty_input", f"{name} has no rows.")
    table = Table(
        name,
        reading,
        names,
        lambda wanted: ([arrays[n] for n in wanted], by_row),
        facts,
        has_names,
        lambda n: arrays[n][:1000],
    )
    return with_fields(table, [values.type for values in arrays])


def _parse(text: str | bytes, where: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError("malformed_json", f"{where} is not valid JSON: {error}.") from None


def _is_json_lines(path: Path) -> bool:
    """Whether the first line closes its value and another follows."""
    with path.open(encoding="utf-8", errors="replace") as file:
        lines = list(
            islice(filter(None, (line.strip() for line in iter(lambda: file.readline(2**24), ""))), 2)
        )
    return len(lines) == 2 and lines[0][0] + lines[0][-1] in ("{}", "[]") and lines[1][0] == lines[0][0]


def _line_batches(name: str, path: Path) -> Iterator[list[Any]]:
    with path.open(encoding="utf-8") as file:
        numbered = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        while batch := list(islice(numbered, LINES_AT_ONCE)):
            check_json_depth("".join(line for _, line in batch).encode(), name)
            yield [_parse(line, f"{name}, line {number}") for number, line in batch]


def _stack(batches: list[Columns]) -> Columns:
    """Joins batches, which may differ in their keys and in the types that were inferred for them."""
    keyed = [
        {n if label is None else label: values for n, (label, values) in enumerate(batch)}
        for batch in batches
    ]
    columns: Columns = []
    keyed = [batch for batch in keyed if batch]
    keys, lengths = dict.fromkeys(chain(*keyed)), [len(next(iter(batch.values()))) for batch in keyed]
    filled = sum(len(values) - values.null_count for batch in keyed for values in batch.values())
    _check_cells(sum(lengths), len(keys), max(filled, sum(lengths)), CELL_BYTES)
    for key in keys:
        chunks = [batch.get(key, pa.nulls(length)) for batch, length in zip(keyed, lengths, strict=True)]
        types = {chunk.type for chunk in chunks} - {pa.null()}
        if len(types) == 1:
            values = pa.chunked_array([chunk.cast(*types) for chunk in chunks])
        else:
            values = column_of([value for chunk in chunks for value in chunk.to_pylist()])
        columns.append((key if isinstance(key, str) else None, values))
    return columns


def _of_object(data: Any, reading: Reading) -> Columns:
    if isinstance(data, pd.Series):
        is_id_list = reading.spec.kind == "ids"
        data = (
            data.to_numpy()
            if is_id_list
            else data.to_frame("bias" if reading.spec.kind == "biases" else data.name)
        )
    if isinstance(data, pd.DataFrame):
        return _of_frame(data)
    if isinstance(data, Mapping):
        return _of_mapping(data, reading)
    if hasattr(data, "columns") and hasattr(data, "__arrow_c_stream__"):
        table = pa.table(data)
        return list(zip(table.column_names, table.columns, strict=True))
    if hasattr(data, "__array__"):
        array = np.asarray(data)
        if array.dtype.names:
            return [(name, column_of(array[name])) for name in array.dtype.names]
        check_columns(_UNNAMED, array.shape[1] if array.ndim == 2 else 1)
        return [(None, column_of(values)) for values in (array.T if array.ndim == 2 else [array])]
    return _of_rows(list(data))


def _of_frame(frame: pd.DataFrame) -> Columns:
    check_columns(_UNNAMED, frame.shape[1])
    index = frame.index
    is_bare = list(frame.columns) == list(range(frame.shape[1]))
    has_index = any(index.names) or not index.equals(pd.RangeIndex(len(frame)))
    columns: Columns = [
        ("" if name is None else str(name), column_of(index.get_level_values(level)))
        for level, name in enumerate(index.names)
        if has_index and name not in frame.columns
    ]
    return columns + [
        (None if is_bare and not has_index else str(name), column_of(values))
        for name, values in frame.items()
    ]


def _of_mapping(data: Mapping[Any, Any], reading: Reading) -> Columns:
    """Rows under one key, columns by name, one row, or values by id."""
    values = list(data.values())
    if isinstance(data.get("columns"), list) and isinstance(data.get("data"), list):
        check_columns(_UNNAMED, len(data["columns"]))
        return _of_frame(pd.DataFrame(data["data"], data.get("index"), data["columns"], dtype=object))
    wrappers = {"rows", "data", "records", "results", reading.role}
    # Only the first keys count, as among many ids or words some will be "item" or "rank".
    is_named = count_known((str(key) for key in islice(data, 10) if key not in wrappers), reading.options)
    for key in () if is_named else sorted(wrappers):
        if isinstance(rows := data.get(key), list) and rows and isinstance(rows[0], Mapping):
            return _of_rows(rows)
    if is_named:
        check_columns(_UNNAMED, len(data))
        if all(isinstance(value, Mapping) for value in values):
            _check_cells(len(set(chain(*values))), len(data), sum(map(len, values)), CELL_BYTES)
            return _of_frame(pd.DataFrame(data, dtype=object).reset_index(drop=True))
        if all(map(_is_list, values)):
            return _of_frame(pd.DataFrame({key: list(value) for key, value in data.items()}, dtype=object))
        return _of_rows([data])
    if _is_nested_row(data, reading):
        return _of_rows([data])
    key_name, value_name = reading.spec.keyed
    if not values or not all(isinstance(value, Mapping) for value in values):
        return [(key_name, column_of(list(data))), (value_name, column_of(values))]
    if value_name != "list" or count_known(map(str, islice(values[0], 10)), reading.options):
        return [("id", column_of(list(data))), *_of_rows(values)]
    cells = [(user, item, score) for user, scores in data.items() for item, score in scores.items()]
    return [
        (name, column_of([cell[n] for cell in cells]))
        for n, name in enumerate(("user_id", "item_id", "score"))
    ]


def _is_nested_row(data: Mapping[Any, Any], reading: Reading) -> bool:
    """Whether one of a few objects names the user, as in {"input": {"userId": …}, "output": {…}}."""
    if not 1 < len(data) <= 10 or "user_id" not in reading.spec.columns:
        return False
    if any(
        str(name).partition(".")[0] in data
        for name in reading.options.columns.values()
        if name and "." in name
    ):
        return True
    objects = [value for value in data.values() if isinstance(value, Mapping)]
    return sum(any(plain(str(key)) in spellings_of("user_id") for key in value) for value in objects) == 1


def _of_rows(rows: list[Any]) -> Columns:
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = _keys_of(rows, len(rows), CELL_BYTES)
        return [(str(key), column_of([row.get(key) for row in rows])) for key in keys]
    if rows and all(map(_is_list, rows)):
        if len(set(map(len, rows))) > 1:
            raise ValueError("its rows differ in length")
        check_columns(_UNNAMED, len(rows[0]))
        return [(None, column_of(list(values))) for values in zip(*rows, strict=True)]
    if any(isinstance(row, Mapping) for row in rows):
        odd = next(number for number, row in enumerate(rows, 1) if not isinstance(row, Mapping))
        raise ValueError(f"row {odd} is not an object like the others")
    return [(None, column_of(rows))]


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | set | np.ndarray | pd.Series | pd.Index)


def column_of(values: Sequence[Any] | Any) -> pa.Array | pa.ChunkedArray:
    """Typed if the values agree on a type, else text, which keeps 7 beside "a" and 2**64 beside 1."""
    if isinstance(values, list) or getattr(values, "dtype", None) == np.dtype(object):
        _check_objects(values, len(values))
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        if len(values) and all(isinstance(value, Mapping) for value in values):
            names, fields = zip(*_of_rows(list(values)), strict=True)
            return pa.StructArray.from_arrays(fields, names)
        if any(map(_is_list, values)):
            lists = [
                list(value) if _is_list(value) else [] if pd.isna(value) else [value] for value in values
            ]
            entries = column_of([entry for entries in lists for entry in entries])
            return pa.LargeListArray.from_arrays(np.cumsum([0, *map(len, lists)]), entries)
        return pa.array([_as_text(value) for value in values], pa.large_string())


def _as_text(value: Any) -> str | None:
    if isinstance(value, Mapping):
        return to_json(value, fallback=str).decode()
    return None if pd.isna(value) else str(value)
