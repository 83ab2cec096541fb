"""Exact verdicts and margins against a HiGHS linear program for each pair, on one thread."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linprog

from benchmarks.embeddings import KINDS, item_vectors
from benchmarks.harness import Ratio, medians, one_thread
from recaudit.accessibility.pool import numbered_pairs, pair_count
from recaudit.accessibility.solvers.exact import ExactSolver

# Items, whether margins are wanted, pairs for recaudit, pairs for HiGHS, target.
CASES = ((400, True, 20_000, 30, 250), (400, False, 79_800, 30, 1000), (4000, False, 8000, 4, 500))


def run(scale: float) -> Iterator[Ratio]:
    with one_thread():
        for items, margins, ours, theirs, target in CASES:
            for kind in KINDS:
                vectors = item_vectors(kind, items, 32)
                seconds, peer_seconds = _compare(
                    vectors, margins, int(ours * scale), max(1, int(theirs * scale))
                )
                work = f"Exact {'margins' if margins else 'verdicts'}, all pairs of {items:,} items, {kind}"
                yield Ratio(work, seconds, "HiGHS", peer_seconds, target)


def _compare(vectors: np.ndarray, margins: bool, ours: int, theirs: int) -> tuple[float, float]:
    """Both sides' seconds for all pairs, from a sample of them. recaudit's include its set-up."""
    pool, total = np.arange(len(vectors)), pair_count(len(vectors))
    pairs = numbered_pairs(np.random.default_rng(0).choice(total, ours, replace=False), len(pool))
    found = {}

    def set_up() -> None:
        found["solver"] = ExactSolver(vectors, margin_pool=pool if margins else None)
        found["solver"].settle_items(pool)

    setting_up, solving, by_peer = medians(
        set_up,
        lambda: found.update(ours=found["solver"].solve({"pairs": pairs})["exact"]),
        lambda: found.update(theirs=[_separable(vectors, pair) for pair in pairs[:theirs]]),
    )
    assert found["ours"][:theirs].tolist() == found["theirs"]
    return setting_up + solving * total / ours, by_peer * total / theirs


def _separable(vectors: np.ndarray, pair: np.ndarray) -> bool:
    """Is there a direction and a level with the pair 1 above it and no rival above it?"""
    signs = np.where(np.isin(np.arange(len(vectors)), pair), -1.0, 1.0)
    rows = signs[:, None] * np.column_stack([vectors, -np.ones(len(vectors))])
    return linprog(np.zeros(rows.shape[1]), rows, np.minimum(signs, 0), bounds=(None, None)).status == 0
