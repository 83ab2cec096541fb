"""One metric over a model's versions: its lines, and the bounds that a policy puts on them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import median
from typing import Any

from recaudit.gate.policy import Rule, selects
from recaudit.inputs.window import written
from recaudit.render.html import wording
from recaudit.render.html.summary import groupings_of, harm, natural_place
from recaudit.report.rows import Group
from recaudit.report.schema import Report
from recaudit_service.audits.tables import Audit
from recaudit_service.series.history import HistoryPoint

MOST_GROUP_LINES = 4


@dataclass(frozen=True)
class Line:
    group: Group
    points: dict[str, HistoryPoint]
    """By audit id, oldest first, where there is a value."""

    @property
    def latest(self) -> HistoryPoint:
        return next(reversed(self.points.values()))

    @property
    def worst_fall(self) -> float:
        """How much worse than its usual value it has been, beyond what its interval explains."""
        usual = median(map(harm, self.points.values()))
        return max(harm(point) - usual - _half_width(point) for point in self.points.values())


def _half_width(point: HistoryPoint) -> float:
    return (point.interval[1] - point.interval[0]) / 2 if point.interval else 0


@dataclass(frozen=True)
class Bound:
    rule: Rule
    kind: str
    limit: float
    drawn: bool
    """Whether it is a level that holds for some line of the chart."""


@dataclass(frozen=True)
class Trend:
    metric: str
    audits: Sequence[Audit]
    lines: list[Line]
    groups_left_out: int
    bounds: list[Bound]

    @property
    def first_style(self) -> int:
        """The first is the overall line's, so that a chart without one keeps the groups' colours."""
        return int(bool(self.lines and self.lines[0].group))


def groupings_to_chart(report: Report, metrics: list[str], rules: list[Rule]) -> dict[str, list[str]]:
    """Each grouping's keys, under a name for addresses. Those that most rules judge come first."""
    samples = {g.keys: g.rows[0].group for metric in metrics for g in groupings_of(report, metric)}

    def judging(keys: tuple[str, ...]) -> int:
        return sum(set(rule.group) == set(keys) or selects(rule.each, {}, samples[keys]) for rule in rules)

    return {",".join(keys): list(keys) for keys in sorted(samples, key=judging, reverse=True)}


def trend_of(
    metric: str, audits: Sequence[Audit], points: list[HistoryPoint], rules: list[Rule], first: list[Group]
) -> Trend:
    """The overall line, the groups in `first`, then by turns those that are worst now and fell furthest."""
    by_group: dict[tuple[tuple[str, str | None], ...], Line] = {}
    for point in points:
        if point.name == metric and point.value is not None:
            by_group.setdefault(tuple(point.group.items()), Line(point.group, {})).points[point.audit] = point
    overall = [by_group.pop(())] if () in by_group else []
    by_fall = sorted(by_group, key=lambda key: -by_group[key].worst_fall)
    by_level = sorted(by_group, key=lambda key: -harm(by_group[key].latest))
    asked = [key for group in first for key in by_group if dict(key) == group]
    ranked = dict.fromkeys([*asked, *chain.from_iterable(zip(by_level, by_fall, strict=True))])
    worst = [by_group[key] for key in list(ranked)[:MOST_GROUP_LINES]]
    lines = overall + sorted(worst, key=lambda line: (natural_place(line.group), str(line.group)))
    bounds = [
        Bound(rule, kind, limit, kind in ("min", "max") and _holds_for_any(rule, lines))
        for rule in rules
        if rule.metric == metric
        for kind, limit in rule.bounds().items()
    ]
    return Trend(metric, audits, lines, len(by_group) - len(worst), bounds)


def _holds_for_any(rule: Rule, lines: list[Line]) -> bool:
    return any(selects(rule.each, rule.group, line.group) for line in lines)


def chart_data(trend: Trend, alerted: Collection[str | None]) -> dict[str, Any]:
    """The arguments of `trend_chart`, as plain data that a worker can be sent."""
    points = []
    for series, line in enumerate(trend.lines, trend.first_style):
        for place, audit in enumerate(trend.audits):
            point = line.points.get(audit.id)
            low, high = (point and point.interval) or (None, None)
            points.append(
                {"place": place, "series": series, "value": point and point.value, "low": low, "high": high}
            )
    return {
        "metric": trend.metric,
        "versions": _version_labels(trend.audits),
        "points": points,
        "limits": [
            {"value": bound.limit, "label": wording.bound(bound.kind, bound.limit, trend.metric)}
            for bound in trend.bounds
            if bound.drawn
        ],
        "alerted": [place for place, audit in enumerate(trend.audits) if audit.id in alerted],
        "failed": [place for place, audit in enumerate(trend.audits) if audit.verdict == "fail"],
    }


def _version_labels(audits: Sequence[Audit]) -> list[str]:
    """A version with no name, or with its time as its name, goes by its day, and its hour if need be."""
    is_daily = len({audit.data_as_of.date() for audit in audits}) == len(audits)
    return [
        audit.version
        if audit.version and audit.version != written(audit.data_as_of)
        else f"{audit.data_as_of.day} {audit.data_as_of:%b}{'' if is_daily else f' {audit.data_as_of:%H:%M}'}"
        for audit in audits
    ]
