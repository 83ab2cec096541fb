"""The report's numbers, a row each."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, model_validator

from recaudit.core.records import Record

Group = dict[str, str | None]
Subject = Literal["users", "items", "pairs"]
Interval = tuple[float, float]

CATEGORY = "@category"
NEW_USERS: Group = {"@new": "yes"}
NEW_ITEMS = NEW_USERS
CHANGED_MOST: Group = {"@changed": "most"}
SCOPES = frozenset({CATEGORY})
"""Keys of `group` that say what a row is about, and not whom."""

# The first release marked a small group by these words alone.
_FIRST_RELEASE_WITHHELD = "The group has fewer than min_group_size"


def scopes_in(options: Mapping[str, Any]) -> frozenset[str]:
    """`SCOPES`, with the keys of an audit's segments and arms."""
    keys = options.get("split_by"), (options.get("experiment") or {}).get("column")
    return SCOPES | {key for key in keys if key}


def users_of(group: Group) -> Group:
    return {key: label for key, label in group.items() if key not in SCOPES}


def scope_of(group: Group, scopes: frozenset[str] = SCOPES) -> Group:
    return {key: label for key, label in group.items() if key in scopes}


class MetricRow(Record):
    """One number. `value` is null, with a `reason`, when it cannot be computed."""

    name: str
    subject: Subject
    group: Group = {}
    value: float | None = None
    interval: tuple[float, float] | None = None
    n: int
    reason: str | None = None
    withheld: bool = Field(False, description="There is no value because the group is under min_group_size.")
    doubt: str | None = Field(None, description="The code of the warning for which the value is withheld.")

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, row: Any) -> Any:
        if isinstance(row, dict) and "withheld" not in row and isinstance(reason := row.get("reason"), str):
            return row | {"withheld": reason.startswith(_FIRST_RELEASE_WITHHELD)}
        return row


class GroupSize(Record):
    group: Group
    size: int
