"""Reads a probes table: a row a question, with the model's answer."""

import ast
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.data.probes import MOST_QUESTIONS, PAIR_PARTS, PAIR_TESTS, PROBE_ID, Probes, Question
from recaudit.inputs.columns.id_columns import encode_ids
from recaudit.inputs.columns.sequences import is_list, read_entries
from recaudit.inputs.columns.values import as_numbers
from recaudit.inputs.formats.parts import require_rows, tables_of
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import MISSING_NUMBER, NO_TEXT, as_text, decoded
from recaudit.inputs.reading import Reading, quoted
from recaudit_client.probes.table import NOT_ASKED

NEEDED, OPTIONAL = ("probe_id", "history", "k", "list"), ("attributes", "error")
LONGEST_ATTRIBUTES = 2**16


def read_probes(sources: list[Source], reading: Reading) -> Probes:
    questions = [question for table in tables_of(sources, reading) for question in _questions(table)]
    require_rows(reading)
    _check_count(len(questions))
    name = reading.files[0]["name"]
    if twice := [id_ for id_, count in Counter(each.probe_id for each in questions).items() if count > 1]:
        message = f"{name} has several rows for the probes {quoted(twice)}. Send one version's answers."
        raise InputError("duplicate_ids", message)
    probes = Probes(questions)
    for test in PAIR_TESTS:
        for probe, parts in probes.of_test(test).items():
            if len(parts) == len(PAIR_PARTS):
                first, second, both = (parts[part].history for part in PAIR_PARTS)
                if sorted(first + second) != sorted(both):
                    message = f"{name}: the histories of {probe} do not fit together. Were two tables mixed?"
                    raise InputError("invalid_questions", message)
    return probes


def _check_count(rows: int) -> None:
    if rows > MOST_QUESTIONS:
        raise InputError("limit_exceeded", f"probes has {rows:,} rows, over the limit of {MOST_QUESTIONS:,}.")


def _questions(table: Table) -> Iterator[Question]:
    columns = {
        name: table.use(name, table.only(name, found))
        for name in (*NEEDED, *OPTIONAL)
        if (found := table.named(name))
    }
    if lacking := [name for name in NEEDED if name not in columns]:
        raise InputError(
            "missing_column",
            f"{table.name} has no {lacking[0]} column; its columns are {quoted(table.names, 20)}. Send the "
            "table that `recaudit probe` wrote, with each answer in `list`.",
        )
    fields = [n for n, name in enumerate(table.names) if name.startswith("attributes.")]
    table.hidden.update(fields)
    table.load(*columns.values())
    _check_count(table.rows)
    if not table.rows:
        return
    ids = as_text(table.data[columns["probe_id"]]).to_pylist()
    lengths = as_numbers(table.data[columns["k"]], table, columns["k"])
    histories, answers = (_lists(table, columns[name]) for name in ("history", "list"))
    blanks: list[Any] = [None] * table.rows
    errors = _said(table.data[columns["error"]]).to_pylist() if "error" in columns else blanks
    given = blanks
    if "attributes" in columns:
        cells = decoded(table.data[columns["attributes"]])
        given = (cells if pa.types.is_nested(cells.type) else _said(cells)).to_pylist()
    for row, (id_, history, k, answer) in enumerate(zip(ids, histories, lengths, answers, strict=True)):
        if not PROBE_ID.fullmatch(id_ or "") or len(id_) > LONGEST_ATTRIBUTES or len(id_.split("/")[1]) > 9:
            cause = "it is not an id that `recaudit probe` made, such as minor/17/both."
            raise table.fault("invalid_questions", columns["probe_id"], row, cause)
        if not (1 <= k < np.inf and k % 1 == 0):
            raise table.fault("invalid_number", columns["k"], row, "it must be a whole number from 1.")
        if not history:
            raise table.fault("invalid_questions", columns["history"], row, "it is empty.")
        if (attributes := _attributes(given[row])) is None:
            raise table.fault("invalid_questions", columns["attributes"], row, "it is not a JSON object.")
        # Some tools write an empty list in place of a null.
        has_failed = not answer and errors[row] not in (None, NOT_ASKED)
        yield Question(id_, history, attributes, int(k), None if has_failed else answer)
    check_limit("max_k", int(lengths.max()), f"The largest k in {table.name}")


def _said(values: pa.ChunkedArray) -> pa.Array:
    """As text, in which a word for null is null."""
    text = as_text(values)
    return pc.if_else(pc.match_substring_regex(text, MISSING_NUMBER), NO_TEXT, text)


def _lists(table: Table, column: int) -> list[list[str] | None]:
    values = decoded(table.data[column])
    table.data[column] = values = values if is_list(values) else pa.chunked_array([_said(values)])
    if (is_blank := np.asarray(values.is_null())).all():
        return [None] * table.rows
    entries = read_entries(table, column, "|,; ")
    items = encode_ids(entries.values, table, column, entries.rows()).values().cast(pa.string()).to_pylist()
    ends = np.cumsum(entries.sizes)
    return [
        None if blank else [item for item in items[end - size : end] if item is not None]
        for blank, end, size in zip(is_blank, ends, entries.sizes, strict=True)
    ]


def _attributes(cell: Any) -> dict[str, Any] | None:
    """From an object, Parquet's map, or the text that a CSV file has for either."""
    if isinstance(cell, str) and len(cell) <= LONGEST_ATTRIBUTES:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                cell = parse(cell)
                break
    try:
        pairs = dict(cell or {})
    except (TypeError, ValueError):
        return None
    return {str(name): str(value) for name, value in pairs.items() if value is not None}
