"""Chooses a role's files in a folder, a zip or a remote prefix, and refuses one that is not all there."""

import json
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any
from urllib.parse import unquote

from recaudit_client.errors import InputError, parsing, quoted
from recaudit_client.roles import ROLES

Opener = Callable[[str], IO[bytes]]
Needed = Callable[[list[str]], list[str]]
"""Of these names, those whose folders must be finished. Any other gives what it holds so far."""
SizeCheck = Callable[[int, str], None]
DELTA_LOG = "_delta_log"
# Spark marks its own files with _ or a dot, but a partition such as _day=1 holds data.
# EMR marks a folder by a file beside it, and Redshift adds a list of the parts.
HIDDEN = re.compile(r"(^|/)(\.[^/]|_[^=/]*(/|$))|_\$folder\$$|(^|[/_])manifest$")
STREAM_LOG = "_spark_metadata"
OLD_ROWS = "which keeps deleted rows in old files. Export its current rows as plain Parquet"
# What shows that the files around it are not simply the parts of one finished table.
UNREADABLE = {
    r"(_temporary|\.(spark|hive)-staging[^/]*)/|[^/]*\._COPYING_$": "is still being written",
    r"\.hoodie/": f"is a Hudi table, {OLD_ROWS}",
    r"metadata/[^/]*\.metadata\.json(\.gz)?$": f"is an Iceberg table, {OLD_ROWS}",
}


def choose_files(
    folder: str,
    sizes: Mapping[str, int],
    role: str,
    open_file: Opener,
    select: str | None = None,
    pulled: bool = False,
    check_size: SizeCheck = lambda size, what: None,
    is_wanted: Callable[[str], bool] = lambda name: True,
    needed: Needed = list,
) -> list[str]:
    """The files selected, else those named for the role, else all, in the order of their numbers.

    `sizes` has the bytes of everything in the folder by relative path; a subfolder's path ends in a slash.
    Nobody looks at a folder that is `pulled` from a uri, so there no empty part is excused.
    `check_size` may refuse a Delta table's log before it is copied. Unwanted files are not looked at.
    """
    code = "unreadable_uri" if pulled else "unreadable_file"
    scope = _named(sizes, role, select) or ([] if select else _unclaimed(folder, sizes, role))
    folders = {str(parent) for name in sizes for parent in PurePosixPath(name).parents}
    data = [name for name in scope if not (HIDDEN.search(name) or name.endswith("/") or name in folders)]
    if data and not any(map(is_wanted, data)):
        return []
    scope, chosen = list(filter(is_wanted, scope)), list(filter(is_wanted, data))
    check_finished(folder, sizes, needed(scope), code)
    with parsing(folder, "a folder of committed parts"):
        stale = set(_uncommitted(folder, sizes, chosen, open_file, check_size))
    chosen = [name for name in chosen if name not in stale]
    for root in sorted(_roots(sizes, rf"{DELTA_LOG}/", scope)):
        current = _current_files(f"{folder}/{root}".rstrip("/"), root, sizes, open_file, code, check_size)
        chosen = [name for name in chosen if not name.startswith(root) or name in current]
    for name in needed(chosen):
        if not sizes[name] and (pulled or not _is_empty_task(name, sizes)):
            raise InputError("empty_input", f"{folder}/{name} is empty. Its export may have failed.")
    if not (chosen := [name for name in chosen if sizes[name]]):
        raise InputError(
            "empty_input" if select else "missing_file",
            f"{folder} holds no {select or f'data file for {role}'}; it holds {quoted(sizes) or 'nothing'}.",
        )
    return sorted(chosen, key=in_order)


def data_files(sizes: Mapping[str, int], role: str, select: str | None) -> list[str]:
    """Every file that may hold rows of the role, whatever the state of the folder."""
    scope = _named(sizes, role, select) or sizes
    return sorted((name for name in scope if sizes[name] and not HIDDEN.search(name)), key=in_order)


def _named(names: Iterable[str], role: str, select: str | None) -> list[str]:
    if select:
        return [name for name in names if f"/{select.strip('/')}/" in f"/{name}/"]
    return [name for name in names if is_named_for(role, name)]


def in_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def is_named_for(role: str, path: str) -> bool:
    usual = rf"{role}(\..*)?|{ROLES[role].file_names or role}"
    steps = [step for step in path.split("/") if not HIDDEN.match(step)]
    return not path.startswith("__MACOSX") and any(re.fullmatch(usual, step, re.IGNORECASE) for step in steps)


def check_finished(folder: str, names: Collection[str], scope: list[str], code: str) -> None:
    # Databricks writes _started_7 before a job's parts, and _committed_7 after them.
    started = (name for name in names if re.search(r"(^|/)_started_\d+$", name))
    for name in sorted(
        name for name in started if "_committed_".join(name.rsplit("_started_", 1)) not in names
    ):
        if any(each.startswith(name.rpartition("_started_")[0]) for each in scope):
            raise InputError(
                code, f"{folder}/{name} has no _committed_ file: its job is running, or has failed."
            )
    for marker, cause in UNREADABLE.items():
        for root in sorted(_roots(names, marker, scope)):
            raise InputError(code, f"{f'{folder}/{root}'.rstrip('/')} {cause}.")


