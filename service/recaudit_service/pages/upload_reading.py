"""How an upload's files are understood, and everything that is wrong with them at once."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from recaudit.core.errors import InputError
from recaudit.inputs.formats.parts import tables_of
from recaudit.inputs.formats.sources import Source, Sources
from recaudit.inputs.formats.spellings import plain
from recaudit.inputs.role_table import ROLES
from recaudit.inputs.roles.label_tables import id_column
from recaudit.inputs.roles.read import new_readings
from recaudit.pipeline.inspection import SHOWN_ROWS, inspect_inputs
from recaudit.pipeline.options import Options
from recaudit.pipeline.reading import group_columns
from recaudit_service.pages.tables import UploadDraft
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.isolation import TooHeavy, isolated
from recaudit_service.platform.turns import out_of_turn
from recaudit_service.uploads.files.tables import File

MOST_INSPECTED_BYTES = 32 * 2**20
"""More than this is too slow to read within a request, and is left to the audit."""
MOST_MEMORY_BYTES, MOST_SECONDS = 2**30, 60
MOST_COLUMNS = 200
FEW_VALUES = 12
_INTERACTIONS = ("user_id", "item_id", "rating", "weight", "timestamp")
_OF_IMPRESSIONS = ("position", "timestamp", "clicked", "impression_count")
PICKED_COLUMNS = {
    "ratings": _INTERACTIONS,
    "holdout": _INTERACTIONS,
    "recommendations": ("user_id", "item_id", "rank", "score"),
    "impressions": ("user_id", "item_id", "request_id", *_OF_IMPRESSIONS),
    "items": ("item_id", "title", "categories", "provider"),
    "users": ("user_id",),
    "item_embeddings": ("item_id",),
    "user_embeddings": ("user_id",),
    "item_biases": ("item_id", "bias"),
}
_IDS = ("user_id", "item_id")
LABELLING_ROLES = ("users", "impressions")
SEGMENTING_ROLES = (*LABELLING_ROLES, "recommendations")


@dataclass
class RoleView:
    names: list[str] = field(default_factory=list)
    """The columns of its first file."""
    first_line: list[str] = field(default_factory=list)
    """Of a file that seems to have no header. It may be one, in words that the reader does not know."""
    few_values: dict[str, list[str]] = field(default_factory=dict)
    """Of each column whose first rows hold only a few, as one that names the arms does."""
    found: dict[str, str | None] = field(default_factory=dict)
    """The file's name for each of our columns that can be picked."""
    first_rows: list[dict[str, Any]] = field(default_factory=list)
    reading: dict[str, Any] | None = None
    fault: str | None = None
    missing: list[str] = field(default_factory=list)
    """Our columns that it needs and lacks."""


@dataclass
class Understanding:
    roles: dict[str, RoleView]
    is_whole: bool
    """Whether the files were read to their ends."""
    warnings: list[str] = field(default_factory=list)
    fault: str | None = None
    """Of the files together, when each can be read alone."""
    absent: list[str] = field(default_factory=list)
    """Columns that the options group by, and that no file has."""

    @property
    def labels(self) -> list[str]:
        """The columns by which users or lists can be told apart."""
        return self._free_columns(LABELLING_ROLES)

    @property
    def segment_columns(self) -> list[str]:
        return self._free_columns(SEGMENTING_ROLES)

    def values_of(self, columns: Collection[str]) -> list[str]:
        held = (view.few_values.get(name, []) for view in self.roles.values() for name in columns)
        return list(dict.fromkeys(value for values in held for value in values))

    def _free_columns(self, roles: Collection[str]) -> list[str]:
        views = [view for role, view in self.roles.items() if role in roles]
        free = (name for view in views for name in view.names if name and name not in view.found.values())
        return list(dict.fromkeys(free))

    @property
    def is_refused(self) -> bool:
        return bool(self.fault or self.absent) or any(view.fault for view in self.roles.values())


def understanding_of(backend: Backend, draft: UploadDraft, options: Options) -> Understanding:
    with backend.database.read() as session:
        files = {
            role: [(part["name"], File.of_project(session, draft.project_id, part["file"])) for part in parts]
            for role in ROLES
            if (parts := draft.inputs.get(role))
        }
    if sum(file.size for parts in files.values() for _, file in parts) > MOST_INSPECTED_BYTES:
        files, is_whole = {role: parts[:1] for role, parts in files.items()}, False
    else:
        is_whole = True
    with out_of_turn(), backend.storage.scratch() as folder:
        scratch = Path(folder)
        sources = {
            role: [
                Source(name, backend.storage.local_path(file.storage_key, scratch), file.sha256)
                for name, file in parts
            ]
            for role, parts in files.items()
        }
        try:
            work = partial(_understand, sources, options, scratch, is_whole)
            understood = isolated(work, scratch, MOST_MEMORY_BYTES, MOST_SECONDS)
        except TooHeavy as error:
            warning = f"Their columns cannot be shown: a first look at these files {error}."
            understood = Understanding({role: RoleView() for role in sources}, False, [warning])
    understood.absent = _absent_labels(understood, draft, options)
    return understood


