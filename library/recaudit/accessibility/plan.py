"""What can be settled from the items alone, before any user is counted."""

from dataclasses import dataclass

import numpy as np

from recaudit.accessibility.breakdowns import LEVELS
from recaudit.accessibility.counts import Counting
from recaudit.accessibility.options import AccessibilityOptions
from recaudit.accessibility.pool import choose_pool
from recaudit.accessibility.scope import Scope, scope_of
from recaudit.accessibility.solvers.fold_in import fold_in_of
from recaudit.accessibility.ties import count_near_twins, count_twins
from recaudit.core.arrays import Floats, Ints
from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.core.progress import Tick, within
from recaudit.data.snapshot import Snapshot
from recaudit.metrics.audience import FoldInFailures
from recaudit.scoring.scorer import Scorer

NEARLY_TIED = (
    "Some catalogue items match another's vector to about five digits, as items with the same few raters do. "
    "Their pairs count as accessible even if only that tiny difference makes them so."
)


@dataclass(frozen=True)
class Plan:
    snapshot: Snapshot
    options: AccessibilityOptions
    seed: int
    counting: Counting
    levels: list[str]
    scope: Scope | None = None
    """None when only lists are examined."""
    fold_in: FoldInFailures | None = None
    fold_in_rank: int | None = None
    fold_in_stable: bool | None = None


def plan_accessibility(
    snapshot: Snapshot,
    scorer: Scorer,
    popularity: Floats | None,
    options: AccessibilityOptions,
    seed: int,
    notes: Notes,
    tick: Tick,
    *,
    has_user_vectors: bool,
    has_lists: bool,
) -> Plan | None:
    """None if there is nothing to examine."""
    if not options.levels:
        notes.skip("accessibility", "options.accessibility.levels is empty.")
        return None
    if not scorer.vectors:
        notes.skip(
            "accessibility", "Needs item_embeddings" + (" for all but what lists show." if has_lists else ".")
        )
        pool = _pool_of_lists(snapshot, popularity, options, seed, notes) if has_lists else None
        return None if pool is None else Plan(snapshot, options, seed, Counting(pool, pool[:0], False), [])
    tick(0.0)
    scope = scope_of(snapshot, scorer, popularity, options, seed)
    if len(scope.chosen) < 2:
        notes.skip("accessibility", "Needs item_embeddings for two or more catalogue items.")
        return None
    levels, rows = _possible_levels(scope, options, has_user_vectors, notes), scope.catalog.items.rows
    rivals = rows[scope.rivals] if "observed" in levels else rows[:0]
    counting = Counting(rows[scope.chosen], rivals, options.normalize)
    if not has_lists:
        notes.skip("accessibility_listed", "Needs user_embeddings or recommendations.")
    if not levels:
        return Plan(snapshot, options, seed, counting, []) if has_lists else None

    vectors = scope.competing.items.values
    twins = count_twins(vectors[scope.pool])
    notes.warn("tied_items", twins, "Some examined items share a vector; with equal biases they always tie.")
    failures = rank = stable = None
    if "fold_in" in levels:
        fold_in = fold_in_of(vectors)
        rank, stable, dropped = fold_in.rank, fold_in.stable, min(vectors.shape) - fold_in.rank
        notes.warn("fold_in_unstable", dropped, "Fold-in is unstable: near-empty dimensions were dropped.")
        failures = FoldInFailures(counting.pool, fold_in.failures(scope.pool, within(tick, 0, 0.05)))
    if "exact" in levels:
        near_twins = count_near_twins(scope.catalog.items.values, scope.catalog.biases)
        notes.warn("nearly_tied_items", near_twins, NEARLY_TIED)
    return Plan(snapshot, options, seed, counting, levels, scope, failures, rank, stable)


def _pool_of_lists(
    snapshot: Snapshot, popularity: Floats | None, options: AccessibilityOptions, seed: int, notes: Notes
) -> Ints:
    """Options that were written for a model's vectors must not fail an audit of its lists alone."""
    rows = np.flatnonzero(snapshot.catalog)
    try:
        chosen = choose_pool(
            snapshot.item_ids[rows], None if popularity is None else popularity[rows], options, seed
        )
    except InputError as error:
        unknown = "options.accessibility.items names items that are not in the catalogue."
        notes.skip("accessibility_listed", unknown if error.code == "unknown_item" else error.message)
        return rows[:0]
    if len(chosen) < 2:
        notes.skip("accessibility_listed", "Needs two or more catalogue items.")
        return rows[:0]
    return rows[chosen]


def _possible_levels(
    scope: Scope, options: AccessibilityOptions, has_user_vectors: bool, notes: Notes
) -> list[str]:
    reasons = {
        level: "Not in options.accessibility.levels." for level in LEVELS if level not in options.levels
    }
    if scope.proof_obstacle:
        reasons.setdefault("exact", scope.proof_obstacle)
    if not has_user_vectors:
        reasons.setdefault("observed", "Needs user_embeddings.")
    for level, reason in reasons.items():
        notes.skip(f"accessibility_{level}", reason)
    return [level for level in LEVELS if level not in reasons]
