"""Bayesian personalised ranking, by `implicit`."""

import numpy as np
from scipy import sparse

from recaudit.recommenders.interface import Trained, Training, diverged, vector_model
from recaudit.recommenders.parameters import Bpr


def train_bpr(training: Training, parameters: Bpr) -> Trained:
    # Late, as it loads OpenMP, and whole, as two threads that import its parts can deadlock.
    import implicit

    liked = training.liked
    # Threads would race on the factors, and give another model each time.
    model = implicit.cpu.bpr.BayesianPersonalizedRanking(
        **parameters.model_dump(exclude={"name"}), num_threads=1, random_state=training.options.seed
    )
    try:
        model.fit(
            sparse.csr_matrix(liked, dtype=np.float32),
            show_progress=False,
            callback=lambda epoch, *_: training.tick((epoch + 1) / parameters.iterations),
        )
    except implicit.recommender_base.ModelFitError:
        raise diverged(parameters.name) from None
    users, items = model.user_factors, model.item_factors
    return Trained(vector_model(liked, users[:, :-1], items[:, :-1].copy(), items[:, -1].astype(np.float64)))
