"""Finds the files that a path, a folder or a glob stands for."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from recaudit_client.errors import InputError
from recaudit_client.folders import (
    DELTA_LOG,
    HIDDEN,
    STREAM_LOG,
    Needed,
    check_finished,
    choose_files,
    in_order,
)

# As a `Path`, the address has lost one of its slashes.
S3 = re.compile(r"s3://?(.+)")


class NamedFile(NamedTuple):
    name: str
    """With its folders, which may hold a column, as in country=SE/part-0."""
    path: Path


def files_at(role: str, path: Path, needed: Needed = list) -> list[NamedFile]:
    if path.is_file():
        return [NamedFile(_printable(path.name), path)]
    if path.is_dir():
        return _in_folder(role, path, needed)
    if re.search(r"[*?[]", str(path)) and (matches := _matching(role, path, needed)):
        return matches
    raise InputError("missing_file", f"{role}: there is no file {path}.")


def _in_folder(role: str, folder: Path, needed: Needed) -> list[NamedFile]:
    sizes = {
        path.relative_to(folder).as_posix() + "/" * path.is_dir(): path.stat().st_size
        for path in folder.rglob("*")
        if path.exists()
    }
    name = _printable(folder.resolve().name)
    chosen = choose_files(name, sizes, role, lambda member: (folder / member).open("rb"), needed=needed)
    return [NamedFile(f"{name}/{_printable(member)}", folder / member) for member in chosen]


def _matching(role: str, pattern: Path, needed: Needed) -> list[NamedFile]:
    """What a glob matches, unless the folders that it passes through are unfinished or keep old rows."""
    fixed = next(n for n, step in enumerate(pattern.parts) if re.search(r"[*?[]", step))
    base, rest = Path(*pattern.parts[:fixed]), str(Path(*pattern.parts[fixed:]))
    found = [path.relative_to(base).as_posix() for path in base.glob(rest)]
    names = sorted((name for name in found if not HIDDEN.search(name)), key=in_order)
    around = [
        path.relative_to(base).as_posix() + "/" * path.is_dir()
        for parent in {parent for name in names for parent in (base / name).parents[: name.count("/") + 1]}
        for path in (*parent.iterdir(), *parent.glob("metadata/*"))
    ]
    inside = [path.relative_to(base).as_posix() for name in names for path in (base / name).rglob("*.*")]
    finished = set(needed([name + "/" * (base / name).is_dir() for name in names] + inside))
    check_finished(str(base), around, list(finished), "unreadable_file")
    for log, what in ((DELTA_LOG, "a Delta table"), (STREAM_LOG, "a Spark stream's table")):
        if any(name.endswith(f"{log}/") for name in around):
            raise InputError("unreadable_file", f"{pattern} reaches into {what}. Give the table's folder.")
    files = [name for name in names if (base / name).is_file()]
    if not files:
        return [
            file for name in names for file in _in_matched_folder(role, base / name, f"{name}/" in finished)
        ]
    return [NamedFile(_printable(f"{base.resolve().name}/{name}"), base / name) for name in files]


def _in_matched_folder(role: str, folder: Path, is_needed: bool) -> list[NamedFile]:
    """One that is not needed may hold nothing yet."""
    if is_needed:
        return _in_folder(role, folder, list)
    with suppress(InputError):
        return _in_folder(role, folder, lambda names: [])
    return []


def _printable(name: str) -> str:
    """A file's name may hold bytes that are no text in the current locale."""
    return os.fsencode(name).decode(errors="replace")
