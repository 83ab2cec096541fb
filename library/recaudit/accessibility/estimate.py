"""Estimates the shares of accessible pairs in the whole catalogue, from a seeded sample of them."""

from typing import Any

import numpy as np

from recaudit.accessibility.pool import numbered_pairs, pair_count
from recaudit.accessibility.solvers.exact import ExactSolver
from recaudit.accessibility.solvers.fold_in import fold_in_of
from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.progress import Tick
from recaudit.core.work import Runner
from recaudit.report.rows import MetricRow
from recaudit.stats.intervals import wilson

# A pair costs some scans of all item vectors, so the budget bounds pairs × items × dimensions.
BUDGET = 4_000_000_000
FEWEST_PAIRS, MOST_PAIRS = 30, 1000
# Vectors that are degenerate up to rounding need the slow solver for some pairs. A trial finds how many.
HARD_PAIR_COST = 50


def sample_pairs(vectors: Floats, seed: int) -> Ints:
    total = pair_count(len(vectors))
    size = min(total, max(FEWEST_PAIRS, min(MOST_PAIRS, BUDGET // vectors.size)))
    return numbered_pairs(np.random.default_rng(seed).choice(total, size, replace=False), len(vectors))


def estimate_exact(solver: ExactSolver, pairs: Ints, tick: Tick, run: Runner) -> MetricRow:
    """It may use only the first of the pairs."""
    size, total = len(pairs), pair_count(len(solver.geometry.vectors))
    trial = pairs[: size // 20 + 1]
    if size < total and (hard := solver.count_hard(trial)):
        size = max(min(size, FEWEST_PAIRS), size * len(trial) // (len(trial) + HARD_PAIR_COST * hard))
    answers = run(solver.work(size, lambda rows: pairs[rows]), tick)
    return _row("exact", np.concatenate([answer["exact"] for _, answer in answers]), total)


def estimate_fold_in(vectors: Floats, pairs: Ints) -> tuple[MetricRow, bool]:
    """Also says whether fold-in is stable."""
    fold_in = fold_in_of(vectors)
    passed = map_blocks(lambda rows: fold_in.passes(pairs[rows]), len(pairs), 16)
    return _row("fold_in", np.concatenate(list(passed)), pair_count(len(vectors))), fold_in.stable


def catalog_details(items: int, sampled: int, stable: bool | None) -> dict[str, Any]:
    return {"items": items, "pairs": pair_count(items), "sampled_pairs": sampled, "fold_in_stable": stable}


def catalog_row(level: str, share: float, sampled: int, total: int) -> MetricRow:
    """The interval allows for sampling without replacement. A count of all pairs has none."""
    interval = wilson(share, sampled * (total - 1) / (total - sampled)) if sampled < total else None
    return MetricRow(
        name=f"accessibility_{level}_catalog", subject="pairs", value=share, interval=interval, n=sampled
    )


def _row(level: str, passed: Bools, total: int) -> MetricRow:
    return catalog_row(level, float(passed.mean()), len(passed), total)
