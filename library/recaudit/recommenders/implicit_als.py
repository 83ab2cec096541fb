"""Weighted matrix factorisation of liked items, by `implicit`."""

import numpy as np
from scipy import sparse

from recaudit.core.arrays import Floats, Sparse
from recaudit.core.cores import thread_count
from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.core.progress import Tick
from recaudit.recommenders.interface import HistoryScorer, Trained, Training, diverged, vector_model
from recaudit.recommenders.parameters import ImplicitAls

DEFAULTS = ImplicitAls(name="implicit_als")


def fit_implicit_als(
    confidence: Sparse, seed: int, tick: Tick, parameters: ImplicitAls = DEFAULTS
) -> tuple[Floats, Floats]:
    """User and item factors."""
    import implicit  # Loads OpenMP, which only workers should do.

    with single_threaded_blas():
        model = implicit.cpu.als.AlternatingLeastSquares(
            **parameters.model_dump(exclude={"name"}), num_threads=thread_count(), random_state=seed
        )
        model.fit(
            sparse.csr_matrix(confidence, dtype=np.float32),
            show_progress=False,
            callback=lambda sweep, *_: tick((sweep + 1) / parameters.iterations),
        )
    return model.user_factors, model.item_factors


def train_implicit_als(training: Training, parameters: ImplicitAls) -> Trained:
    import implicit

    liked = training.liked
    try:
        users, items = fit_implicit_als(liked, training.options.seed, training.tick, parameters)
    except implicit.recommender_base.ModelFitError:
        raise diverged(parameters.name) from None
    return Trained(vector_model(liked, users, items), score_histories=_fold_in(items, parameters))


def _fold_in(factors: Floats, parameters: ImplicitAls) -> HistoryScorer:
    """The step that training takes for a user, with the items held still."""

    def score(histories: Sparse) -> Floats:
        items = np.asarray(factors, np.float64)
        gram, users = items.T @ items + parameters.regularization * np.eye(items.shape[1]), []
        for history in np.split(histories.indices, histories.indptr[1:-1]):
            liked, weight = items[history], parameters.alpha
            users.append(np.linalg.solve(gram + (weight - 1) * liked.T @ liked, weight * liked.sum(axis=0)))
        return np.asarray(np.array(users) @ items.T)

    return score
