"""The JSON form of a report's `remedies`."""

from recaudit.report.schema import Group, MetricRow, Record


class Fairness(Record):
    """The metric that a remedy aims at, for the group that was worst served before it."""

    metric: str
    group: Group
    before: float
    after: float | None
    gained: float | None
    """In the metric's own units; positive is better."""


class Accuracy(Record):
    metric: str
    before: float | None
    after: float | None
    lost: float | None
    """As a share of `before`; negative when accuracy rose."""


class RemedyResult(Record):
    remedy: str
    strength: float
    fairness: Fairness
    accuracy: Accuracy
    metrics: list[MetricRow]


class TradeOff(Record):
    baseline: list[MetricRow]
    results: list[RemedyResult]
