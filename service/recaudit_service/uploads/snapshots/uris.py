"""Pulls `uri` sources: a file, or a folder of part files, under a prefix that the operator has allowed."""

import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal, cast

import fsspec
from pydantic import ConfigDict, Field

from recaudit.core.errors import InputError
from recaudit.core.progress import Tick, no_tick
from recaudit.core.records import StrictModel
from recaudit.inputs.formats.folders import choose_files
from recaudit.inputs.formats.remote import sizes_under
from recaudit.inputs.window import DAY, Span
from recaudit_service.platform.backend import Backend
from recaudit_service.tenancy.prefixes import uri_prefixes_of
from recaudit_service.uploads.files.store import store_files
from recaudit_service.uploads.files.tables import File

MAX_PARTS, PARTS_IN_A_REQUEST = 100_000, 1000

log = logging.getLogger(__name__)


class UriSource(StrictModel):
    model_config = ConfigDict(serialize_by_alias=True)

    uri: str = Field(
        max_length=2000,
        pattern=r"^[^\x00-\x1f]+$",
        description="A file or a folder of parts, under one of RECAUDIT_URI_PREFIXES.",
    )
    when: Literal["now", "later"] = Field(
        "now",
        alias="copy",
        exclude_if=lambda when: when == "now",
        description="`later` leaves the copying to the audit's worker, as over 1,000 parts always do.",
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
    plain = ".." not in path.parts and (scheme == "file" or (scheme == "s3" and "?" not in uri))
    if plain and any(scheme == kind and path.is_relative_to(root) for kind, root in map(_located, prefixes)):
        return scheme, path
    raise InputError(
        "uri_not_allowed",
        f"{uri} is not under a prefix that this project may read "
        "(RECAUDIT_URI_PREFIXES, or `recaudit projects set --uri-prefix`).",
    )


@dataclass(frozen=True)
class Listing:
    """The files that a uri names now."""

    backend: Backend
    project_id: str
    uri: str
    prefixes: Sequence[str]
    store: Any
    sizes: dict[PurePosixPath, int]

    @classmethod
    def of(
        cls, backend: Backend, project_id: str, role: str, uri: str, span: Span | None = None
    ) -> "Listing":
        """With a `span`, dated folders over a day outside it are not looked at."""
        prefixes = uri_prefixes_of(backend, project_id)
        scheme, root = check_uri(uri, prefixes)
        with _reading(uri):
            store = fsspec.filesystem(scheme, skip_instance_cache=True)
            return cls(
                backend, project_id, uri, prefixes, store, _parts(store, root, role, uri, prefixes, span)
            )

    def check_size(self, setting: Literal["max_upload_bytes", "max_uri_bytes"]) -> None:
        if (total := sum(self.sizes.values())) > (limit := getattr(self.backend.settings, setting)):
            message = (
                f"{self.uri} holds {total:,} bytes, over the limit of {limit:,} (RECAUDIT_{setting.upper()})."
            )
            advice = ' With "copy": "later", a worker copies more.' * (setting == "max_upload_bytes")
            raise InputError("limit_exceeded", message + advice)

    def pull(self, tick: Tick = no_tick) -> Iterator[tuple[File, str]]:
        """Copies the files into storage, and gives each with its name."""
        with closing(self._streams(tick)) as streams:
            yield from store_files(self.backend, self.project_id, streams)

    def _streams(self, tick: Tick) -> Generator[tuple[str, IO[bytes]], None, None]:
        scheme, root = _located(self.uri)
        for done, path in enumerate(self.sizes):
            tick(done / len(self.sizes))
            # A link in a folder may lead out of the prefix.
            check_uri(f"{scheme}://{path}", self.prefixes)
            with _reading(self.uri):
                stream = self.store.open(str(path), "rb")
            # The readers take partition columns, such as country=SE, from the folders in a name.
            name = "".join(filter(str.isprintable, str(path.relative_to(root.parent))))[-200:]
            with stream:
                yield name, cast(IO[bytes], _Pulled(self.uri, stream))


@dataclass(frozen=True)
class _Pulled:
    """Blames the source for a failed read, while a failure to store stays our own."""

    uri: str
    stream: IO[bytes]

    def read(self, size: int = -1) -> bytes:
        with _reading(self.uri):
            return self.stream.read(size)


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


def _parts(
    store: Any, root: PurePosixPath, role: str, uri: str, prefixes: Sequence[str], span: Span | None
) -> dict[PurePosixPath, int]:
    """Sizes by path. A folder's markers and checksums are left out."""
    if (entry := store.info(str(root)))["type"] == "file":
        return {root: entry["size"]}
    found = sizes_under(store, root)

    def open_file(name: str) -> Any:
        check_uri(f"{_located(uri)[0]}://{root / name}", prefixes)
        return store.open(str(root / name), "rb")

    def is_wanted(name: str) -> bool:
        # Folders may be cut by local days.
        return span is None or span.needs(f"/{root.name}/{name}", DAY)

    chosen = choose_files(uri, found, role, open_file, pulled=True, is_wanted=is_wanted)
    sizes = {root / name: found[name] for name in chosen}
    if len(sizes) > MAX_PARTS:
        raise InputError(
            "limit_exceeded", f"{uri} holds {len(sizes):,} files, over the limit of {MAX_PARTS:,}."
        )
    return sizes
