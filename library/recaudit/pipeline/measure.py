"""Measures one partition of users, given the item side. Every engine runs these same functions."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from recaudit.accessibility.counts import Counting, count_users
from recaudit.accessibility.interests import count_interests
from recaudit.core.arrays import Ints, row_sizes
from recaudit.core.options import options_of
from recaudit.core.progress import Progress, Tick, no_progress
from recaudit.core.sums import Sums
from recaudit.core.work import Runner, run_here
from recaudit.data.lists import as_matrix
from recaudit.metrics.audience import Audience, FoldInFailures, UserBlock
from recaudit.metrics.interests import Interests
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.section import Round, UserValues, measure_users
from recaudit.pipeline.plan import Population, UserRows
from recaudit.pipeline.sample import sample_audience
from recaudit.pipeline.tables import users_table
from recaudit.remedies.options import RemedyOptions
from recaudit.remedies.trials import try_remedies
from recaudit.scoring.scorer import Scorer
from recaudit.scoring.tiles import Shelf, shelf_of
from recaudit.stats.groups import Groups

LISTS, PROFILES = "lists", "profiles"
"""The metrics of the model's lists, and those that need no list. Each remedy's lists have a key too."""


@dataclass(frozen=True)
class Plan:
    population: Population
    scorer: Scorer
    """Of the outline's users."""
    interests: Interests | None
    counting: Counting | None
    fold_in: FoldInFailures | None

    @cached_property
    def shelf(self) -> Shelf | None:
        """One for all of a process's partitions, whose threads then share it in the processor's cache."""
        model = self.scorer.vectors
        return shelf_of(model.items.values, model.biases, model.items.rows) if model else None

    def audience_of(self, rows: UserRows) -> tuple[Audience, Scorer]:
        population = self.population
        snapshot, scorer = population.snapshot_of(rows), self.scorer
        if snapshot.user_ids is not population.outline.user_ids:
            scorer = scorer.with_users(len(snapshot.user_ids), snapshot.user_vectors, snapshot.lists)
        profiles = population.profiles_of(snapshot)
        groups = population.groups_of(snapshot, profiles)
        return Audience(snapshot, profiles, groups, self.interests, self.fold_in), scorer


@dataclass(frozen=True)
class Measured:
    """A partition's state once it is measured."""

    groups: Groups
    values: dict[Hashable, UserValues]
    table: pa.Table | None
    """Its rows of the users table, if there are remedies to set beside them."""


def measure_partition(
    plan: Plan, rows: UserRows, progress: Progress = no_progress, run: Runner = run_here
) -> tuple[Measured, tuple[Sums, pa.Table | None]]:
    """Its answer is its sums and its rows of the users table."""
    options, sample = plan.population.options, plan.population.sample
    audience, scorer = plan.audience_of(rows)
    sums: Sums = {"sizes": audience.groups.sizes()}
    if sample:
        audience, kept = sample_audience(audience, sample, options.seed)
        scorer = scorer.for_users(kept)
    sums["measured"] = audience.groups.sizes()
    if not scorer.user_count:
        return Measured(audience.groups, {}, None), (sums, None)

    seen = audience.profiles.rated if audience.profiles and options.exclude_seen else None
    if scorer.ranks_by_vectors:
        progress("ranking", 0.0)
        lists = scorer.lists(options.k, seen, partial(progress, "ranking"), run, plan.shelf)
    else:
        lists = scorer.lists(options.k, seen)
    if lists is None and plan.scorer.ranks_by_vectors:
        lists = np.full((scorer.user_count, 1), -1, np.int32)

    progress("metrics", 0.0)
    if plan.counting:
        sums["accessibility"] = _count_pairs(
            plan.counting, audience, scorer, lists, partial(progress, "metrics"), run
        )
    metrics = options_of(MetricOptions, options)
    measured: dict[Hashable, tuple[UserValues, Sums]] = {PROFILES: measure_users(audience, None, metrics)}
    values = measured[PROFILES][0].columns
    if lists is not None:
        also = _interest_counter(plan, audience)
        measured[LISTS] = measure_users(audience, lists, metrics, also=also)
        sums["accessibility"] = sums.get("accessibility", {}) | measured[LISTS][1].pop("also")
        values = measured[LISTS][0].columns.join(values)
        sums["gaps"] = _count_gaps(audience, lists, options.k)
        remedies, tick = options_of(RemedyOptions, options), partial(progress, "remedies")
        trials, sums["remedies"] = try_remedies(audience, scorer, plan.scorer, lists, remedies, tick)
        measured |= trials
    sums["metrics"] = {key: counted for key, (_, counted) in measured.items()}
    kept_values = {key: found for key, (found, _) in measured.items()}
    table, has_trials = users_table(audience, lists, values), bool(measured.keys() - {LISTS, PROFILES})
    return Measured(audience.groups, kept_values, table if has_trials else None), (sums, table)


def recount(count: Round, known: Sums, partition: Measured) -> Sums:
    """One further round of sums, for estimates that depend on what the last round found."""
    return {key: count(values, partition.groups, known[key]) for key, values in partition.values.items()}


def _count_pairs(
    counting: Counting, audience: Audience, scorer: Scorer, lists: Ints | None, tick: Tick, run: Runner
) -> Sums:
    snapshot, everyone = audience.snapshot, audience.groups.everyone
    liked = audience.profiles.liked if audience.profiles else None
    if len(everyone) < scorer.user_count:
        scorer = scorer.for_users(everyone)
        lists, liked = (None if rows is None else rows[everyone] for rows in (lists, liked))
    listed = None if lists is None else as_matrix(lists, len(snapshot.item_ids))
    return count_users(counting, scorer.vectors, listed, liked, tick, run)


def _interest_counter(plan: Plan, audience: Audience) -> Callable[[UserBlock], Sums]:
    if not (plan.counting and audience.profiles and audience.snapshot.categories):
        return lambda block: {}
    counted = np.zeros(len(audience.snapshot.user_ids), bool)
    counted[audience.groups.everyone] = True
    return partial(count_interests, counted)


def _count_gaps(audience: Audience, lists: Ints, k: int) -> Sums:
    lengths, left_out = (lists >= 0).sum(axis=1), "are left out of the metrics that need one"
    gaps = {
        ("short_lists", f"Some lists hold fewer than {k} items."): (lengths > 0) & (lengths < k),
        ("users_without_list", f"Users with no list {left_out}."): lengths == 0,
    }
    if audience.profiles:
        gaps["users_without_profile", f"Users with no profile {left_out}."] = (
            row_sizes(audience.profiles.rated) == 0
        )
    return {warning: int(users.sum()) for warning, users in gaps.items()}
