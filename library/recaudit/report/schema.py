"""The report's JSON form."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

SCHEMA_VERSION = 1

Group = dict[str, str | None]
Subject = Literal["users", "items", "pairs"]
Verdict = Literal["pass", "fail", "inconclusive"]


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


class Report(Record):
    schema_version: int = SCHEMA_VERSION
    data: dict[str, int]
    verdict: Verdict | None = None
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
