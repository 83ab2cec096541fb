"""Writes steps, their rows and their sums as Arrow IPC, with what is not an array as JSON in the schema.

Reading it runs no code of its choosing. It gives arrays, plain values and this package's own records.
"""

import json
from collections import Counter
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel
from scipy import sparse

from recaudit.core.arrays import Sparse

OUR_PACKAGES = ("recaudit", "recaudit_workers")
SEQUENCES: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
MAPPINGS: dict[str, Any] = {"dict": dict, "defaultdict": dict, "Counter": Counter}


def as_record(value: Any) -> pa.RecordBatch:
    """One row, with a column for each array in `value`. No array is copied."""
    (taken := _TakenApart()).refer([value])
    columns = [pa.LargeListArray.from_arrays(pa.array([0, len(each)]), each) for each in taken.arrays]
    names = list(map(str, range(len(columns))))
    return pa.record_batch(columns, names, metadata={"nodes": json.dumps(taken.nodes)})


def bytes_in(value: Any) -> int:
    """Of its arrays."""
    (taken := _TakenApart()).refer([value])
    return sum(each.nbytes for each in taken.arrays)


def to_buffer(value: Any) -> pa.Buffer:
    def write(sink: pa.NativeFile) -> None:
        with pa.ipc.new_stream(sink, record.schema) as writer:
            writer.write_batch(record)

    record = as_record(value)
    write(size := pa.MockOutputStream())
    write(pa.FixedSizeBufferWriter(content := pa.allocate_buffer(size.size())))
    return content


def from_buffer(content: pa.Buffer | bytes) -> Any:
    record = pa.ipc.open_stream(content).read_next_batch()
    arrays, made = [column.values for column in record.columns], list[Any]()
    for name, *parts in json.loads(record.schema.metadata[b"nodes"]):
        made.append(_made(name, [made[part[0]] if type(part) is list else part for part in parts], arrays))
    return made[-1][0]


@dataclass
class _TakenApart:
    nodes: list[list[Any]] = field(default_factory=list)
    """Each is a kind and its parts. A part is a plain value, or a list with the number of an earlier node."""
    arrays: list[pa.Array] = field(default_factory=list)
    _known: dict[int, tuple[int, Any]] = field(default_factory=dict)
    """What many share, such as the items of all segments, is written once."""

    def refer(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) not in self._known:
            name, *parts = self._parts(value)
            self.nodes.append([name, *map(self.refer, parts)])
            self._known[id(value)] = len(self.nodes) - 1, value
        return [self._known[id(value)][0]]

    def _parts(self, value: Any) -> tuple[Any, ...]:
        kind: Any = type(value)
        if kind.__name__ in SEQUENCES:
            return kind.__name__, *value
        if kind.__name__ in MAPPINGS:
            return kind.__name__, *(part for entry in value.items() for part in entry)
        if is_dataclass(value):
            return _name_of(kind), *(getattr(value, each.name) for each in fields(kind))
        match value:
            case pa.Array():
                self.arrays.append(value)
                return "arrow", len(self.arrays) - 1
            case np.generic():
                return "scalar", value.dtype.str, value.item()
            case np.ndarray():
                flat = np.ascontiguousarray(value).reshape(-1)
                return "numpy", flat.dtype.str, value.shape, pa.array(flat.view(f"u{flat.itemsize}"))
            case pa.ChunkedArray():
                return "chunks", *(value.chunks or [pa.array([], value.type)])
            case pa.Table():
                return "table", dict(zip(value.column_names, value.columns, strict=True))
            case sparse.csr_array():
                return "sparse", value.data, value.indices, value.indptr, tuple(map(int, value.shape))
            case pd.Index():
                return "index", pa.array(value)
            case pd.DataFrame():
                return "frame", len(value), {name: pa.array(column) for name, column in value.items()}
            case datetime():
                return "time", value.isoformat()
            case BaseModel():
                return _name_of(kind), value.model_dump_json()
            case tuple():
                return _name_of(kind), *value
        raise TypeError(f"{kind.__name__} cannot be sent to another process")


def _made(name: str, parts: list[Any], arrays: list[pa.Array]) -> Any:
    if name in SEQUENCES:
        return SEQUENCES[name](parts)
    if name in MAPPINGS:
        return MAPPINGS[name](dict(zip(parts[::2], parts[1::2], strict=True)))
    node: list[Any] = [name, *parts]
    match node:
        case "arrow", number:
            return arrays[number]
        case "scalar", dtype, item:
            return np.dtype(dtype).type(item)
        case "numpy", dtype, shape, flat:
            # A copy can be written to, as kernels and SciPy expect.
            return flat.to_numpy().view(dtype).reshape(shape).copy()
        case "chunks", *chunks:
            return pa.chunked_array(chunks)
        case "table", columns:
            return pa.table(columns)
        case "sparse", data, indices, starts, shape:
            return Sparse((data, indices, starts), shape)
        case "index", values:
            return pd.Index(values.to_pandas())
        case "frame", rows, columns:
            return pd.DataFrame({key: each.to_pandas() for key, each in columns.items()}, pd.RangeIndex(rows))
        case "time", text:
            return datetime.fromisoformat(text)
    return _record(_class_named(name), parts)


def _record(kind: Any, parts: list[Any]) -> Any:
    if issubclass(kind, BaseModel):
        return kind.model_validate_json(*parts)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, parts)
    record = object.__new__(kind)
    vars(record).update(zip((each.name for each in fields(kind)), parts, strict=True))
    return record


@cache
def _name_of(kind: Any) -> str:
    _class_named(name := f"{kind.__module__}:{kind.__name__}")
    return name


@cache
def _class_named(name: str) -> type:
    module, _, attribute = name.partition(":")
    # Importing a `__main__` would run a program.
    is_ours = module.partition(".")[0] in OUR_PACKAGES and "__" not in module
    kind = getattr(import_module(module), attribute, None) if is_ours else None
    if not (isinstance(kind, type) and (is_dataclass(kind) or issubclass(kind, BaseModel | tuple))):
        raise TypeError(f"{name} is no record of recaudit's")
    return kind
