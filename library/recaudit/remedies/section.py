"""Audits the lists again under each remedy, and sets the fairness gained against the accuracy lost."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse
from recaudit.core.kernels.threads import Tick
from recaudit.core.notes import Notes
from recaudit.data.lists import rank_users
from recaudit.data.profiles import Profiles
from recaudit.metrics.section import Audience, measure_lists
from recaudit.pipeline.models import list_depth
from recaudit.pipeline.options import Options
from recaudit.recommenders.interface import Candidates
from recaudit.remedies.calibration import calibrate, popularity_bands
from recaudit.remedies.options import CategoryCalibration, Refit, Remedy, Reranking
from recaudit.remedies.refit import fit_interests
from recaudit.report.remedies import Accuracy, Fairness, RemedyResult, TradeOff
from recaudit.report.schema import Group, MetricRow
from recaudit.scoring.scorer import ModelScores, scores_of
from recaudit.scoring.vector_model import VectorModel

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
    scores: ModelScores | None
    """None when ready lists are what is measured."""
    ready: Candidates | None
    options: Options
    tick: Tick

    @property
    def seen(self) -> Sparse | None:
        return self.profiles.rated if self.options.exclude_seen else None

    @cached_property
    def candidates(self) -> tuple[Ints, Floats]:
        ranked = self.ready
        if self.scores:
            ranked = self.scores.candidates(list_depth(self.options), self.seen, self.tick)
        assert ranked is not None
        return ranked.items, scores_of(ranked)

    def measure(self, lists: Ints) -> list[MetricRow]:
        rows = measure_lists(self.audience, lists, self.options, Notes()).metrics
        return [row for row in rows if row.name in REPORTED]

    def prepare(self, remedy: Remedy) -> Remedied | str:
        """A string says why the remedy cannot be tried."""
        return self._refit(remedy) if isinstance(remedy, Refit) else self._rerank(remedy)

    def _refit(self, remedy: Refit) -> Remedied | str:
        scores, k = self.scores, self.options.k
        if not scores:
            return "Needs a model of user_embeddings and item_embeddings, with no recommendations."
        if scores.users.values.shape[1] > 1:
            return "Users already have several vectors."
        interests = fit_interests(scores.model, self.profiles.liked, remedy.vectors)

        def at(strength: float) -> tuple[Ints, float]:
            refitted = interests.blended(strength, k, self.seen, self.tick)
            lists = rank_users(refitted, scores.user_count, k, self.seen, self.tick)
            return lists, scores.total(lists)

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
        return (
            self.scores.total(lists) if self.scores else float(self.candidates[1][:, : lists.shape[1]].sum())
        )


def audit_remedies(
    audience: Audience,
    model: VectorModel | None,
    lists: Ints | None,
    candidates: Candidates | None,
    options: Options,
    notes: Notes,
    tick: Tick,
) -> dict[str, Any]:
    if not options.remedies:
        return {}
    if lists is None or not audience.profiles:
        notes.skip("remedies", "Needs ratings, and lists or user_embeddings.")
        return {}
    results: list[RemedyResult] = []
    steps = sum(len(set(remedy.strengths)) for remedy in options.remedies)
    scores = ModelScores(model, len(lists)) if model and not candidates else None
    case = _Case(
        audience, audience.profiles, scores, candidates, options, lambda _: tick(len(results) / steps)
    )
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
                    metrics=rows,
                )
            )
    return TradeOff(baseline=baseline, results=results).model_dump(mode="json") if results else {}


def _harm(metric: str, value: float) -> float:
    return abs(value) if metric == "delta_gap" else value


def _worst_served(rows: list[MetricRow], metric: str) -> MetricRow | None:
    measured = [row for row in rows if row.name == metric and row.value is not None]
    return max(measured, key=lambda row: _harm(metric, row.value or 0), default=None)


def _value(rows: list[MetricRow], metric: str, group: Group) -> float | None:
    return next((row.value for row in rows if row.name == metric and row.group == group), None)


def _fairness(worst: MetricRow, after: float | None) -> Fairness:
    assert worst.value is not None
    gained = None if after is None else _harm(worst.name, worst.value) - _harm(worst.name, after)
    return Fairness(metric=worst.name, group=worst.group, before=worst.value, after=after, gained=gained)


def _accuracy(baseline: list[MetricRow], rows: list[MetricRow], retained: float | None) -> Accuracy:
    metric, before, after = "ndcg", _value(baseline, "ndcg", {}), _value(rows, "ndcg", {})
    if before is None:
        metric, before, after = "score_retained", 1.0, retained
    lost = 1 - after / before if before and after is not None else None
    return Accuracy(metric=metric, before=before, after=after, lost=lost)
