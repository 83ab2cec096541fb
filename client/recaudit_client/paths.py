"""Finds the files that a path, a folder or a glob stands for."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from recaudit_client.errors import InputError
from recaudit_client.folders import DELTA_LOG, HIDDEN, STREAM_LOG, check_finished, choose_files, in_order


class NamedFile(NamedTuple):
    name: str
    """With its folders, which may hold a column, as in country=SE/part-0."""
    path: Path


def files_at(role: str, path: Path) -> list[NamedFile]:
    if path.is_file():
        return [NamedFile(_printable(path.name), path)]
    if path.is_dir():
        return _in_folder(role, path)
    if re.search(r"[*?[]", str(path)) and (matches := _matching(role, path)):
        return matches
    raise InputError("missing_file", f"{role}: there is no file {path}.")


def _in_folder(role: str, folder: Path) -> list[NamedFile]:
    sizes = {
        path.relative_to(folder).as_posix() + "/" * path.is_dir(): path.stat().st_size
        for path in folder.rglob("*")
        if path.exists()
    }
    name = _printable(folder.resolve().name)
    chosen = choose_files(name, sizes, role, lambda member: (folder / member).open("rb"))
    return [NamedFile(f"{name}/{_printable(member)}", folder / member) for member in chosen]


def _matching(role: str, pattern: Path) -> list[NamedFile]:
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
    check_finished(str(base), around, names, "unreadable_file")
    for log, what in ((DELTA_LOG, "a Delta table"), (STREAM_LOG, "a Spark stream's table")):
        if any(name.endswith(f"{log}/") for name in around):
            raise InputError("unreadable_file", f"{pattern} reaches into {what}. Give the table's folder.")
    files = [name for name in names if (base / name).is_file()]
    if not files:
        return [file for name in names for file in _in_folder(role, base / name)]
    return [NamedFile(_printable(f"{base.resolve().name}/{name}"), base / name) for name in files]


def _printable(name: str) -> str:
    """A file's name may hold bytes that are no text in the current locale."""
    return os.fsencode(name).decode(errors="replace")
