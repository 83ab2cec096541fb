"""One bound of a rule, with the rows that it is about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from recaudit.gate.policy import Policy, Rule, selects
from recaudit.gate.waivers import covering
from recaudit.metrics.metric import Direction, ItemGroupMetric, UserShare
from recaudit.metrics.registry import METRICS
from recaudit.report.changes import Change, Comparison
from recaudit.report.rows import SCOPES, Interval, MetricRow, scopes_in
from recaudit.report.rules import BoundKind, Check, Result, Waiver
from recaudit.report.schema import Report

# A value that equals its bound on paper must not fail by a rounding error.
ROUNDING = 1e-12
# Any worsening of a value that was zero is beyond every relative tolerance, and still a number.
SMALLEST_BASE = 1e-6
WORST_FIRST: tuple[Result, ...] = ("fail", "inconclusive", "pass", "not_judged")
PLANNED_RATE = 0.01
"""Item groups are few and known beforehand, so a rule on them does not pay for the search's many cells."""
SPANS = "The interval spans the bound."
Row = TypeVar("Row", MetricRow, Change)
Ranged = tuple[Any, Any, Any]
"""A value, and the low and high ends of its interval: numbers, or arrays of them."""


@dataclass(frozen=True, eq=False)
class Bound:
    rule: Rule
    kind: BoundKind
    limit: float
    drift: bool
    rows: list[MetricRow]
    comparison: Comparison | None
    """With the baseline or, for drift, the anchor."""
    scopes: frozenset[str] = SCOPES
    of_arms: bool = False
    """If so, `comparison` is of an experiment's arms with its control."""
    waivers: Sequence[Waiver] = ()
    anchor_is_baseline: bool = False
    dues: "Shares" = field(default_factory=dict)
    """For `exposure_ratio`, which weighs a group's shortfall by them."""

    @property
    def is_count(self) -> bool:
        """A bound at the end of a share's range is broken by one user, so it needs no interval."""
        metric = METRICS[self.rule.metric]
        is_share = metric.is_share or isinstance(metric, UserShare)
        return is_share and (self.kind, self.limit) in (("max", 0), ("min", 1))

    @property
    def is_of_item_groups(self) -> bool:
        return isinstance(METRICS[self.rule.metric], ItemGroupMetric)

    @property
    def better(self) -> Direction:
        return METRICS[self.rule.metric].better

    @property
    def relative(self) -> bool:
        return self.rule.relative and self.kind in ("max_gap", "max_worsening")

    def among(self, changes: Iterable[Change]) -> list[Change]:
        about = _about(self.rule, changes, self.scopes)
        if not self.rule.min_share or self.comparison is None:
            return about
        held = _baseline_shares(self.comparison)
        return [each for each in about if held.get(frozenset(each.group.items()), 1) >= self.rule.min_share]

    def excess(self, ranged: Ranged) -> Ranged:
        """How far beyond the bound."""
        value, low, high = ranged
        if self.kind == "min":
            return self.limit - value, self.limit - high, self.limit - low
        return value - self.limit, low - self.limit, high - self.limit

    def check(self, value: float, interval: Interval | None, **fields: Any) -> Check:
        check = self._judged(value, interval, **fields)
        waiver = covering(self.waivers, self.rule.metric, self.kind, check)
        return check.model_copy(update={"waived": waiver.id}) if waiver else check

    def _judged(self, value: float, interval: Interval | None, **fields: Any) -> Check:
        _, least, most = self.excess((value, *(interval or (value, value))))
        if least > ROUNDING or most <= ROUNDING:
            return Check(
                result="fail" if least > ROUNDING else "pass", value=value, interval=interval, **fields
            )
        return self.unsure(SPANS, value=value, interval=interval, **fields)

    def unsure(self, reason: str, **fields: Any) -> Check:
        skip = self.rule.unsure == "skip"
        return Check(result="not_judged" if skip else "inconclusive", unsure=skip, reason=reason, **fields)

    def worsening(self, before: Ranged, after: Ranged, change: Ranged) -> Ranged:
        """The change, signed so that positive is worse, in the bound's units."""
        value, low, high = change
        if self.better == "higher":
            value, low, high = -value, -high, -low
        elif self.better == "zero":
            value, low, high = _away_from_zero(before, after, change)
        base = np.maximum(np.abs(before[0]), SMALLEST_BASE) if self.relative else 1.0
        if self.relative and self.better == "higher" and np.all(np.nan_to_num(after[0]) >= 0):
            # Nothing can lose more than all of itself.
            high = np.maximum(np.minimum(high, base), value)
        return value / base, low / base, high / base


