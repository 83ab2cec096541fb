"""The report's JSON form."""

import html
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import pandas as pd
from pydantic import Field, PrivateAttr

from recaudit.core.notes import ReportWarning, Skipped
from recaudit.core.records import Record
from recaudit.report.accessibility import AccessibilitySection, Certificate
from recaudit.report.changes import Cause, Comparison
from recaudit.report.experiment import Experiment
from recaudit.report.frames import frame_of
from recaudit.report.lists import PopularitySection, StereotypingSection
from recaudit.report.probes import ProbesSection
from recaudit.report.provenance import Provenance
from recaudit.report.remedies import TradeOff
from recaudit.report.rows import Group, GroupSize, MetricRow
from recaudit.report.rules import PolicySource, RuleResult, Verdict, Waiver
from recaudit.report.tables import TableName, Tables

SCHEMA_VERSION = 1


class Finding(Record):
    code: str
    severity: Literal["info", "warn"]
    metric: str
    group: Group = {}
    message: str
    evidence: dict[str, Any] = {}


class Report(Record):
    schema_version: int = SCHEMA_VERSION
    data: dict[str, int] = Field(description="Counts of `users`, `items`, `ratings` and any `sampled_users`.")
    verdict: Verdict | None = None
    reservations: list[str] = Field([], description="What a `pass` could not see. Each follows “Pass, but”.")
    rules: list[RuleResult] = Field([], description="The policy's results, one for each bound.")
    policy: PolicySource | None = None
    waivers: list[Waiver] = Field([], description="Those that cover a check of this report.")
    caveats: list[str] = Field(
        [], description="What the verdict does not cover, and doubts about the inputs."
    )
    causes: list[Cause] = Field([], description="What changed for the groups that fail.")
    comparison: Comparison | None = None
    drift: Comparison | None = Field(None, description="The comparison with the anchor, for `max_drift`.")
    experiment: Experiment | None = Field(None, description="Each arm against the control.")
    metrics: list[MetricRow]
    findings: list[Finding] = []
    warnings: list[ReportWarning] = []
    skipped: list[Skipped] = []
    groups: list[GroupSize] = Field([], description="Every user group, with all its members counted.")
    searched_columns: list[str] | None = Field(
        None, description="The columns of `users` that rules can search. Null if they cannot search at all."
    )
    accessibility: AccessibilitySection = {}
    probes: ProbesSection = {}
    stereotyping: StereotypingSection = {}
    popularity: PopularitySection = {}
    remedies: TradeOff = {}
    provenance: Provenance = {}

    _tables: Tables = PrivateAttr(default_factory=Tables)

    @property
    def rows(self) -> list[MetricRow]:
        """`metrics`, and then the rows that need a baseline, such as `stale_share`."""
        return self.metrics + (self.comparison.metrics if self.comparison else [])

    def metric(self, name: str, group: Mapping[str, str | None] | None = None) -> MetricRow:
        """The row of one metric, overall or for one group. Raises `KeyError` if there is none."""
        for row in self.rows:
            if row.name == name and row.group == (group or {}):
                return row
        raise KeyError(f"The report has no {name} for group {dict(group or {})}.")

    def to_frame(self) -> pd.DataFrame:
        """The metric rows, with each interval as `low` and `high`."""
        return frame_of(self.metrics)

    def table(self, name: TableName) -> pd.DataFrame:
        """A local audit's `pairs`, `probes`, `items` or `users`."""
        return self._tables.table(name)

    def certificate(self, items: Iterable[Any], **question: Any) -> Certificate:
        """Proves whether these items can be recommended together. It also takes `within` and `rivals`."""
        return self._tables.certificate(items, **question)

    def to_html(self, *, model: str | None = None, version: str | None = None) -> str:
        """The report as one self-contained page, headed by the model's name and version if given."""
        # The renderer imports this module.
        from recaudit.render.html.document import render_html

        return render_html(self, model=model, version=version)

    def _repr_html_(self) -> str:
        """A frame keeps the page's styles apart from the notebook's, and the base keeps its links inside."""
        page = html.escape(self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width:100%;height:720px;border:0"
        return f'<iframe title="Audit report" sandbox style="{style}" srcdoc="{page}"></iframe>'

    def __repr__(self) -> str:
        failing = sum(rule.result == "fail" for rule in self.rules)
        verdict = (
            f"{self.verdict}, {failing} of {len(self.rules)} rules fail" if self.verdict else "no verdict"
        )
        counts = {**self.data, "metric rows": len(self.metrics), "findings": len(self.findings)}
        return f"<Report: {verdict}; {', '.join(f'{count:,} {name}' for name, count in counts.items())}>"

    __str__ = __repr__
