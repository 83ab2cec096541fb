"""Fold-in for all pairs against NumPy, a row of pairs at a time, on one thread."""

from collections.abc import Iterator

import numpy as np

from benchmarks.embeddings import KINDS, item_vectors
from benchmarks.harness import Ratio, medians, one_thread
from recaudit.accessibility.fold_in import fold_in_of
from recaudit.accessibility.pool import pair_count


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
    scores = hat[item] + hat[item + 1 :]
    partners = (np.arange(len(scores)), np.arange(item + 1, len(hat)))
    own = np.minimum(scores[:, item], scores[partners])
    scores[:, item] = scores[partners] = -np.inf
    return scores.max(axis=1) >= own - 1e-12
