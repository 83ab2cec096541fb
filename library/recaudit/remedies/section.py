"""Sets the fairness that each remedy gains against the accuracy that it loses."""

from collections.abc import Callable
from typing import cast

from recaudit.core.notes import Notes
from recaudit.metrics.audience import Audience
from recaudit.metrics.registry import METRICS
from recaudit.remedies.options import RemedyOptions, Reranking
from recaudit.remedies.trials import AIMS, REPORTED, Scores, Trial, obstacle_to, trials_of
from recaudit.report.remedies import Accuracy, Fairness, RemedyResult, RemedyRow, TradeOff
from recaudit.report.rows import Group, MetricRow
from recaudit.scoring.scorer import Scorer


def conclude_remedies(
    audience: Audience,
    scorer: Scorer,
    baseline: list[MetricRow],
    rows_of: Callable[[Trial], list[MetricRow]],
    scores: Scores,
    options: RemedyOptions,
    notes: Notes,
) -> TradeOff:
    """`rows_of` gives the rows of a remedy at a strength."""
    if not options.remedies:
        return {}
    if not (scorer.has_lists and audience.profiles):
        notes.skip("remedies", "Needs ratings, and lists or user_embeddings.")
        return {}
    results: list[RemedyResult] = []
    for remedy in options.remedies:
        reason, worst = (
            obstacle_to(remedy, audience.snapshot, scorer, options.k),
            _worst_served(baseline, AIMS[remedy.name]),
        )
        if not reason and isinstance(remedy, Reranking) and not scores.spare.get(remedy.name):
            reason = f"Needs lists longer than k ({options.k}) to choose from."
        if reason or worst is None:
            notes.skip(
                f"remedies.{remedy.name}", reason or f"The report has no {AIMS[remedy.name]} to improve."
            )
            continue
        for trial in trials_of([remedy]):
            rows, retained = (
                rows_of(trial),
                scores.after[trial] / scores.before if scores.before > 0 else None,
            )
            results.append(
                RemedyResult(
                    remedy=remedy.name,
                    strength=trial[1],
                    fairness=_fairness(worst, _value(rows, worst.name, worst.group)),
                    accuracy=_accuracy(baseline, rows, retained),
                    metrics=_plain(rows),
                )
            )
    return TradeOff(baseline=_plain(baseline), results=results) if results else {}


def _plain(rows: list[MetricRow]) -> list[RemedyRow]:
    return [cast(RemedyRow, row.model_dump(mode="json")) for row in rows if row.name in REPORTED]


def _worst_served(rows: list[MetricRow], metric: str) -> MetricRow | None:
    measured = [row for row in rows if row.name == metric and row.value is not None]
    return max(measured, key=lambda row: round(METRICS[metric].harm(row.value or 0), 12), default=None)


def _value(rows: list[MetricRow], metric: str, group: Group) -> float | None:
    return next((row.value for row in rows if row.name == metric and row.group == group), None)


def _fairness(worst: MetricRow, after: float | None) -> Fairness:
    assert worst.value is not None
    gained = (
        None if after is None else METRICS[worst.name].harm(worst.value) - METRICS[worst.name].harm(after)
    )
    return Fairness(metric=worst.name, group=worst.group, before=worst.value, after=after, gained=gained)


def _accuracy(baseline: list[MetricRow], rows: list[MetricRow], retained: float | None) -> Accuracy:
    metric, before, after = "ndcg", _value(baseline, "ndcg", {}), _value(rows, "ndcg", {})
    if before is None:
        metric, before, after = "score_retained", 1.0, retained
    lost = 1 - after / before if before and after is not None else None
    return Accuracy(metric=metric, before=before, after=after, lost=lost)
