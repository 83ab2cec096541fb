"""Makes one partition's lists under each remedy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse
from recaudit.core.progress import Tick, no_tick
from recaudit.core.sums import Summed
from recaudit.data.profiles import Profiles
from recaudit.data.snapshot import Snapshot
from recaudit.metrics.audience import Audience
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
Trial = tuple[str, float]
"""A remedy's name and strength."""


@dataclass(frozen=True)
class Scores(Summed):
    """Sums of the model's own scores."""

    before: float = 0.0
    after: dict[Trial, float] = field(default_factory=dict)
    spare: dict[str, int] = field(default_factory=dict)
    """By remedy, the candidates that it had to choose from past k."""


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


def trials_of(remedies: list[Remedy]) -> list[Trial]:
    return [(remedy.name, strength) for remedy in remedies for strength in sorted(set(remedy.strengths))]


def try_remedies(case: Case, remedies: list[Remedy], lists: Ints) -> tuple[dict[Trial, Ints], Scores]:
    """The lists under each remedy that has no obstacle. Users with no vector keep their empty ones."""
    changed, after, spare = dict.fromkeys(trials_of(remedies), lists), {}, dict[str, int]()
    if not case.scorer.has_lists:
        return changed, Scores()
    for remedy in remedies:
        remedied = case.prepare(remedy)
        if isinstance(remedy, Reranking):
            spare[remedy.name] = case.spare_candidates(remedy)
        for trial in trials_of([remedy]):
            changed[trial], after[trial], _ = remedied(trial[1])
    return changed, Scores(case.total_score(lists), after, spare)
