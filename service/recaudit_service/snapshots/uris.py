"""Pulls `uri` sources: a file, or a folder of part files, under a prefix that the operator has allowed."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

import fsspec
import pyarrow as pa
from pyarrow import parquet
from pydantic import Field

from recaudit.errors import InputError
from recaudit.strict import StrictModel
from recaudit_service.backend import Backend
from recaudit_service.files.tables import File
from recaudit_service.files.uploads import store_file

MAX_PARTS = 1000
OBJECT_STORES = ("s3", "gs", "gcs", "az", "abfs")
# Folders whose files are not simply the parts of one finished table.
UNREADABLE_FOLDERS = {
    "_temporary": "is still being written",
    "_delta_log": "is a Delta table, which keeps deleted rows in old files. Export it as plain Parquet",
}
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

log = logging.getLogger(__name__)


class UriSource(StrictModel):
    uri: str = Field(
        max_length=2000,
        pattern=r"^[^\x00-\x1f]+$",
        description="A file or a folder of parts, under one of RECAUDIT_URI_PREFIXES.",
    )


def _located(uri: str) -> tuple[str, PurePosixPath]:
    """The scheme and the real path."""
    scheme, separator, path = uri.partition("://")
    if not separator or scheme == "file":
        path = path if separator else uri
        return (
            ("file", PurePosixPath(Path(path).resolve())) if path.startswith("/") else ("", PurePosixPath())
        )
    return scheme, PurePosixPath(path)


def check_uri(uri: str, prefixes: Sequence[str]) -> tuple[str, PurePosixPath]:
    """Refuses a uri that is not one of the prefixes or inside one. Whole path segments must match."""
    scheme, path = _located(uri)
    plain = ".." not in path.parts and (scheme == "file" or (scheme in OBJECT_STORES and "?" not in uri))
    if plain and any(scheme == kind and path.is_relative_to(root) for kind, root in map(_located, prefixes)):
        return scheme, path
    raise InputError("uri_not_allowed", f"{uri} is not under a prefix in RECAUDIT_URI_PREFIXES.")


def pull(backend: Backend, project_id: str, uri: str) -> list[tuple[File, str]]:
    """Copies what is there now into storage, and returns each file with its name."""
    scheme, root = check_uri(uri, backend.settings.uri_prefixes)
    with _reading(uri):
        store = fsspec.filesystem(scheme, skip_instance_cache=True)
        sizes = _parts(store, root, uri)
    if (total := sum(sizes.values())) > (limit := backend.settings.max_upload_bytes):
        message = f"{uri} holds {total:,} bytes, over the limit of {limit:,} (RECAUDIT_MAX_UPLOAD_BYTES)."
        raise InputError("limit_exceeded", message)
    files = []
    for path in sizes:
        # A link in a folder may lead out of the prefix.
        check_uri(f"{scheme}://{path}", backend.settings.uri_prefixes)
        with _reading(uri):
            stream = store.open(str(path), "rb")
        partition = dict(part.split("=", 1) for part in path.relative_to(root).parts[:-1] if "=" in part)
        with stream, _with_columns(backend, stream, partition, path.name) as content:
            name = "".join(filter(str.isprintable, path.name))[-200:]
            files.append((store_file(backend, project_id, name, content), name))
    return files


@contextmanager
def _reading(uri: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError("missing_file", f"There is nothing at {uri}.") from None
    except Exception as error:  # Each store's library raises its own kinds.
        log.warning("Could not read a uri", exc_info=error)
        raise InputError("unreadable_uri", f"{uri} cannot be read ({type(error).__name__}).") from None


def _parts(store: Any, root: PurePosixPath, uri: str) -> dict[PurePosixPath, int]:
    """Sizes by path. A folder's markers and checksums are left out."""
    if (entry := store.info(str(root)))["type"] == "file":
        return {root: entry["size"]}
    sizes = {}
    for name, entry in sorted(store.find(str(root), detail=True).items()):
        steps = PurePosixPath(name).relative_to(root).parts
        if steps and steps[0] in UNREADABLE_FOLDERS:
            raise InputError("unreadable_uri", f"{uri} {UNREADABLE_FOLDERS[steps[0]]}.")
        if entry["size"] and not any(step.startswith(("_", ".")) and "=" not in step for step in steps):
            sizes[PurePosixPath(name)] = entry["size"]
    if not sizes:
        raise InputError("missing_file", f"{uri} holds no data file.")
    if len(sizes) > MAX_PARTS:
        raise InputError(
            "limit_exceeded", f"{uri} holds {len(sizes):,} files, over the limit of {MAX_PARTS:,}."
        )
    return sizes


@contextmanager
def _with_columns(
    backend: Backend, stream: IO[bytes], partition: dict[str, str], name: str
) -> Iterator[IO[bytes]]:
    """A partitioned table keeps some columns only in its folder names, such as `country=SE`."""
    if not partition:
        yield stream
        return
    with backend.storage.scratch() as scratch:
        path = Path(scratch, "part")
        try:
            _copy_with_columns(parquet.ParquetFile(stream), partition, path)
        except pa.ArrowInvalid:
            raise InputError(
                "unreadable_uri", f"{name} is in a partitioned folder, but is not Parquet."
            ) from None
        with path.open("rb") as copy:
            yield copy


def _copy_with_columns(source: parquet.ParquetFile, partition: dict[str, str], target: Path) -> None:
    schema = source.schema_arrow
    added = {unquote(key): value for key, value in partition.items() if unquote(key) not in schema.names}
    values = [
        pa.scalar(None if value == HIVE_NULL else unquote(value), pa.string()) for value in added.values()
    ]
    schema = pa.schema([*schema, *(pa.field(key, pa.string()) for key in added)])
    with parquet.ParquetWriter(target, schema) as writer:
        for batch in source.iter_batches():
            columns = [*batch.columns, *(pa.repeat(value, len(batch)) for value in values)]
            writer.write_batch(pa.record_batch(columns, schema=schema))
