"""Writes what a caller holds in memory as files that the service reads.

An object is written by its own library, so none is a dependency. The same data gives the same bytes, and the
service knows it the next time.
"""

import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from recaudit_client.errors import InputError, parsing
from recaudit_client.folders import Needed
from recaudit_client.paths import S3, NamedFile, files_at
from recaudit_client.roles import ROLES
from recaudit_client.values import plain


def as_files(role: str, value: Any, scratch: Path, needed: Needed = list) -> list[NamedFile]:
    """`value` is a path, an object in memory, or a list of paths and tables."""
    # In a list of ids, a string is an id and not a path.
    paths = os.PathLike if ROLES[role].kind == "ids" else str | os.PathLike
    is_list = (
        isinstance(value, list | tuple)
        and value
        and all(isinstance(part, paths) or _is_table(part) for part in value)
    )
    return [file for part in (value if is_list else [value]) for file in _files(role, part, scratch, needed)]


def as_uris(role: str, value: Any) -> list[dict[str, str]]:
    """What the service is to read itself: `{"uri": …}` and s3:// addresses. Empty for anything else."""
    is_list = isinstance(value, list | tuple)
    paths = os.PathLike if is_list and ROLES[role].kind == "ids" else str | os.PathLike
    uris = []
    for part in value if is_list else [value]:
        if isinstance(part, dict) and set(part) == {"uri"}:
            uris.append(part)
        elif isinstance(part, paths) and (remote := S3.fullmatch(os.fspath(part))):
            uris.append({"uri": f"s3://{remote[1]}"})
        else:
            return []
    return uris


def _files(role: str, value: Any, scratch: Path, needed: Needed) -> list[NamedFile]:
    if as_uris(role, value):
        raise InputError("invalid_input", f"{role} takes either s3:// addresses or local files, not both.")
    if isinstance(value, str | os.PathLike):
        return files_at(role, Path(value), needed)
    if isinstance(value, bytes | io.IOBase):
        raise InputError("invalid_input", f"{role} takes the path of a file, not its bytes or an open file.")
    with parsing(role, "a table"):
        path = _write(role, value, Path(mkdtemp(dir=scratch), role))
    return [NamedFile(path.name, path)]


def _has(value: Any, name: str) -> bool:
    """Asks the type, since a DataFrame would answer with a column of that name."""
    return hasattr(type(value), name)


def _is_table(value: Any) -> bool:
    is_stream = _has(value, "__arrow_c_stream__") and not _has(value, "__array__")
    return is_stream or _has(value, "columns") or _has(value, "scanner")


def _write(role: str, data: Any, stem: Path) -> Path:
    if _has(data, "detach"):  # A PyTorch tensor may be on a GPU or carry gradients.
        data = data.detach().cpu()
    elif _has(data, "mapInArrow"):  # Spark 3 has no toArrow.
        data = data.toArrow() if _has(data, "toArrow") else data.toPandas()
    elif _has(data, "iloc") and data.ndim == 1:
        kind = ROLES[role].kind
        data = data.to_numpy() if kind == "ids" else data.to_frame("bias" if kind == "biases" else data.name)

    if _has(data, "iloc"):
        return _write_pandas(data, stem)
    if _has(data, "collect_schema"):  # Polars
        data.lazy().collect().write_parquet(path := stem.with_suffix(".parquet"))
        return path
    if _is_table(data):
        import pyarrow as pa

        return _write_arrow(pa.table(data.scanner().to_reader() if _has(data, "scanner") else data), stem)
    if _has(data, "tocsr"):
        from scipy import sparse

        sparse.save_npz(path := stem.with_suffix(".npz"), data.tocsr())
        return path
    if _has(data, "__array__"):
        return _write_array(data, stem)
    return _write_json(data if isinstance(data, Mapping) else list(data), stem)


def _write_array(data: Any, stem: Path) -> Path:
    import numpy as np

    array = np.asarray(data)
    if array.dtype.names:
        return _write_columns(list(array.dtype.names), [array[name] for name in array.dtype.names], stem)
    if array.dtype.kind not in "fiu":
        return _write_json(array, stem)
    np.save(path := stem.with_suffix(".npy"), array)
    return path


def _write_pandas(frame: Any, stem: Path) -> Path:
    """An index that says more than the row's place is a column, as it is in a local audit."""
    import pandas as pd

    index = frame.index
    has_index = any(index.names) or not index.equals(pd.RangeIndex(len(frame)))
    if not has_index and list(frame.columns) == list(range(frame.shape[1])):
        return _write_rows(frame.itertuples(index=False, name=None), stem)
    levels = [
        ("" if name is None else name, index.get_level_values(level))
        for level, name in enumerate(index.names)
        if has_index and name not in frame.columns
    ]
    columns = [*levels, *frame.items()]
    return _write_columns([str(name) for name, _ in columns], [values for _, values in columns], stem)


def _write_columns(names: list[str], columns: list[Any], stem: Path) -> Path:
    # pandas may come without pyarrow, and Parquet cannot hold a column of mixed types.
    with suppress(ImportError, NotImplementedError, OverflowError, TypeError, ValueError):
        import pyarrow as pa

        return _write_arrow(pa.table([pa.array(each, from_pandas=True) for each in columns], names), stem)
    if len(set(names)) < len(names):
        raise InputError("invalid_input", f"{stem.name} has two columns of one name.")
    return _write_rows((dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)), stem)


def _write_arrow(table: Any, stem: Path) -> Path:
    from pyarrow import parquet

    parquet.write_table(table, path := stem.with_suffix(".parquet"))
    return path


def _write_rows(rows: Iterator[Any], stem: Path) -> Path:
    first = list(islice(rows, 2))
    if len(first) < 2:  # One line would be read as a document, and not as a row.
        return _write_json(first, stem)
    with (path := stem.with_suffix(".jsonl")).open("w", encoding="ascii") as file:
        file.writelines(json.dumps(plain(row)) + "\n" for row in chain(first, rows))
    return path


def _write_json(data: Any, stem: Path) -> Path:
    (path := stem.with_suffix(".json")).write_text(json.dumps(plain(data)), encoding="ascii")
    return path
