"""What a caller may pass as an input, and how it is named in messages and provenance."""

import hashlib
import io
import os
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic_core import to_json
from scipy import sparse

from recaudit.core.errors import InputError
from recaudit.inputs.formats.remote import copied_files
from recaudit.inputs.options import InputOptions
from recaudit.inputs.reading import parsing
from recaudit.inputs.role_table import ROLES, Role
from recaudit_client.folders import Needed
from recaudit_client.paths import S3, files_at


@dataclass(frozen=True)
class Source:
    """A file (`data` is its path) or an object in memory."""

    name: str
    data: Any
    sha256: str | None = None

    def digest(self) -> str:
        if self.sha256:
            return self.sha256
        if isinstance(self.data, Path):
            with self.data.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        digest = hashlib.sha256()
        for piece in _content(self.data):
            digest.update(piece)
        return digest.hexdigest()


Sources = Mapping[Role, list[Source]]


def as_sources(inputs: Mapping[str, Any], options: InputOptions | None = None) -> Sources:
    """Wraps paths of files or folders, DataFrames, arrays and lists of those."""
    roles, options = [role for role in ROLES if inputs.get(role) is not None], options or InputOptions()
    return {role: _parts(role, inputs[role], options.needed_files(role, roles)) for role in roles}


def _parts(role: str, value: Any, needed: Needed) -> list[Source]:
    # In a list of ids, a string is an id and not a path.
    kinds = (os.PathLike, pd.DataFrame, pa.Table, Source, *(() if ROLES[role].kind == "ids" else (str,)))
    is_list = (
        isinstance(value, list | tuple)
        and value
        and all(isinstance(part, kinds) or _is_query(part) for part in value)
    )
    return [source for part in (value if is_list else [value]) for source in _sources(role, part, needed)]


def _sources(role: str, value: Any, needed: Needed) -> list[Source]:
    if isinstance(value, Source):
        return [value]
    if isinstance(value, bytes | io.IOBase):
        raise InputError("invalid_input", f"{role} takes the path of a file, not its bytes or an open file.")
    if _is_query(value) and not is_spark_frame(value):
        with parsing(role, "a table"):
            return [Source(role, _collected(value))]
    if isinstance(value, Iterator):
        return [Source(role, list(value))]
    if not isinstance(value, str | os.PathLike):
        # A PyTorch tensor may be on a GPU or carry gradients.
        is_tensor = hasattr(type(value), "detach") and hasattr(type(value), "cpu")
        return [Source(role, value.detach().cpu() if is_tensor else value)]
    if not (remote := S3.fullmatch(os.fspath(value))):
        return [Source(*file) for file in files_at(role, Path(value), needed)]
    copies = [Source(*file) for file in copied_files(role, PurePosixPath(remote[1]), needed)]
    for source in copies:
        weakref.finalize(source, source.data.unlink, True)
    return copies


def is_spark_frame(value: object) -> bool:
    """Its rows stay on the executors."""
    return type(value).__module__.startswith("pyspark.sql") and hasattr(type(value), "mapInArrow")


def _is_query(value: Any) -> bool:
    """Whether it yields a table when it is run: a LazyFrame, a DuckDB relation, a Dataset, a stream."""
    kind = type(value)
    is_lazy = any(hasattr(kind, name) for name in ("__arrow_c_stream__", "collect_schema", "scanner"))
    return is_lazy and not hasattr(kind, "__array__") and not isinstance(value, pa.Table)


def _collected(query: Any) -> pa.Table:
    """Run once, so that the digest and the report are of the same rows."""
    if hasattr(type(query), "scanner"):
        query = query.scanner().to_reader()
    return pa.table(query.collect() if hasattr(type(query), "collect_schema") else query)


def _content(data: Any) -> Iterator[bytes | memoryview]:
    """Bytes that stand for an object in memory."""
    if isinstance(data, pd.DataFrame | pd.Series):
        for name, values in [(data.index.names, data.index), *pd.DataFrame(data).items()]:
            yield str(name).encode(errors="replace")
            is_plain = values.dtype != object and not isinstance(values.dtype, pd.ArrowDtype)
            yield from _content(
                pd.util.hash_pandas_object(values, index=False).to_numpy() if is_plain else list(values)
            )
    elif sparse.issparse(data):
        cells = data.tocoo()
        for values in (*cells.coords, cells.data):
            yield from _content(values)
    elif isinstance(data, pa.Table):
        yield from _content(data.to_pandas())
    elif hasattr(data, "__array__") and not (array := np.asarray(data)).dtype.hasobject:
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
    else:
        yield to_json(
            data,
            bytes_mode="hex",
            fallback=lambda value: np.asarray(value).tolist() if hasattr(value, "__array__") else str(value),
        )
