"""Rating predictors of the form mean + user bias + item bias + u·v."""

from collections.abc import Callable

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse, row_sizes
from recaudit.core.kernels.compiling import kernel
from recaudit.recommenders.explicit_als import fit_explicit_als
from recaudit.recommenders.interface import Trained, Training, vector_model
from recaudit.recommenders.least_squares import ridge
from recaudit.recommenders.matrices import entry_rows, with_values
from recaudit.recommenders.parameters import BiasedMf, FunkSvd
from recaudit.scoring.pair_scores import pair_scores

BIAS_DAMPING = 5
"""Each bias is shrunk as if it had this many more ratings at the mean."""
FIRST_VALUE = 0.1


def train_biased_mf(training: Training, parameters: BiasedMf) -> Trained:
    sizes = (parameters.factors, parameters.regularization, parameters.iterations, training.options.seed)
    return _train(
        training,
        lambda rest: fit_explicit_als(rest, *sizes, per_rating=True, tick=training.tick),
        lambda rest, items: ridge(rest, items, parameters.regularization, per_rating=True),
    )


def train_funk_svd(training: Training, parameters: FunkSvd) -> Trained:
    def fit(rest: Sparse) -> tuple[Floats, Floats]:
        order = np.random.default_rng(training.options.seed).permutation(rest.nnz)
        users, items, errors = entry_rows(rest)[order], rest.indices[order].astype(np.int64), rest.data[order]
        by_user, by_item = (np.full((parameters.factors, count), FIRST_VALUE) for count in rest.shape)
        rates = (parameters.learning_rate, parameters.regularization)
        for factor in range(parameters.factors):
            # Factors that still wait for their turn take part in the prediction at their first value.
            targets = errors - (parameters.factors - factor - 1) * FIRST_VALUE**2
            for _ in range(parameters.iterations):
                _descend(users, items, targets, by_user[factor], by_item[factor], *rates)
                training.tick(factor / parameters.factors)
            errors -= by_user[factor, users] * by_item[factor, items]
        for vectors, rated in ((by_user, users), (by_item, items)):
            vectors[:, np.bincount(rated, minlength=vectors.shape[1]) == 0] = 0
        return by_user.T.copy(), by_item.T.copy()

    return _train(training, fit)


@kernel
def _descend(
    users: Ints, items: Ints, targets: Floats, by_user: Floats, by_item: Floats, rate: float, penalty: float
) -> None:
    for rating in range(len(targets)):
        user, item = by_user[users[rating]], by_item[items[rating]]
        error = targets[rating] - user * item
        by_user[users[rating]] += rate * (error * item - penalty * user)
        by_item[items[rating]] += rate * (error * user - penalty * item)


def _train(
    training: Training,
    fit: Callable[[Sparse], tuple[Floats, Floats]],
    fold_in: Callable[[Sparse, Floats], Floats] | None = None,
) -> Trained:
    """`fit` gives the factors of what the biases leave unexplained, and `fold_in` those of new users."""
    ratings = training.ratings
    mean, biases = ratings.data.mean(), []
    rest = ratings.data - mean
    for rated, count in ((ratings.indices, ratings.shape[1]), (entry_rows(ratings), ratings.shape[0])):
        biases.append(np.bincount(rated, rest, count) / (np.bincount(rated, minlength=count) + BIAS_DAMPING))
        rest -= biases[-1][rated]
    item_biases, user_biases = biases
    by_user, by_item = fit(with_values(ratings, rest))

    def predict(users: Ints, items: Ints) -> Floats:
        baseline: Floats = mean + user_biases[users] + item_biases[items]
        return baseline + pair_scores(by_user, by_item, users, items)[:, 0]

    def score_histories(histories: Sparse) -> Floats:
        """A like is the highest rating."""
        assert fold_in
        left = with_values(histories, ratings.data.max() - mean - item_biases[histories.indices])
        own = left.sum(axis=1) / (row_sizes(left) + BIAS_DAMPING)
        users = fold_in(with_values(left, left.data - own[entry_rows(left)]), by_item)
        return np.asarray(users @ by_item.T + item_biases)

    model = vector_model(ratings, by_user, by_item, item_biases)
    return Trained(model, predict=predict, score_histories=score_histories if fold_in else None)
