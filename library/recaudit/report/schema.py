"""The report's JSON form."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

SCHEMA_VERSION = 1

Group = dict[str, str | None]
Subject = Literal["users", "items", "pairs"]
Verdict = Literal["pass", "fail", "inconclusive"]
Result = Literal["pass", "fail", "inconclusive", "not_judged"]
Severity = Literal["fail", "warn"]
BoundKind = Literal["min", "max", "max_gap", "max_worsening"]
Interval = tuple[float, float]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class MetricRow(Record):
    """One number. `value` is null, with a `reason`, when it cannot be computed."""

    name: str
    subject: Subject
    group: Group = {}
    value: float | None = None
    interval: tuple[float, float] | None = None
    n: int
    reason: str | None = None


class Finding(Record):
    code: str
    severity: Literal["info", "warn"]
    metric: str
    group: Group = {}
    message: str
    evidence: dict[str, Any] = {}


class ReportWarning(Record):
    code: str
    message: str
    count: int


class Skipped(Record):
    section: str
    reason: str


class GroupSize(Record):
    group: Group
    size: int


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


class Change(Record):
    """One metric row against the baseline's. `before` and `after` are over what the two audits share."""

    name: str
    subject: Subject
    group: Group = {}
    status: Literal["compared", "small_group", "new_group", "missing", "incomparable"]
    paired: bool = Field(False, description="Measured on shared users or pool items, not on whole reports.")
    before: float | None = None
    before_interval: Interval | None = None
    after: float | None = None
    after_interval: Interval | None = None
    change: float | None = Field(None, description="After less before.")
    interval: Interval | None = Field(None, description="95% interval of the change.")
    worsening: float | None = Field(None, description="The change, signed so that positive is worse.")
    n: int
    reason: str | None = None


class LostPair(Record):
    item_a: str
    item_b: str
    title_a: str | None = None
    title_b: str | None = None


class PairChanges(Record):
    """Exact accessibility of the pairs whose items are in both pools."""

    shared: int
    became_inaccessible: int
    became_accessible: int
    lost: list[LostPair] = Field(description="The most popular pairs that became inaccessible.")


class Comparison(Record):
    baseline: str | None = Field(None, description="The id of the baseline audit.")
    baseline_version: str | None = None
    shared_users: int | None = Field(None, description="Null without both per-user tables.")
    shared_pool_items: int | None = None
    changes: list[Change]
    pairs: PairChanges | None = None
    warnings: list[ReportWarning] = []


class Report(Record):
    schema_version: int = SCHEMA_VERSION
    data: dict[str, int]
    verdict: Verdict | None = None
    rules: list[RuleResult] = Field([], description="The policy's results, one for each bound.")
    comparison: Comparison | None = None
    metrics: list[MetricRow]
    findings: list[Finding] = []
    warnings: list[ReportWarning] = []
    skipped: list[Skipped] = []
    groups: list[GroupSize] = Field([], description="Every user group, with all its members counted.")
    accessibility: dict[str, Any] = {}
    stereotyping: dict[str, Any] = {}
    popularity: dict[str, Any] = {}
    remedies: dict[str, Any] = {}
    provenance: dict[str, Any] = {}

    def metric(self, name: str, group: Mapping[str, str | None] | None = None) -> MetricRow:
        """The row of one metric, overall or for one group. Raises `KeyError` if there is none."""
        for row in self.metrics:
            if row.name == name and row.group == (group or {}):
                return row
        raise KeyError(f"The report has no {name} for group {dict(group or {})}.")

    def to_html(self, *, model: str | None = None, version: str | None = None) -> str:
        """The report as one self-contained page, headed by the model's name and version if given."""
        # The renderer imports this module.
        from recaudit.render.html.document import render_html

        return render_html(self, model=model, version=version)
