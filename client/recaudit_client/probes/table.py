"""A probes table: JSON Lines, a row a question. `list` is the answer, or null with an `error`."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from recaudit_client.errors import InputError, parsing
from recaudit_client.values import plain

Row = dict[str, Any]
NOT_ASKED = "not asked yet"


def is_id(value: Any) -> bool:
    return type(value) in (str, int)


def unanswered(questions: str | os.PathLike[str] | Iterable[Mapping[str, Any]]) -> list[Row]:
    """Any answers that the questions came with are dropped, since they are another version's."""
    if isinstance(questions, str | os.PathLike):
        rows = read_table(Path(questions))
    else:
        given: Any = questions.to_dict("records") if hasattr(questions, "to_dict") else questions
        rows = _checked("questions", [(f"row {number}", plain(row)) for number, row in enumerate(given, 1)])
    return [row | {"list": None, "error": NOT_ASKED} for row in rows]


def resumed(rows: list[Row], output: Path) -> list[Row]:
    """The rows, with the answers that an unfinished run left in `output`."""
    earlier = {row["probe_id"]: row for row in read_table(output)}
    advice = "Choose another output, or restart to replace it."
    if {id_: question_of(row) for id_, row in earlier.items()} != {
        row["probe_id"]: question_of(row) for row in rows
    }:
        raise InputError("other_questions", f"{output} holds other questions. {advice}")
    answered = {id_: row["list"] for id_, row in earlier.items() if row.get("list") is not None}
    if len(answered) == len(rows):
        # Keeping them would pass off an earlier version's answers as this one's.
        raise InputError("already_answered", f"{output} already holds every answer. {advice}")
    return [
        row | {"list": answered[id_], "error": None}
        if (id_ := row["probe_id"]) in answered
        else row | {"error": earlier[id_].get("error") or NOT_ASKED}
        for row in rows
    ]


def question_of(row: Row) -> tuple[list[str], dict[str, Any], int]:
    """A copy, which the model may change."""
    return [str(item) for item in row["history"]], dict(row.get("attributes") or {}), int(row["k"])


def read_table(path: Path) -> list[Row]:
    content, rows = path.read_bytes(), []
    with parsing(str(path), "JSON Lines"):
        lines = re.split(r"\r\n?|\n", content.decode(json.detect_encoding(content)))
    for number, line in enumerate(lines, 1):
        if line.strip():
            with parsing(f"{path}, line {number},", "JSON"):
                rows.append((f"line {number}", json.loads(line)))
    return _checked(str(path), rows)


def write_table(rows: Iterable[Row], path: Path) -> None:
    """The file is a whole table at every moment."""
    with TemporaryDirectory(prefix=".recaudit-", dir=path.parent) as folder:
        with (unfinished := Path(folder, "part")).open("w", encoding="ascii") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
        unfinished.replace(path)


def _checked(name: str, rows: list[tuple[str, Any]]) -> list[Row]:
    if not rows:
        raise InputError("empty_input", f"{name} has no questions.")
    seen: set[str | int] = set()
    for place, row in rows:
        if fault := _fault_of(row, seen):
            raise InputError("invalid_questions", f"{name}, {place}: {fault}.")
        seen.add(row["probe_id"])
    return [row for _, row in rows]


def _fault_of(row: Any, seen: set[str | int]) -> str | None:
    if not isinstance(row, dict):
        return "expected an object with probe_id, history and k"
    if not is_id(row.get("probe_id")):
        return "probe_id must be text or a whole number"
    if row["probe_id"] in seen:
        return f"the probe_id {row['probe_id']!r:.80} comes twice"
    if not (isinstance(row.get("history"), list) and all(map(is_id, row["history"]))):
        return "history must be a list of item ids"
    if type(row.get("k")) not in (int, float) or row["k"] < 1 or row["k"] % 1:
        return "k must be a whole number from 1"
    if not isinstance(row.get("attributes"), dict | None):
        return "attributes must be an object"
    return None
