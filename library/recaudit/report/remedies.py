"""The JSON form of a report's `remedies`."""

from typing import NotRequired

from recaudit.core.records import Section
from recaudit.report.rows import Group, Subject


class RemedyRow(Section):
    """The fields of a metric row."""

    name: str
    subject: Subject
    group: Group
    value: float | None
    interval: list[float] | None
    n: int
    reason: str | None
    withheld: NotRequired[bool]
    doubt: NotRequired[str | None]


class Fairness(Section):
    """The metric that a remedy aims at, for the group that was worst served before it."""

    metric: str
    group: Group
    before: float
    after: float | None
    gained: float | None
    """In the metric's own units; positive is better."""


class Accuracy(Section):
    metric: str
    before: float | None
    after: float | None
    lost: float | None
    """As a share of `before`; negative when accuracy rose."""


class RemedyResult(Section):
    remedy: str
    strength: float
    fairness: Fairness
    accuracy: Accuracy
    metrics: list[RemedyRow]


class Cheapest(Section):
    """The remedy that passes the policy at the least loss of accuracy. Both are null if none passes."""

    remedy: str | None
    strength: float | None
    message: str


class TradeOff(Section, total=False):
    baseline: list[RemedyRow]
    results: list[RemedyResult]
    cheapest: Cheapest
    """Only when a rule fails."""


def without_cheapest(remedies: TradeOff) -> TradeOff:
    """It holds only for the policy that it was found by."""
    kept = remedies.copy()
    kept.pop("cheapest", None)
    return kept


def trial_file(remedy: str, strength: float, name: str) -> str:
    """Where one of `results` has its own version of an output, until the audit is judged."""
    return f"trials/{remedy}-{strength}/{name}"
