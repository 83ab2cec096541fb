"""The state of reading one role: its options, its scratch files, and the account of what was done."""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from recaudit.core.errors import InputError
from recaudit.inputs.options import ReadOptions
from recaudit.inputs.role_table import ROLES, Role, RoleSpec
from recaudit_client.errors import parsing, quoted

__all__ = ["ID_KINDS", "MOST_KINDS", "Reading", "parsing", "quoted"]

MOST_KINDS = 20
ID_KINDS = ("labels", "ids")
"""The kinds of role whose rows need only an id."""


@dataclass
class Reading:
    role: Role
    options: ReadOptions
    scratch: Path
    roles: frozenset[str] = frozenset()
    """All the roles that came."""
    where: Mapping[str, Any] = field(default_factory=dict)
    """The role's part of `options.where`."""
    only_ids: bool = False
    """Only who is in the files matters, so doubts about their meaning stop nothing."""
    split_by: str | None = None
    """The column that names each row's segment, if the files have it."""
    is_batched: bool = False
    """More batches may follow."""
    opened: Any = None
    """The table that is being read."""
    held: dict[str, set[str]] = field(default_factory=dict)
    """Some of the values of each column in `where`."""
    kinds: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Rows by value, for the unused columns that seem to sort rows into kinds."""
    files: list[dict[str, Any]] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    warnings: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Counts by code and message. Messages quote no data, as reports outlive the users in them."""

    @property
    def spec(self) -> RoleSpec:
        return ROLES[self.role]

    @property
    def side(self) -> str:
        return self.spec.side

    def option(self, name: str) -> str:
        return f"options.read.{self.role}.{name}"

    def new_path(self) -> Path:
        with tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as file:
            return Path(file.name)

    def aside(self) -> "Reading":
        """For a table within a file, which has its own columns and stays out of the account."""
        options = self.options.model_copy(update={"names": None})
        return Reading(self.role, options, self.scratch, only_ids=self.only_ids)

    def refuse(self, error: InputError) -> None:
        if not self.only_ids:
            raise error

    def where_advice(self, column: str, value: str | None) -> str:
        return f"set options.where to {json.dumps({self.role: {column: value}}, ensure_ascii=False)}"

    def lines_advice(self) -> str:
        """For text with no header, whose lines differ in length."""
        if self.spec.kind in ID_KINDS:
            return f' To read only the id that starts each line, set {self.option("layout")} to "lists".'
        advice = f' If each line is a user and their items, set {self.option("layout")} to "lists".'
        return advice * ("user_id" in self.spec.columns)

    def null_values(self, *names: str) -> list[Any] | None:
        """For the column with these names, ours or the file's. None if the options do not say."""
        given = self.options.null_values
        return (
            next((given[name] for name in names if name in given), None) if isinstance(given, dict) else given
        )

    def null_advice(self, column: str, value: str) -> str:
        nothing, real = (json.dumps({column: values}, ensure_ascii=False) for values in ([value], []))
        option = self.option("null_values")
        return f"If it stands for nothing, set {option} to {nothing}. If it is real, to {real}."

    def warn(self, code: str, count: float, message: str) -> None:
        if count:
            self.warnings[code, message] += int(count)

    def drop(self, reason: str, rows: float, message: str | None = None) -> None:
        """Counts rows that were read and not kept. With a `message`, `reason` is a warning's code too."""
        if rows:
            self.dropped[reason] += int(rows)
        if message:
            self.warn(reason, rows, message)

    def account(self) -> dict[str, Any]:
        rows = sum(file.get("rows", 0) for file in self.files)
        kept = rows - self.dropped.total()
        return {"files": self.files, "rows": rows, "rows_kept": kept, "rows_dropped": dict(self.dropped)}
