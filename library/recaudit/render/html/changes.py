"""Chooses which changes from a baseline to show, and names their direction."""

from typing import Literal

from recaudit.metrics.registry import METRICS
from recaudit.render.html.wording import SMALL_SHARES
from recaudit.report.changes import Change, Comparison
from recaudit.report.experiment import Experiment
from recaudit.stats import intervals

Trend = Literal["worse", "better", "unclear", "same", "unknown", "nearer", "further", "moved"]
LEAST_VISIBLE = 0.0005
GRAVEST_FIRST = ("served_share", "ndcg", "stereotyping", "interest_pairs_served", "delta_gap")


def trend(change: Change) -> Trend:
    if change.status != "compared" or change.change is None or change.worsening is None:
        return "unknown"
    least = LEAST_VISIBLE / (10 if change.name in SMALL_SHARES else 1)
    if abs(change.change) < least:
        return "same"
    if change.interval and change.interval[0] <= 0 <= change.interval[1]:
        return "unclear"
    reading = METRICS[change.name].reading if change.name in METRICS else None
    if reading == "neutral":
        return "moved"
    if reading == "parity":
        before, after = (_evenness(value or 0) for value in (change.before, change.after))
        return "nearer" if after > before else "further" if after < before else "moved"
    # A value that should be zero can cross it, and end as far away as it began.
    if abs(change.worsening) < least:
        return "unclear"
    return "worse" if change.worsening > 0 else "better"


def _evenness(ratio: float) -> float:
    """Half of a fair share is as uneven as twice it."""
    return min(ratio, 1 / ratio) if ratio > 0 else 0.0


def most_hurt(changes: list[Change]) -> Change | None:
    """The users who lost most, on the gravest metric on which any clearly did."""
    tried = [change for change in changes if change.subject == "users" and change.status == "compared"]
    worse = [change for change in tried if trend(change) == "worse" and _stands_out(change, len(tried))]
    gravity = {name: place for place, name in enumerate(GRAVEST_FIRST)}
    return min(
        worse,
        key=lambda change: (gravity.get(change.name, len(gravity)), change.name, -(change.worsening or 0)),
        default=None,
    )


def _stands_out(change: Change, tried: int) -> bool:
    """Among many groups, some leave their 95% intervals by chance."""
    if not (change.interval and change.change):
        return True
    low, high = intervals.widen(change.change, change.interval, change.n, intervals.TAIL / tried)
    return low * high > 0


def showable(comparison: Comparison | Experiment) -> list[Change]:
    """Leaves out rows with no value on either side."""
    return [change for change in comparison.changes if (change.before, change.after) != (None, None)]


def worsened_groups(changes: list[Change]) -> list[Change]:
    """Each metric's most worsened group, then each one's second, and so on: metrics share no scale."""
    by_metric: dict[str, list[Change]] = {}
    for change in sorted(changes, key=lambda change: -(change.worsening or 0)):
        if change.group and change.name != "exposure_share" and trend(change) == "worse":
            by_metric.setdefault(change.name, []).append(change)
    ranked = [(rank, change) for rows in by_metric.values() for rank, change in enumerate(rows)]
    return [change for _, change in sorted(ranked, key=lambda entry: entry[0])]


def why_incomparable(comparison: Comparison | None) -> str | None:
    """If not one figure could be compared."""
    if comparison is None or any(change.status == "compared" for change in comparison.changes):
        return None
    return " ".join(each.message for each in comparison.warnings if each.code == "incomparable") or None
