"""Reads lines of any length: a user's id and then their items or, in a role of ids, an id and more."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.errors import InputError
from recaudit.inputs.formats.layout import Layout
from recaudit.inputs.formats.spellings import are_alike
from recaudit.inputs.formats.table import Loaded, Table
from recaudit.inputs.formats.text_files import BLOCK
from recaudit.inputs.reading import ID_KINDS, Reading, parsing, quoted

BETWEEN_IDS = r"[ \t,;|]+"
BLOCK_HEADING = re.compile(r"\w*\d\w*:")


def has_line_a_user(lines: list[str], layout: Layout, reading: Reading) -> bool:
    """Whether the options say so, or the lines differ in length as a table with a few bad rows does not."""
    options = reading.options
    if reading.spec.kind in ID_KINDS:
        return options.layout == "lists"
    if (
        "user_id" not in reading.spec.columns
        or layout.header
        or options.names
        or "user_id" in options.columns
    ):
        return False
    if options.layout:
        return options.layout == "lists"
    rows = [_ids(line, reading) for line in lines if line.strip() and not line.startswith("#")]
    widths = Counter(map(len, rows))
    if len(widths) < 2 or 5 * (len(rows) - max(widths.values())) < len(rows):
        return False
    is_cut_short = len(set(map(len, rows[:-1]))) == 1 and len(rows[-1]) < len(rows[0]) <= 4 and len(rows) > 2
    items = [item for row in rows for item in row[1:]]
    are_ids = are_alike(items) and all(re.fullmatch(r"[\w-]+", row[0]) for row in rows)
    return are_ids and len({row[0] for row in rows}) == len(rows) and not is_cut_short


def lines_table(name: str, path: Path, reading: Reading, facts: dict[str, Any]) -> Table:
    separator = reading.options.separator
    with parsing(name, "lines of ids"), path.open(encoding="utf-8") as file:
        blocks = [pa.array(lines, pa.large_string()) for lines in iter(lambda: file.readlines(BLOCK), [])]
    text = pc.utf8_trim_whitespace(pa.chunked_array(blocks))
    numbers = np.flatnonzero(pc.match_substring_regex(text, "^[^#]").to_numpy())
    ids = pc.split_pattern_regex(text.take(numbers), re.escape(separator) if separator else BETWEEN_IDS)
    columns = [pc.list_element(ids, 0), pc.list_slice(ids, 1)]

    def load(wanted: list[int]) -> Loaded:
        return [columns[n] for n in wanted], lambda row: f"line {numbers[row] + 1}"

    facts.update(format="text", header=False, layout="lists")
    names = [f"{reading.side}_id"] if reading.spec.kind in ID_KINDS else ["user_id", "list"]
    return Table(name, reading, names, load, facts, peek=lambda n: columns[n][:200])


def check_skipped_lines(name: str, lines: list[str], layout: Layout, reading: Reading) -> None:
    """With no header to mark where a table starts, a line above it that looks like data is no title."""
    is_id_list = layout.width == 1 and "user_id" not in reading.spec.columns
    if layout.header is not None or layout.promised_rows is not None or is_id_list:
        return
    for number, line in enumerate(lines, 1):
        if BLOCK_HEADING.fullmatch(line.strip()):
            raise InputError(
                "unknown_layout",
                f"{name}, line {number}: {quoted([line.strip()])} heads a block of rows, as in the Netflix "
                "Prize files. Write that id in a column of each row.",
            )
    shapes = {_shape(cells[0]) for cells in layout.first_rows}
    for number, line in enumerate(lines[: layout.skipped_lines], 1):
        first = line.strip().split(layout.separator)[0].strip()
        if "0" in _shape(first) and _shape(first) in shapes:
            raise InputError(
                "ragged_row",
                f"{name}, line {number} looks like data, but has fewer fields than the {layout.width} of the "
                f"lines below: {quoted([line.strip()])}. Mend or remove it." + reading.lines_advice(),
            )


def _ids(line: str, reading: Reading) -> list[str]:
    separator = reading.options.separator
    return re.split(re.escape(separator) if separator else BETWEEN_IDS, line.strip())


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)
