"""Estimates the shares of accessible pairs in the whole catalogue, from a seeded sample of them."""

from collections.abc import Collection
from typing import Any

import numpy as np

from recaudit.accessibility.pool import numbered_pairs, pair_count
from recaudit.accessibility.solvers.exact import ExactSolver
from recaudit.accessibility.solvers.fold_in import fold_in_of
from recaudit.core.arrays import Bools
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.progress import Tick
from recaudit.core.work import Runner
from recaudit.report.rows import MetricRow
from recaudit.scoring.vector_model import VectorModel
from recaudit.stats.intervals import wilson

# A pair costs some scans of all item vectors, so the budget bounds pairs × items × dimensions.
BUDGET = 4_000_000_000
FEWEST_PAIRS, MOST_PAIRS = 30, 1000
# Vectors that are degenerate up to rounding need the slow solver for some pairs. A trial finds how many.
HARD_PAIR_COST = 50


def estimate_catalog(
    model: VectorModel, levels: Collection[str], seed: int, tick: Tick, run: Runner
) -> tuple[list[MetricRow], dict[str, Any]]:
    vectors, total = model.items.values, pair_count(len(model.items.rows))
    size = min(total, max(FEWEST_PAIRS, min(MOST_PAIRS, BUDGET // vectors.size)))
    pairs = numbered_pairs(np.random.default_rng(seed).choice(total, size, replace=False), len(vectors))
    rows, stable = [], None
    if "exact" in levels:
        solver, trial = ExactSolver(vectors, model.biases), pairs[: size // 20 + 1]
        if size < total and (hard := solver.count_hard(trial)):
            size = max(min(size, FEWEST_PAIRS), size * len(trial) // (len(trial) + HARD_PAIR_COST * hard))
            pairs = pairs[:size]
        answers = run(solver.work(size, lambda rows: pairs[rows]), tick)
        rows.append(_row("exact", np.concatenate([answer["exact"] for _, answer in answers]), total))
        del solver  # For a million items it holds gigabytes, and fold-in needs as much.
    if "fold_in" in levels:
        fold_in = fold_in_of(vectors)
        passed, stable = map_blocks(lambda rows: fold_in.passes(pairs[rows]), size, 16), fold_in.stable
        rows.append(_row("fold_in", np.concatenate(list(passed)), total))
    return rows, catalog_details(len(vectors), size, stable)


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
