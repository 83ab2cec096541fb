"""Reads a column in which each row holds several values: a real list, or one written out as text."""

import ast
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Ints
from recaudit.inputs.columns.printed import is_printed, read_printed
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import TEXT, Values, as_text, decoded

BRACKETED = r"(?s)^(\[.*\]|\{.*\})$"
NUMPY_SCALAR = r"(?:np\.\w+|tensor)\(([^()\[\]]*)\)"
ENTRY = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^,\s][^,]*""")
ELIDED = r"[\d'],?\s+\.\.\.,?\s+[-\d']"
# How much a value that holds the pattern speaks for a separator. Names are full of commas before spaces.
EVIDENCE = {
    "|": {r"\|": 10},
    ";": {";": 2, r";\S": 3},
    ",": {",": 1, r",\S": 3},
    " ": {r"^[\w-]*\d[\w-]*( +[\w-]*\d[\w-]*)+$": 1},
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
    """Whether the column has lists beyond doubt: typed as such, or all in brackets."""
    values = decoded(values)
    return is_list(values) or (
        (_all_match(as_text(values[:100]), r"(?s)^\[.*\]$") and _all_match(as_text(values), BRACKETED))
        or is_printed(as_text(values[:100]))
    )


def flattened(lists: Values) -> Entries:
    lists = pa.chunked_array([lists]) if isinstance(lists, pa.Array) else lists
    return Entries(pc.list_flatten(lists), np.asarray(pc.list_value_length(lists).fill_null(0), np.int64))


def read_entries(table: Table, column: int, separators: str) -> Entries:
    """Text is split on the one of `separators` that the values speak for, unless the options name one."""
    values = decoded(table.data[column])
    if isinstance(values.type, pa.FixedShapeTensorType):
        return flattened(_as_lists(values))
    if is_list(values):
        return flattened(values)
    if pa.types.is_nested(values.type):
        raise table.fault("invalid_list", column, 0, "it holds an object, not a list.")
    text = as_text(values)
    if _all_match(text, r"(?s)[\]})]$"):
        text = pc.replace_substring_regex(text, NUMPY_SCALAR, r"\1")
        if (row := pc.index(pc.match_substring_regex(text, ELIDED), True).as_py()) >= 0:
            cause = "the list was printed with ... for its middle. Export it in full."
            raise table.fault("invalid_list", column, row, cause)
        if is_printed(text):
            return flattened(read_printed(text, table, column))
    if _all_match(text, BRACKETED):
        text = as_text(pc.utf8_slice_codeunits(text, 1, -1))
        if pc.any(pc.match_substring_regex(text, r"""(^|,\s*)["']""")).as_py():
            encoded = text.dictionary_encode()
            lists = [list(map(_unquoted, ENTRY.findall(value))) for value in encoded.dictionary.to_pylist()]
            return flattened(pa.array(lists, pa.large_list(TEXT)).take(encoded.indices))
        separators = "," + separators
    elif table.names[column].endswith("_seq"):
        separators = " "
    told = table.reading.options.list_separator
    present = [mark for mark in dict.fromkeys(separators) if pc.any(pc.match_substring(text, mark)).as_py()]
    separator = told or (_best_separator(text, present, table) if present else "\0")
    if not told and {"|", ","} <= set(present) and separator in "|,":
        # Beside bars, "Mind, Body" is one name, but "Drama,Comedy" is two.
        text = pc.replace_substring_regex(text, r",([^\s\d])" if separator == "|" else r",|\|([^\s])", r"|\1")
        separator = "|"
    if separator == " ":
        return flattened(pc.utf8_split_whitespace(text))
    return flattened(pc.split_pattern(text, separator))


def _best_separator(text: pa.Array, present: list[str], table: Table) -> str:
    # In numbers a comma may be the decimal mark, and a wrong split is refused.
    if len(present) == 1 or table.reading.spec.kind in ("vectors", "words"):
        return present[0]
    return max(
        present,
        key=lambda mark: sum(
            weight * pc.sum(pc.match_substring_regex(text, pattern)).as_py()
            for pattern, weight in EVIDENCE[mark].items()
        ),
    )


def _as_lists(tensors: pa.ChunkedArray) -> pa.Array:
    array = tensors.combine_chunks().to_numpy_ndarray()
    lists = pa.array(array.reshape(-1))
    for size in array.shape[:0:-1]:
        lists = pa.FixedSizeListArray.from_arrays(lists, size)
    return lists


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
