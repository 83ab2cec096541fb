"""Vectors to benchmark on: ALS models of goodbooks, larger ones grown from them, and random ones."""

from functools import cache

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from benchmarks.harness import real_data
from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.recommenders.explicit_als import fit_explicit_als

KINDS = ("explicit ALS", "implicit ALS", "random")
PROFILE = 50
JITTER = 0.3


@cache
def goodbooks() -> tuple[sparse.csr_array, pd.Index, pd.Index]:
    """Users × books, the most rated book first, with the ids of both."""
    table = pd.read_csv(real_data("goodbooks") / "ratings.csv")
    users, books = pd.Index(table["user_id"].unique()), table["book_id"].value_counts().index
    places = (users.get_indexer(table["user_id"]), books.get_indexer(table["book_id"]))
    return sparse.csr_array((table["rating"].to_numpy(float), places)), users, books


@cache
def trained(kind: str, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Float32 user and item vectors for `goodbooks`."""
    ratings = goodbooks()[0]
    with single_threaded_blas():
        if kind == "explicit ALS":
            users, items = fit_explicit_als(ratings, dimensions, 3.0, 15, 0)
            return users.astype(np.float32), items.astype(np.float32)
        model = AlternatingLeastSquares(factors=dimensions, random_state=0)
        model.fit(sparse.csr_matrix(ratings > 0, dtype=np.float32), show_progress=False)
        return model.user_factors, model.item_factors


def item_vectors(kind: str, count: int, dimensions: int) -> np.ndarray:
    """The most rated books first. Past the last book, they repeat with noise."""
    if kind == "random":
        return np.random.default_rng(0).standard_normal((count, dimensions), np.float32)
    books = trained(kind, dimensions)[1]
    return np.vstack([books[:count], _jittered(books[np.arange(len(books), count) % len(books)], 0)])


def grown_users(kind: str, count: int, items: int, dimensions: int) -> tuple[np.ndarray, sparse.csr_array]:
    """Noisy copies of real users, each with 50 of that user's ratings, spread over the books' copies."""
    random, ratings = np.random.default_rng(1), goodbooks()[0][:, :items]
    sizes, books = np.diff(ratings.indptr), ratings.shape[1]
    sources = random.choice(np.flatnonzero(sizes >= PROFILE), count)
    steps = random.integers(1000, size=(count, 1)) + np.arange(PROFILE)
    entries = ratings.indptr[sources, None] + steps % sizes[sources, None]
    rated = ratings.indices[entries] + books * random.integers(items // books, size=entries.shape)
    parts = (
        ratings.data[entries].ravel(),
        rated.ravel().astype(np.int32),
        np.arange(count + 1, dtype=np.int32) * PROFILE,
    )
    profiles = sparse.csr_array(parts, (count, items)).sorted_indices()
    if kind == "random":
        return random.standard_normal((count, dimensions), np.float32), profiles
    return _jittered(trained(kind, dimensions)[0][sources], 1), profiles


def _jittered(vectors: np.ndarray, seed: int) -> np.ndarray:
    noise = np.random.default_rng(seed).standard_normal(vectors.shape, np.float32)
    return vectors + JITTER * noise * np.sqrt((vectors**2).mean(axis=1, keepdims=True))
