"""Says where Numba keeps compiled kernels.

Numba stamps a kernel with its own file alone, and so misses an edit to a step or a constant that the kernel
takes from another. Each module's kernels therefore get a folder that is named by all the source it imports.
"""

import hashlib
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

import numba

_FROM_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def cache_root() -> Path | None:
    """Under `NUMBA_CACHE_DIR` if it is set, else the user's cache or the package's. None if not writable."""
    home = os.path.expanduser("~")  # noqa: PTH111 - pathlib raises for a user with no home.
    users = Path(os.environ.get("XDG_CACHE_HOME") or Path(home, ".cache"), "recaudit", "kernels")
    # A user with no home gets a relative path, and code must never be loaded from the working folder.
    usual = [folder for folder in (users, Path(__file__).with_name("__pycache__")) if folder.is_absolute()]
    for folder in [Path(numba.config.CACHE_DIR, "recaudit")] if numba.config.CACHE_DIR else usual:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
            return folder
    return None


@cache
def source_stamp(module: str, file: Path) -> str:
    """A hash of the module's source, and of all that it imports from its own package, however indirectly."""
    root, found, waiting = file.parents[module.count(".")], set(), {file}
    while waiting:
        found |= waiting
        waiting = {imported for each in waiting for imported in _imported(each, root)} - found
    return hashlib.sha256("".join(map(_source, sorted(found))).encode()).hexdigest()[:16]


@cache
def _source(file: Path) -> str:
    return file.read_text(encoding="utf-8")


@cache
def _imported(file: Path, root: Path) -> list[Path]:
    places = []
    for module, names in _FROM_IMPORT.findall(_source(file)):
        if module.partition(".")[0] == file.relative_to(root).parts[0]:
            place = root.joinpath(*module.split("."))
            inside = re.findall(r"\w+", names) if place.is_dir() else []
            places += [place, *(place / name for name in inside)]
    files = (each for place in places for each in (place.with_suffix(".py"), place / "__init__.py"))
    return [each for each in files if each.is_file()]
