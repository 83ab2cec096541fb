"""Reads back what Python or Spark printed into a field, such as `[Row(id=1, rating=4.5)]`. Nothing is run."""

import ast
import warnings
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from recaudit.inputs.formats.records import column_of
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import Values

ENCLOSED = r"(?s)^([\[{(]|[A-Za-z_][\w.]*\().*[\]})]$"
STRUCTURED = (
    r"""^[\[(]\s*([\[{]|\([^()]*,|[\w.]+\((\w+=|\[))|^[\w.]+\((\w+=|\[)|^\{\s*("[^"]*"|'[^']*'|\d+)\s*:"""
    r"""|^(WrappedArray|ArraySeq|List|Vector)\(|^\(\s*['"\d][^()]*,"""
)
NAMES = {"null": None, "nan": None, "NaN": None, "inf": float("inf"), "Infinity": float("inf")}


def is_printed(text: pa.Array) -> bool:
    return bool(
        pc.any(pc.match_substring_regex(text, STRUCTURED)).as_py()
        and pc.all(pc.match_substring_regex(text, ENCLOSED)).as_py()
    )


def read_printed(text: pa.Array, table: Table, column: int) -> Values:
    """A list for each row."""
    encoded, rows = text.dictionary_encode(), []
    for printed in encoded.dictionary.to_pylist():
        try:
            with warnings.catch_warnings(action="ignore"):
                value = _value(ast.parse(printed, mode="eval").body)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            cause = "it holds a printed object that cannot be read back. Export plain lists."
            raise table.fault("invalid_list", column, pc.index(text, printed).as_py(), cause) from None
        is_by_item = (
            isinstance(value, dict)
            and printed[0] == "{"
            and all(isinstance(v, int | float) for v in value.values())
        )
        rows.append(
            [list(pair) for pair in value.items()]
            if is_by_item
            else value
            if isinstance(value, list)
            else [value]
        )
    return column_of(rows).take(encoded.indices)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=bytes() as value):
            return value.decode()
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.Name(id=name):
            return NAMES.get(name, name)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.List(elts=entries) | ast.Tuple(elts=entries) | ast.Set(elts=entries):
            return list(map(_value, entries))
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(args=[], keywords=fields):
            return {str(field.arg): _value(field.value) for field in fields}
        case ast.Call(args=[wrapped]):
            return _value(wrapped)
        case ast.Call(args=entries):
            return list(map(_value, entries))
    raise ValueError
