"""Fold-in for all pairs against NumPy, a row of pairs at a time, on one thread."""

from collections.abc import Iterator

import numpy as np

from benchmarks.embeddings import KINDS, item_vectors
from benchmarks.harness import Ratio, medians, one_thread
from recaudit.accessibility.pool import pair_count
from recaudit.accessibility.solvers.fold_in import fold_in_of

PIECE = 16


def run(scale: float) -> Iterator[Ratio]:
    count = int(10_000 * scale)
    with one_thread():
        for kind in KINDS:
            seconds, peer_seconds = _compare(item_vectors(kind, count, 32))
            yield Ratio(f"Fold-in, all pairs of {count:,} items, {kind}", seconds, "NumPy", peer_seconds, 100)


def _compare(vectors: np.ndarray) -> tuple[float, float]:
    """NumPy does three rows, and is not charged for making H."""
    count, found = len(vectors), {}
    hat, rows = vectors @ np.linalg.pinv(vectors.astype(float)), [count // 4, count // 2, 3 * count // 4]
    fold_in_of(vectors[:100]).failures(np.arange(100))
    seconds, by_peer = medians(
        lambda: found.update(ours=fold_in_of(vectors).failures(np.arange(count))),
        lambda: found.update(theirs=[_failures(hat, row) for row in rows]),
        warm_up=False,
    )
    for row, theirs in zip(rows, found["theirs"], strict=True):
        assert (found["ours"][row, row + 1 :] == theirs).all()
    return seconds, by_peer * pair_count(count) / sum(map(len, found["theirs"]))


def _failures(hat: np.ndarray, item: int) -> np.ndarray:
    """A row goes in pieces that stay in the cache, which is several times faster than all at once."""
    failures, buffer = [], np.empty((PIECE, len(hat)))
    for start in range(item + 1, len(hat), PIECE):
        rows = hat[start : start + PIECE]
        scores = np.add(hat[item], rows, out=buffer[: len(rows)])
        partners = (np.arange(len(rows)), start + np.arange(len(rows)))
        own = np.minimum(scores[:, item], scores[partners])
        scores[:, item] = scores[partners] = -np.inf
        failures.append(scores.max(axis=1) >= own - 1e-12)
    return np.concatenate(failures)
