"""The report's `experiment`."""

from pydantic import Field

from recaudit.core.records import Record
from recaudit.report.changes import Change


class Arm(Record):
    name: str
    users: int
    lists: int
    impressions: int


class Experiment(Record):
    column: str
    control: str
    arms: list[Arm] = Field(description="The control first.")
    users_in_several_arms: int
    changes: list[Change] = Field(
        description="`before` is the control's value and `after` that of the arm which `group` names."
    )
