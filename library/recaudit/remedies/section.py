"""Audits the lists again under each remedy, and sets the fairness gained against the accuracy lost."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.progress import Tick
from recaudit.data.profiles import Profiles
from recaudit.metrics.audience import Audience
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.registry import METRICS
from recaudit.metrics.section import measure_lists
from recaudit.remedies.calibration import calibrate, popularity_bands
from recaudit.remedies.options import CategoryCalibration, Refit, Remedy, RemedyOptions, Reranking, list_depth
from recaudit.remedies.refit import fit_interests
from recaudit.report.remedies import Accuracy, Fairness, RemedyResult, RemedyRow, TradeOff
from recaudit.report.rows import Group, MetricRow
from recaudit.scoring.scorer import Scorer

AIMS = {
    "multi_vector": "stereotyping",
    "category_calibration": "miscalibration",
    "popularity_calibration": "delta_gap",
}
REPORTED = (*AIMS.values(), "coverage", "gini", "ndcg")

Remedied = Callable[[float], tuple[Ints, float]]
"""The lists at a strength, and the sum of their scores under the model as it was."""


@dataclass(frozen=True)
class _Case:
    audience: Audience
    profiles: Profiles
    scorer: Scorer
    options: RemedyOptions
    tick: Tick

    @property
    def seen(self) -> Sparse | None:
        return self.profiles.rated if self.options.exclude_seen else None

    @cached_property
    def candidates(self) -> tuple[Ints, Floats]:
        return self.scorer.candidates(list_depth(self.options), self.seen, self.tick)

    def measure(self, lists: Ints) -> list[MetricRow]:
        rows = measure_lists(self.audience, lists, options_of(MetricOptions, self.options), Notes()).metrics
        return [row for row in rows if row.name in REPORTED]

    def prepare(self, remedy: Remedy) -> Remedied | str:
        """A string says why the remedy cannot be tried."""
        return self._refit(remedy) if isinstance(remedy, Refit) else self._rerank(remedy)

    def _refit(self, remedy: Refit) -> Remedied | str:
        scorer, model, k = self.scorer, self.scorer.vectors, self.options.k
        if not (scorer.ranks_by_vectors and model and model.users):
            return "Needs a model of user_embeddings and item_embeddings, with no recommendations."
        if model.users.values.shape[1] > 1:
            return "Users already have several vectors."
        interests = fit_interests(model, self.profiles.liked, remedy.vectors)

        def at(strength: float) -> tuple[Ints, float]:
            refitted = Scorer(scorer.user_count, interests.blended(strength, k, self.seen, self.tick))
            lists = refitted.lists(k, self.seen, self.tick)
            assert lists is not None
            return lists, scorer.total_gain(lists)

        return at

    def _rerank(self, remedy: Reranking) -> Remedied | str:
        categories, k = self.audience.snapshot.categories, self.options.k
        if not isinstance(remedy, CategoryCalibration):
            profiles, classes = self.profiles.rated, popularity_bands(self.profiles.raters)
        elif categories:
            profiles, classes = self.profiles.liked, categories.members
        else:
            return "Needs an items table with categories."
        if remedy.candidates <= k:
            return f"Needs its candidates ({remedy.candidates}) to be more than k ({k})."
        items, scores = self.candidates
        items, scores = items[:, : remedy.candidates].copy(), scores[:, : remedy.candidates].copy()
        if not (items[:, k:] >= 0).any():
            return f"Needs lists longer than k ({k}) to choose from."

        def at(strength: float) -> tuple[Ints, float]:
            chosen = calibrate(items, scores, profiles, classes, k, strength, self.tick)
            lists = np.where(chosen >= 0, np.take_along_axis(items, chosen, axis=1), -1)
            return lists, float(np.take_along_axis(scores, chosen, axis=1)[chosen >= 0].sum())

        return at

    def total_score(self, lists: Ints) -> float:
        """Of the lists as they were."""
        if self.scorer.ranks_by_vectors:
            return self.scorer.total_gain(lists)
        return float(self.candidates[1][:, : lists.shape[1]].sum())


def audit_remedies(
    audience: Audience,
    scorer: Scorer,
    lists: Ints | None,
    options: RemedyOptions,
    notes: Notes,
    tick: Tick,
) -> TradeOff:
    if not options.remedies:
        return {}
    if lists is None or not audience.profiles:
        notes.skip("remedies", "Needs ratings, and lists or user_embeddings.")
        return {}
    results: list[RemedyResult] = []
    steps = sum(len(set(remedy.strengths)) for remedy in options.remedies)
    case = _Case(audience, audience.profiles, scorer, options, lambda _: tick(len(results) / steps))
    baseline, total = case.measure(lists), case.total_score(lists)
    for remedy in options.remedies:
        remedied, worst = case.prepare(remedy), _worst_served(baseline, AIMS[remedy.name])
        if isinstance(remedied, str) or worst is None:
            reason = (
                remedied
                if isinstance(remedied, str)
                else f"The report has no {AIMS[remedy.name]} to improve."
            )
            notes.skip(f"remedies.{remedy.name}", reason)
            continue
        for strength in sorted(set(remedy.strengths)):
            changed, score = remedied(strength)
            rows = case.measure(changed)
            results.append(
                RemedyResult(
                    remedy=remedy.name,
                    strength=strength,
                    fairness=_fairness(worst, _value(rows, worst.name, worst.group)),
                    accuracy=_accuracy(baseline, rows, score / total if total > 0 else None),
                    metrics=_plain(rows),
                )
            )
    return TradeOff(baseline=_plain(baseline), results=results) if results else {}


def _plain(rows: list[MetricRow]) -> list[RemedyRow]:
    return [cast(RemedyRow, row.model_dump(mode="json")) for row in rows]


def _worst_served(rows: list[MetricRow], metric: str) -> MetricRow | None:
    measured = [row for row in rows if row.name == metric and row.value is not None]
    return max(measured, key=lambda row: METRICS[metric].harm(row.value or 0), default=None)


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