def _away_from_zero(before: Ranged, after: Ranged, change: Ranged) -> Ranged:
    """The growth in distance from zero or, past zero, the whole distance on the other side."""
    _, low, high = change
    # |a| − |b| = max(min(a − b, a + b), min(b − a, −a − b)), which also holds when the sign changes.
    sum_low, sum_high = before[1] + after[1], before[2] + after[2]
    growth = (
        np.abs(after[0]) - np.abs(before[0]),
        np.maximum(np.minimum(low, sum_low), np.minimum(-high, -sum_high)),
        np.maximum(np.minimum(high, sum_high), np.minimum(-low, -sum_low)),
    )
    # A value cannot be further past zero than it moved, which matters when the baseline's sign is in doubt.
    past = [np.minimum(end, moved) for end, moved in zip(after, change, strict=True)]
    under = [np.minimum(-after[end], -change[end]) for end in (0, 2, 1)]
    crossed = [np.where(before[0] > 0, down, up) for down, up in zip(under, past, strict=True)]
    return cast(
        Ranged, tuple(np.where(c > 0, np.maximum(g, c), g) for g, c in zip(growth, crossed, strict=True))
    )


def bounds_of(report: Report, policy: Policy, waivers: Sequence[Waiver] = ()) -> list[Bound]:
    bounds, scopes = [], scopes_in(report.provenance.get("options", {}))
    arms = Comparison(changes=report.experiment.changes) if report.experiment else None
    is_same = bool(report.drift and report.comparison and report.drift.baseline == report.comparison.baseline)
    for rule in policy.rules:
        rows = _about(rule, report.rows, scopes)
        dues = _held_shares(report, rule) if rule.metric == "exposure_ratio" else {}
        if rule.min_share:
            shares = _held_shares(report, rule)
            rows = [row for row in rows if shares.get(frozenset(row.group.items()), 0) >= rule.min_share]
        for name, limit in rule.bounds().items():
            drift = name == "max_drift"
            kind = cast(BoundKind, "max_worsening" if drift else name)
            comparison = report.drift if drift else arms or report.comparison
            of_arms = arms is not None and name == "max_worsening"
            bounds.append(
                Bound(
                    rule,
                    kind,
                    limit,
                    drift,
                    rows,
                    comparison,
                    scopes,
                    of_arms,
                    waivers,
                    drift and is_same,
                    dues,
                )
            )
    return bounds


Shares = dict[frozenset[tuple[str, str | None]], float]


def _baseline_shares(comparison: Comparison) -> Shares:
    changes = (each for each in comparison.changes if each.name == "exposure_share")
    return {frozenset(each.group.items()): each.before or 0.0 for each in changes}


def _held_shares(report: Report, rule: Rule) -> Shares:
    """What `min_share` goes by: the baseline's places or, for a rule with no baseline, ratings or merit."""
    uses_baseline = METRICS[rule.metric].needs_baseline or rule.bounds().keys() & {
        "max_worsening",
        "max_drift",
    }
    if uses_baseline and report.comparison and (shares := _baseline_shares(report.comparison)):
        return shares
    # Each group's due replaces its own places, where the report has it.
    names = ("exposure_share", "due_share")
    rows = (row for name in names for row in report.metrics if row.name == name)
    return {frozenset(row.group.items()): row.value or 0.0 for row in rows}


def _about(rule: Rule, rows: Iterable[Row], scopes: frozenset[str]) -> list[Row]:
    metric, each, group = rule.metric, rule.each, rule.group
    return [row for row in rows if row.name == metric and selects(each, group, row.group, scopes)]


def worst_of(results: Iterable[Result]) -> Result:
    return min(results, key=WORST_FIRST.index)