def _understand(sources: Sources, options: Options, scratch: Path, is_whole: bool) -> Understanding:
    understood = Understanding({role: _header(role, sources, options, scratch) for role in sources}, is_whole)
    if is_whole:
        _inspect(understood, sources, options)
    return understood


def _header(role: str, sources: Sources, options: Options, scratch: Path) -> RoleView:
    """A role's columns and first rows as they stand, which can be shown even if it is refused."""
    view = RoleView()
    if role not in PICKED_COLUMNS:
        return view
    with suppress(InputError):
        table = next(tables_of(sources[role], new_readings(sources, options, scratch)[role]), None)
        if table and not table.is_array and (not table.has_names or table.facts.get("header") is False):
            columns = range(min(len(table.names), MOST_COLUMNS))
            view.first_line = [str(cell) for column in columns for cell in table.peek(column)[:1].to_pylist()]
        if table and not table.has_names and ROLES[role].kind == "labels":
            # MovieLens' files are known by their shape.
            id_column(table, is_one_of_several=False)
            table.has_names = True
        if table and table.has_names:
            view.names = table.names[:MOST_COLUMNS]
            view.found = dict.fromkeys(PICKED_COLUMNS[role])
            for ours in view.found:
                with suppress(InputError):
                    column = table.find(ours, *_also(role, ours))
                    view.found[ours] = None if column is None else table.names[column]
            values = [table.peek(column)[:SHOWN_ROWS].to_pylist() for column in range(len(view.names))]
            view.first_rows = [dict(zip(view.names, row, strict=True)) for row in zip(*values, strict=False)]
            for column, name in enumerate(view.names if role in LABELLING_ROLES else ()):
                if (
                    len(seen := {str(cell) for cell in table.peek(column).to_pylist() if cell is not None})
                    <= FEW_VALUES
                ):
                    view.few_values[name] = sorted(seen)
    return view


def _also(role: str, ours: str) -> list[str]:
    if ours in _IDS and ROLES[role].kind == "labels":
        return ["id"]
    return {"position": ["rank"], "score": ["rating"]}.get(ours, [])


def _needed(role: str, view: RoleView, sources: Sources, options: Options) -> list[str]:
    """The reader stops at the first column that it misses, and a refusal should name them all."""
    if role == "impressions":
        return ["item_id", *["user_id"] * ("users" in sources), *["timestamp"] * bool(options.window)]
    if role == "ratings" and options.feedback == "explicit":
        return [*_IDS, "rating"]
    if role == "recommendations" and not view.found.get("score") and not _holds_lists(view):
        return [*_IDS, "rank"]
    return [*_IDS, "bias"]


def _holds_lists(view: RoleView) -> bool:
    """Whole lists are in order already."""
    cells = (cell for row in view.first_rows for cell in row.values())
    return any(
        isinstance(cell, list) or (isinstance(cell, str) and set(cell) & set("|,;[")) for cell in cells
    )


def _absent_labels(understood: Understanding, draft: UploadDraft, options: Options) -> list[str]:
    views = {role: understood.roles[role] for role in LABELLING_ROLES if role in understood.roles}
    if any(
        len(draft.inputs[role]) > 1 or not 0 < len(view.names) < MOST_COLUMNS for role, view in views.items()
    ):
        return []
    # The readers take a column by a part of its name too, such as `age` for `user.age`.
    held = [
        plain(name) for view in views.values() for name in (*view.names, *next(iter(view.first_rows), ()))
    ]
    grouped, arms = group_columns(options), options.experiment and options.experiment.column
    named = {*grouped.plain, *grouped.binned, arms}
    named |= set() if "recommendations" in understood.roles else {options.split_by}
    own = [name for name in named if name and not name.startswith("@")]
    return sorted(name for name in own if not any(plain(name) in column for column in held))


def _inspect(understood: Understanding, sources: Sources, options: Options) -> None:
    try:
        inspection = inspect_inputs(sources, options)
    except InputError as error:
        _inspect_apart(understood, sources, options)
        understood.fault = None if understood.is_refused else error.message
        return
    understood.warnings = [warning["message"] for warning in inspection["warnings"]]
    for role, view in understood.roles.items():
        _take(view, role, inspection)


def _inspect_apart(understood: Understanding, sources: Sources, options: Options) -> None:
    id_lists = {role: parts for role, parts in sources.items() if ROLES[role].kind == "ids"}
    for role, view in understood.roles.items():
        try:
            _take(view, role, inspect_inputs({**id_lists, role: sources[role]}, options))
        except InputError as error:
            view.fault = error.message
            if view.first_line and not view.names:
                if any(cell.isdigit() for cell in view.first_line):
                    continue
                view.names, view.found = view.first_line, dict.fromkeys(PICKED_COLUMNS[role])
            elif error.code == "missing_column":
                needed = _needed(role, view, sources, options)
                view.missing = [ours for ours, theirs in view.found.items() if ours in needed and not theirs]


def _take(view: RoleView, role: str, inspection: dict[str, Any]) -> None:
    view.reading, view.first_rows = inspection["reading"].get(role), inspection["first_rows"].get(role, [])
    used = view.reading["files"][0].get("columns", {}) if view.reading and view.reading["files"] else {}
    view.found = {ours: used.get(ours) for ours in view.found}
