"""Reads a column in which each row holds several values: a real list, or one written out as text."""

import ast
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Ints
from recaudit.inputs.columns.values import TEXT, Values, as_text, decoded
from recaudit.inputs.formats.table import Table

BRACKETED = r"(?s)^(\[.*\]|\{.*\})$"
NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)"
ENTRY = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^,\s][^,]*""")
UNREADABLE = {
    r"^([\[{]|\([^()]*,)": "it holds a list of pairs or of lists. Write plain lists, or use Parquet or JSON.",
    r"[\d'],?\s+\.\.\.,?\s+[-\d']": "the list was printed with ... for its middle. Export it in full.",
}


@dataclass(frozen=True)
class Entries:
    values: pa.ChunkedArray
    sizes: Ints
    """How many of the values belong to each row."""

    def rows(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)


def is_list(values: Values) -> bool:
    kind = values.type
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType)


def holds_lists(values: pa.ChunkedArray) -> bool:
    """Whether the column has lists beyond doubt: typed as such, or all in square brackets."""
    return is_list(values) or (
        _all_match(as_text(values[:100]), r"(?s)^\[.*\]$") and _all_match(as_text(values), BRACKETED)
    )


def flattened(lists: Values) -> Entries:
    lists = pa.chunked_array([lists]) if isinstance(lists, pa.Array) else lists
    return Entries(pc.list_flatten(lists), np.asarray(pc.list_value_length(lists).fill_null(0), np.int64))


def read_entries(table: Table, column: int, separators: str) -> Entries:
    """Text is split on the first of `separators` that the column holds, unless the options name one."""
    values = decoded(table.data[column])
    if is_list(values):
        return flattened(values)
    if pa.types.is_nested(values.type):
        raise table.fault("invalid_list", column, 0, "it holds an object, not a list.")
    text = as_text(values)
    if _all_match(text, BRACKETED):
        text = as_text(pc.utf8_slice_codeunits(pc.replace_substring_regex(text, NUMPY_SCALAR, r"\1"), 1, -1))
        for pattern, cause in UNREADABLE.items():
            if (row := pc.index(pc.match_substring_regex(text, pattern), True).as_py()) >= 0:
                raise table.fault("invalid_list", column, row, cause)
        if pc.any(pc.match_substring_regex(text, r"""(^|,\s*)["']""")).as_py():
            encoded = text.dictionary_encode()
            lists = [list(map(_unquoted, ENTRY.findall(value))) for value in encoded.dictionary.to_pylist()]
            return flattened(pa.array(lists, pa.large_list(TEXT)).take(encoded.indices))
        separators = "," + separators
    elif table.names[column].endswith("_seq"):
        separators = " "
    present = (mark for mark in separators if pc.any(pc.match_substring(text, mark)).as_py())
    separator = table.reading.options.list_separator or next(present, None)
    if separator == "|" and "," in separators and not table.reading.options.list_separator:
        # Beside bars, "Mind, Body" is one name, but "Drama,Comedy" is two.
        text = pc.replace_substring_regex(text, r",([^\s\d])", r"|\1")
    if separator == " ":
        return flattened(pc.utf8_split_whitespace(text))
    return flattened(pc.split_pattern(text, separator or "\0"))


def _all_match(text: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())


def _unquoted(entry: str) -> str:
    if len(entry) < 2 or entry[0] not in "\"'" or entry[-1] != entry[0]:
        return "" if entry.strip() in ("None", "null", "NULL") else entry
    try:
        # JSON escapes a character beyond 16 bits as two halves.
        return (
            str(ast.literal_eval(entry)).encode("utf-16", "surrogatepass").decode("utf-16")
            if "\\" in entry
            else entry[1:-1]
        )
    except (SyntaxError, ValueError):
        return entry[1:-1]
