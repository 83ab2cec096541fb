"""What a policy made of a report."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from recaudit.core.records import Record
from recaudit.report.rows import Group, Interval

Verdict = Literal["pass", "fail", "inconclusive"]
Result = Literal["pass", "fail", "inconclusive", "not_judged"]
Severity = Literal["fail", "warn"]
BoundKind = Literal["min", "max", "max_gap", "max_worsening"]


class Rate(Record):
    """One group's part in a relative gap."""

    group: Group
    users: int
    count: int | None = Field(None, description="For a share of users, how many of them.")
    value: float
    ratio: float = Field(description="To the highest group's value.")


class Waiver(Record):
    """A known failure that was accepted for a time."""

    id: str
    metric: str
    group: Group | None = None
    reason: str
    until: datetime
    limit: float | None = Field(None, description="A check whose `value` is worse than this is not covered.")


class PolicySource(Record):
    """Which policy the service judged by."""

    source: str = Field(description="`model` for the stored one, else `options` or `monitor`.")
    version: int | None = Field(None, description="Of the stored policy, if that judged.")
    replaced_version: int | None = Field(None, description="Of the stored policy, if another took its place.")


class Check(Record):
    """A bound applied to one group. `value` is what is bounded: the metric, its gap or its worsening."""

    result: Result
    group: Group = {}
    versus: Group | None = Field(None, description="For a gap, the best group; `group` is the worst.")
    value: float | None = None
    interval: Interval | None = Field(None, description="Corrected for the number of checks in the policy.")
    reason: str | None = None
    users: int | None = Field(None, description="How many users the check rests on.")
    before: float | None = Field(None, description="For a change, the baseline's value.")
    after: float | None = None
    unsure: bool = Field(False, description="Not judged because of `unsure: skip`.")
    searched: bool = Field(False, description="The group is a cell of the search.")
    rates: list[Rate] = []
    waived: str | None = Field(None, description="The waiver that keeps this result out of the verdict.")


class RuleResult(Check):
    """One bound of a policy's rule, with the fields of its worst check."""

    metric: str
    each: str | list[str] | None = None
    kind: BoundKind
    bound: float
    severity: Severity
    drift: bool = Field(False, description="This is a `max_drift`: the change is from the anchor.")
    anchor_is_baseline: bool = Field(False, description="For drift: no older version has passed yet.")
    relative: bool = False
    skipped: int = Field(0, description="How many groups and cells `unsure: skip` left unjudged.")
    could_miss: float | None = Field(None, description="The worst value within their intervals.")
    cells: int | None = Field(None, description="How many cells were searched.")
    message: str
    checks: list[Check]
