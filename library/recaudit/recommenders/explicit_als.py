"""Alternating least squares on the observed ratings alone."""

from collections.abc import Callable

import numpy as np

from recaudit.core.arrays import Floats, Sparse, unit_rows
from recaudit.core.progress import Tick, no_tick
from recaudit.recommenders.interface import Trained, Training, vector_model
from recaudit.recommenders.least_squares import ridge
from recaudit.recommenders.matrices import entries, entry_rows, with_values
from recaudit.recommenders.parameters import ExplicitAls, LeastSquares
from recaudit.scoring.pair_scores import pair_scores

PENALTIES_IN_DEVIATIONS = (1, 3, 10, 30)

Fit = Callable[[Sparse, float, Tick], tuple[Floats, Floats]]
"""User and item vectors from ratings and a penalty."""
FoldIn = Callable[[Sparse, Floats, float], Floats]
"""New users' vectors from their ratings, the item vectors of the last fit, and its penalty."""


def fit_explicit_als(
    ratings: Sparse,
    factors: int,
    regularization: float,
    sweeps: int,
    seed: int,
    *,
    per_rating: bool = False,
    unit_length: bool = False,
    tick: Tick = no_tick,
) -> tuple[Floats, Floats]:
    """User and item factors. Only with `per_rating` is the penalty scaled by the number of ratings."""
    by_item = Sparse(ratings.T)
    items: Floats = np.random.default_rng(seed).normal(scale=0.1, size=(ratings.shape[1], factors))

    def fit_side(rows: Sparse, fixed: Floats) -> Floats:
        vectors = ridge(rows, fixed, regularization, per_rating)
        return unit_rows(vectors) if unit_length else vectors

    for sweep in range(sweeps):
        users = fit_side(ratings, items)
        items = fit_side(by_item, users)
        tick((sweep + 1) / sweeps)
    return users, items


def train_explicit_als(training: Training, parameters: ExplicitAls) -> Trained:
    def fit(ratings: Sparse, penalty: float, tick: Tick) -> tuple[Floats, Floats]:
        sizes = (parameters.factors, penalty, parameters.iterations, training.options.seed)
        return fit_explicit_als(ratings, *sizes, unit_length=parameters.unit_length == "both", tick=tick)

    return train_least_squares(
        training, parameters, fit, parameters.center, parameters.unit_length == "items"
    )


def train_least_squares(
    training: Training,
    parameters: LeastSquares,
    fit: Fit,
    center: bool,
    unit_items: bool = False,
    fold_in: FoldIn = ridge,
) -> Trained:
    """Chooses the penalty and fits. Predicted ratings come from the vectors before `unit_items` applies."""
    ratings, given = training.ratings, parameters.regularization
    mean = ratings.data.mean() if center else 0.0
    ratings = with_values(ratings, ratings.data - mean)
    if given is None:
        spread = ratings.data.std() if np.ptp(ratings.data) else 1.0
        given = [float(f"{times * spread:.2g}") for times in PENALTIES_IN_DEVIATIONS]
    penalties = sorted(set(given)) if isinstance(given, list) else [given]
    chosen = None
    if len(penalties) > 1 and ratings.nnz > 1:
        chosen = _cross_validate(training, ratings, penalties, parameters.folds, fit)
    last_step = 1 / (len(penalties) * parameters.folds + 1) if chosen else 1.0
    users, items = fit(
        ratings, chosen or penalties[0], lambda done: training.tick(1 - last_step * (1 - done))
    )
    scored = unit_rows(items) if unit_items else items

    def score_histories(histories: Sparse) -> Floats:
        """A like is the highest rating."""
        vectors = fold_in(histories * ratings.data.max(), items, chosen or penalties[0])
        return np.asarray((vectors.reshape(len(vectors), -1, items.shape[1]) @ scored.T).max(axis=1))

    return Trained(
        vector_model(ratings, users, scored),
        predict=lambda *pairs: mean + pair_scores(users, items, *pairs).max(axis=1),
        chosen_regularization=chosen,
        score_histories=score_histories,
    )


def _cross_validate(
    training: Training, ratings: Sparse, penalties: list[float], folds: int, fit: Fit
) -> float:
    """The penalty with the least squared error on the ratings that it did not see."""
    fold_of = np.random.default_rng(training.options.seed).permutation(ratings.nnz) % folds
    errors, steps = np.zeros(len(penalties)), len(penalties) * folds + 1
    for fold in range(folds):
        seen, unseen = entries(ratings, fold_of != fold), entries(ratings, fold_of == fold)
        for number, penalty in enumerate(penalties):
            step = fold * len(penalties) + number
            vectors = fit(seen, penalty, lambda done: training.tick((step + done) / steps))  # noqa: B023
            predicted = pair_scores(*vectors, entry_rows(unseen), unseen.indices).max(axis=1)
            errors[number] += np.square(predicted - unseen.data).sum()
    return penalties[int(np.argmin(errors))]
