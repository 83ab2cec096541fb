"""Top 10 with seen items left out, against `implicit` and FAISS.

The users come in three parts, at which the three take turns; the median part stands for each. FAISS cannot
leave out seen items, and is spared that work.
"""

import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from benchmarks.embeddings import KINDS, grown_users, item_vectors
from benchmarks.harness import Ratio, medians, run_peer
from recaudit.core.cores import thread_count
from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.data.snapshot import Vectors
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel

ITEMS, PARTS = 100_000, 3


def run(scale: float) -> Iterator[Ratio]:
    count = int(100_000 * scale)
    for kind in KINDS:
        items, (users, seen) = item_vectors(kind, ITEMS, 64), grown_users(kind, count, ITEMS, 64)
        _ours(users[:10], items, seen)
        rounds = [
            _compare(users[part], items, seen[part]) for part in np.array_split(np.arange(count), PARTS)
        ]
        ours, implicit, faiss = (PARTS * statistics.median(times) for times in zip(*rounds, strict=True))
        work = f"Top 10, {count:,} users × {ITEMS:,} items, {kind}"
        yield Ratio(work, ours, "implicit", implicit, 1.5)
        yield Ratio(work, ours, "FAISS", faiss, 1.2)


def _compare(users: np.ndarray, items: np.ndarray, seen: sparse.csr_array) -> list[float]:
    found = {}
    times = medians(
        lambda: found.update(ours=_ours(users, items, seen)),
        lambda: found.update(theirs=_by_implicit(users, items, seen)),
        repeats=1,
        warm_up=False,
    )
    # `implicit` scores in float32, which may swap near ties.
    assert (found["ours"] == found["theirs"]).mean() > 0.99
    with TemporaryDirectory() as folder:
        np.savez(Path(folder, "vectors.npz"), users=users, items=items)
        return [*times, float(run_peer("faiss_top_k", Path(folder, "vectors.npz")))]


def _ours(users: np.ndarray, items: np.ndarray, seen: sparse.csr_array) -> np.ndarray:
    model = VectorModel(Vectors(np.arange(len(items)), items), Vectors(np.arange(len(users)), users[:, None]))
    return top_k(model, 10, seen)[0]


def _by_implicit(users: np.ndarray, items: np.ndarray, seen: sparse.csr_array) -> np.ndarray:
    """`implicit` multiplies on BLAS's threads and selects on its own, so it gets all of both."""
    with single_threaded_blas():
        model = AlternatingLeastSquares(factors=items.shape[1], num_threads=thread_count())
    model.user_factors, model.item_factors = users, items
    return model.recommend(np.arange(len(users)), sparse.csr_matrix(seen), N=10)[0]
