"""Vectors to benchmark on: ALS models of goodbooks, and random ones."""

from functools import cache

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from benchmarks.harness import real_data
from recaudit.parallel import single_threaded_blas

KINDS = ("explicit ALS", "implicit ALS", "random")


@cache
def goodbooks() -> sparse.csr_array:
    """Users × books, the most rated book first."""
    users, books, stars = pd.read_csv(real_data("goodbooks") / "ratings.csv").to_numpy().T
    ratings = sparse.csr_array((stars.astype(float), (pd.factorize(users)[0], pd.factorize(books)[0])))
    return ratings[:, np.argsort(-(ratings > 0).sum(axis=0), kind="stable")].sorted_indices()


@cache
def model(kind: str, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Float32 user and item vectors for `goodbooks()`."""
    random = np.random.default_rng(0)
    if kind == "random":
        return tuple(random.standard_normal((count, dimensions), np.float32) for count in (2672, 10_000))
    ratings = goodbooks()
    if kind == "implicit ALS":
        with single_threaded_blas():
            als = AlternatingLeastSquares(factors=dimensions, random_state=0)
            als.fit(sparse.csr_matrix(ratings > 0, dtype=np.float32), show_progress=False)
        return als.user_factors, als.item_factors
    from recaudit.recommenders.explicit_als import fit_explicit_als

    return tuple(side.astype(np.float32) for side in fit_explicit_als(ratings, dimensions, 3.0, 15, 0))
