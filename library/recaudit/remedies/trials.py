"""Makes and measures one partition's lists under each remedy."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse
from recaudit.core.options import options_of
from recaudit.core.progress import Tick, no_tick
from recaudit.core.sums import Sums
from recaudit.data.profiles import Profiles
from recaudit.data.snapshot import Snapshot
from recaudit.metrics.audience import Audience
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.section import UserValues, measure_users
from recaudit.remedies.calibration import calibrate, popularity_bands
from recaudit.remedies.options import CategoryCalibration, Refit, Remedy, RemedyOptions, Reranking, list_depth
from recaudit.remedies.refit import fit_interests
from recaudit.scoring.scorer import Scorer
from recaudit.scoring.vector_model import VectorModel

AIMS = {
    "multi_vector": "stereotyping",
    "category_calibration": "miscalibration",
    "popularity_calibration": "delta_gap",
}
REPORTED = (*AIMS.values(), "coverage", "gini", "ndcg")


class Outcome(NamedTuple):
    lists: Ints
    score: float
    """The sum of their scores under the model as it was."""
    model: VectorModel | None = None


Remedied = Callable[[float], Outcome]


@dataclass(frozen=True, kw_only=True)
class TrialValues(UserValues):
    lists: Ints


@dataclass(frozen=True)
class Case:
    """One partition's users, to whom remedies are applied."""

    audience: Audience
    profiles: Profiles
    scorer: Scorer
    options: RemedyOptions
    tick: Tick = no_tick

    @property
    def seen(self) -> Sparse | None:
        return self.profiles.rated if self.options.exclude_seen else None

    @cached_property
    def candidates(self) -> tuple[Ints, Floats]:
        return self.scorer.candidates(list_depth(self.options), self.seen, self.tick)

    def prepare(self, remedy: Remedy) -> Remedied:
        return self._refit(remedy) if isinstance(remedy, Refit) else self._rerank(remedy)

    def _refit(self, remedy: Refit) -> Remedied:
        scorer, model, k = self.scorer, self.scorer.vectors, self.options.k
        assert model is not None
        interests = fit_interests(model, self.profiles.liked, remedy.vectors)

        def at(strength: float) -> Outcome:
            refitted = Scorer(scorer.user_count, interests.blended(strength, k, self.seen, self.tick))
            lists = refitted.lists(k, self.seen, self.tick)
            assert lists is not None
            return Outcome(lists, scorer.total_gain(lists), refitted.vectors)

        return at

    def _rerank(self, remedy: Reranking) -> Remedied:
        categories, k = self.audience.snapshot.categories, self.options.k
        if isinstance(remedy, CategoryCalibration) and categories:
            profiles, classes = self.profiles.liked, categories.members
        else:
            profiles, classes = self.profiles.rated, popularity_bands(self.profiles.raters)
        items, scores = self.candidates
        items, scores = items[:, : remedy.candidates].copy(), scores[:, : remedy.candidates].copy()

        def at(strength: float) -> Outcome:
            chosen = calibrate(items, scores, profiles, classes, k, strength, self.tick)
            lists = np.where(chosen >= 0, np.take_along_axis(items, chosen, axis=1), -1)
            return Outcome(lists, float(np.take_along_axis(scores, chosen, axis=1)[chosen >= 0].sum()))

        return at

    def spare_candidates(self, remedy: Reranking) -> int:
        return int((self.candidates[0][:, self.options.k : remedy.candidates] >= 0).sum())

    def total_score(self, lists: Ints) -> float:
        """Of the lists as they were."""
        if self.scorer.ranks_by_vectors:
            return self.scorer.total_gain(lists)
        return float(self.candidates[1][:, : lists.shape[1]].sum())


def obstacle_to(remedy: Remedy, snapshot: Snapshot, scorer: Scorer, k: int) -> str | None:
    """Why the remedy cannot be tried on any users of this model."""
    model = scorer.vectors
    if isinstance(remedy, Refit):
        if not (scorer.ranks_by_vectors and model and model.users):
            return "Needs a model of user_embeddings and item_embeddings, with no recommendations."
        return "Users already have several vectors." if model.users.values.shape[1] > 1 else None
    if isinstance(remedy, CategoryCalibration) and not snapshot.categories:
        return "Needs an items table with categories."
    return (
        f"Needs its candidates ({remedy.candidates}) to be more than k ({k})."
        if remedy.candidates <= k
        else None
    )


def try_remedies(
    audience: Audience, scorer: Scorer, model: Scorer, lists: Ints, options: RemedyOptions, tick: Tick
) -> tuple[dict[Hashable, tuple[UserValues, Sums]], Sums]:
    """Measures by remedy and strength, and sums of scores. `model` is the whole audit's scorer."""
    trials: dict[Hashable, tuple[UserValues, Sums]] = {}
    remedies = [one for one in options.remedies if not obstacle_to(one, audience.snapshot, model, options.k)]
    if not (remedies and audience.profiles):
        return trials, {}
    steps, metrics = (
        sum(len(set(remedy.strengths)) for remedy in remedies),
        options_of(MetricOptions, options),
    )
    case = Case(audience, audience.profiles, scorer, options, lambda _: tick(len(trials) / steps))
    # None of a partition's users need have a vector, and their lists then stay empty.
    sums: Sums = {"score": case.total_score(lists) if scorer.has_lists else 0.0, "scores": {}, "spare": {}}
    for remedy in remedies:
        remedied: Remedied = case.prepare(remedy) if scorer.has_lists else lambda _: Outcome(lists, 0.0)
        if isinstance(remedy, Reranking):
            sums["spare"][remedy.name] = case.spare_candidates(remedy) if scorer.has_lists else 0
        for strength in sorted(set(remedy.strengths)):
            changed, sums["scores"][remedy.name, strength], _ = remedied(strength)
            # Every metric, since a remedy that mends one rule may break another.
            values, counted = measure_users(audience, changed, metrics)
            trials[remedy.name, strength] = TrialValues(values.columns, values.shares, lists=changed), counted
    return trials, sums
