"""What a policy made of a report."""

from typing import Literal

from pydantic import Field

from recaudit.core.records import Record
from recaudit.report.rows import Group, Interval

Verdict = Literal["pass", "fail", "inconclusive"]
Result = Literal["pass", "fail", "inconclusive", "not_judged"]
Severity = Literal["fail", "warn"]
BoundKind = Literal["min", "max", "max_gap", "max_worsening"]


class Check(Record):
    """A bound applied to one group. `value` is what is bounded: the metric, its gap or its worsening."""

    result: Result
    group: Group = {}
    versus: Group | None = Field(None, description="For a gap, the best group; `group` is the worst.")
    value: float | None = None
    interval: Interval | None = Field(None, description="Corrected for the number of checks in the policy.")
    reason: str | None = None


class RuleResult(Check):
    """One bound of a policy's rule, with the fields of its worst check."""

    metric: str
    each: str | list[str] | None = None
    kind: BoundKind
    bound: float
    severity: Severity
    message: str
    checks: list[Check]
