"""The demo's model and its cure, as functions that can be probed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from recaudit.core.arrays import Sparse
from recaudit.core.progress import no_tick
from recaudit.data.snapshot import Vectors
from recaudit.recommenders.least_squares import ridge
from recaudit.remedies.refit import fit_interests
from recaudit.scoring.vector_model import VectorModel
from recaudit.studies.synthetic import PENALTY

CURE_VECTORS = 2


class DemoModel:
    """It fits a new user to the item vectors of `demo_inputs`, whose ids are their rows."""

    def __init__(self, item_embeddings: pd.DataFrame) -> None:
        self._items = np.stack(item_embeddings["vector"].to_list())

    def as_trained(self, history: list[str], attributes: Mapping[str, Any], k: int) -> list[int]:
        liked = self._liked(history)
        return self._best(self._one_vector(liked), liked, k)

    def cured(self, history: list[str], attributes: Mapping[str, Any], k: int) -> list[int]:
        """By the remedy `multi_vector`, at full strength."""
        liked = self._liked(history)
        interests = fit_interests(self._one_vector(liked), liked, CURE_VECTORS)
        return self._best(interests.blended(1.0, k, liked, no_tick), liked, k)

    def _liked(self, history: list[str]) -> Sparse:
        items = np.sort(np.array(history, int))
        return Sparse((np.ones(len(items)), items, [0, len(items)]), (1, len(self._items)))

    def _one_vector(self, liked: Sparse) -> VectorModel:
        user = Vectors(np.arange(1), ridge(liked, self._items, PENALTY)[:, None])
        return VectorModel(Vectors(np.arange(len(self._items)), self._items), user)

    def _best(self, model: VectorModel, liked: Sparse, k: int) -> list[int]:
        assert model.users
        scores = (model.users.values[0] @ self._items.T).max(axis=0)
        scores[liked.indices] = -np.inf
        return [int(item) for item in np.argsort(-scores, kind="stable")[:k]]
