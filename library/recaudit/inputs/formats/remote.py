"""Copies the files at an s3:// address to temporary ones, with the credentials of the caller's own setup."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from recaudit.core.errors import InputError
from recaudit.inputs.formats.folders import choose_files
from recaudit_client.folders import Needed


def sizes_under(store: Any, root: PurePosixPath) -> dict[str, int]:
    """Of an fsspec store's folder, as `choose_files` takes them."""
    entries = store.find(str(root), withdirs=True, detail=True).items()
    return {
        str(path.relative_to(root)) + "/" * (entry["type"] == "directory" or name.endswith("/")): entry[
            "size"
        ]
        for name, entry in entries
        if (path := PurePosixPath(name)) != root
    }


def copied_files(role: str, root: PurePosixPath, needed: Needed) -> Iterator[tuple[str, Path]]:
    """Each one's name, with its folders, and its copy."""
    uri = f"s3://{root}"
    if not find_spec("s3fs"):
        raise InputError("missing_extra", f"Reading {uri} needs the s3 extra: pip install 'recaudit[s3]'.")
    import fsspec

    try:
        store, paths = fsspec.filesystem("s3", skip_instance_cache=True), [root]
        if store.info(str(root))["type"] != "file":
            names = choose_files(
                uri, sizes_under(store, root), role, lambda name: store.open(str(root / name)), needed=needed
            )
            paths = [root / name for name in names]
        for path in paths:
            store.get_file(str(path), str(copy := Path(_folder().name, uuid4().hex)))
            yield str(path.relative_to(root.parent)), copy
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError("missing_file", f"{role}: there is nothing at {uri}.") from None
    except Exception as error:  # botocore raises its own kinds.
        raise InputError("unreadable_uri", f"{uri} cannot be read: {str(error)[:300]}") from None


@cache
def _folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="recaudit-s3-")