def _uncommitted(
    folder: str, sizes: Mapping[str, int], parts: list[str], open_file: Opener, check_size: SizeCheck
) -> Iterator[str]:
    """The parts that a Databricks commit has removed, and those that a Spark stream has not logged."""

    def entries(logs: list[str]) -> Iterator[tuple[str, Any]]:
        check_size(sum(sizes[name] for name in logs), f"The log of {folder} in bytes")
        for name in logs:
            with open_file(name) as file:
                yield from ((name, json.loads(line)) for line in file.read().splitlines() if line[:1] == b"{")

    homes = {name.rpartition("/")[0] for name in parts}
    commits = [name for name in sizes if re.search(r"(^|/)_committed_\d+$", name)]
    for name, commit in entries([name for name in commits if name.rpartition("/")[0] in homes]):
        yield from (name.rpartition("_committed_")[0] + part for part in commit.get("removed", ()))
    for root in _roots(sizes, rf"{STREAM_LOG}/", parts):
        logs = [
            name for name in sizes if re.fullmatch(rf"{re.escape(root)}{STREAM_LOG}/\d+(\.compact)?", name)
        ]
        # The log has full paths, from before any move. Each part's own name is unique.
        logged = {unquote(entry["path"]).rpartition("/")[2] for _, entry in entries(logs)}
        yield from (name for name in parts if name.startswith(root) and name.rpartition("/")[2] not in logged)


def _roots(names: Iterable[str], marker: str, scope: list[str]) -> set[str]:
    """The folders that hold the marker and some of the scope."""
    roots = {found[1] for name in names if (found := re.match(rf"((?:[^/]*/)*?)(?:{marker})", name))}
    return {root for root in roots if any(name.startswith(root) for name in scope)}


def _unclaimed(folder: str, sizes: Mapping[str, int], role: str) -> list[str]:
    """All the files, unless their names show a folder of several roles from which this one's is missing."""
    if is_named_for(role, PurePosixPath(folder).name):
        return list(sizes)
    tops = {name.partition("/")[0] for name in sizes if not name.startswith("__MACOSX")}
    for other in ROLES:
        theirs = [name for name in sizes if is_named_for(other, name) and not name.endswith("/")]
        if theirs and not _may_share_name(role, other, theirs):
            raise InputError(
                "missing_file",
                f"{folder} has no file for {role}, such as {role}.csv or {role}/; it holds "
                f"{quoted(sorted(tops), 10)}, and {theirs[0]!r} is named for {other}. Add the file, or give "
                f"the path of the right one (in a zip, as options.read.{role}.select).",
            )
    return list(sizes)


def _may_share_name(role: str, other: str, names: list[str]) -> bool:
    """As in test/ratings.csv for a holdout, or items.npy for the items' vectors."""
    is_array = all(name.endswith((".npy", ".npz", ".safetensors")) for name in names)
    return (role, other) == ("holdout", "ratings") or (is_array and other == f"{ROLES[role].side}s")


def _is_empty_task(name: str, sizes: Mapping[str, int]) -> bool:
    """Spark writes an empty text file for a task with no rows, and _SUCCESS once the job is done."""
    path = PurePosixPath(name)
    is_done = any(str(parent / "_SUCCESS") in sizes for parent in path.parents)
    return is_done and path.name.startswith("part-") and path.suffix != ".parquet"


def _current_files(
    table: str, root: str, sizes: Mapping[str, int], open_file: Opener, code: str, check_size: SizeCheck
) -> set[str]:
    """The files of a Delta table's latest version. The library sees only the log, which may name any path."""
    try:
        from deltalake import DeltaTable
    except ImportError:
        message = f"{table} is a Delta table, which needs the package deltalake. Or export it as Parquet."
        raise InputError("missing_extra", message) from None
    log = [name for name in sizes if re.fullmatch(rf"{re.escape(root)}{DELTA_LOG}/\w[\w.-]*", name)]
    check_size(sum(sizes[name] for name in log), f"The log of {table} in bytes")
    with TemporaryDirectory(prefix="recaudit-") as scratch, parsing(table, "a Delta table"):
        Path(scratch, DELTA_LOG).mkdir()
        for name in log:
            with open_file(name) as source, Path(scratch, name.removeprefix(root)).open("wb") as copy:
                shutil.copyfileobj(source, copy)
        delta = DeltaTable(scratch)
        paths = [unquote(path) for path in delta.get_add_actions().column("path").to_pylist()]
        metadata = delta.metadata()
        hides_rows = "deletionVectors" in (delta.protocol().reader_features or ()) and (
            any(name.startswith(root) and "deletion_vector_" in name for name in sizes)
            or delta.deletion_vectors().read_all().num_rows
        )
    renames = metadata.configuration.get("delta.columnMapping.mode", "none") != "none" or any(
        f"{column}=" not in path for column in metadata.partition_columns for path in paths
    )
    if hides_rows or renames:
        feature = "deletion vectors" if hides_rows else "columns that only its log names"
        raise InputError(code, f"{table} is a Delta table with {feature}. Export its rows as plain Parquet.")
    if lost := [path for path in paths if root + path not in sizes]:
        raise InputError("missing_file", f"{table} is a Delta table that lacks its files {quoted(lost)}.")
    return {root + path for path in paths}
