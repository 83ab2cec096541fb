"""Settles what is true of the whole audit, so that each partition can then be measured on its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from recaudit.core.arrays import row_sizes
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.progress import Tick
from recaudit.core.sums import Sums, total
from recaudit.data.products import column_sizes
from recaudit.data.profiles import Profiles, profiles_among
from recaudit.data.snapshot import Snapshot
from recaudit.inputs.role_table import ROLES
from recaudit.pipeline.options import Options
from recaudit.pipeline.partitions import Partitions
from recaudit.pipeline.sample import Sample, first_in_order, sample_of
from recaudit.stats.groups import Cuts, Groups, count_traits, cuts_of, group_users, traits_of
from recaudit.stats.options import GroupOptions

USER_FIELDS = ("user_ids", *(spec.user_rows for spec in ROLES.values() if spec.user_rows))
UserRows = dict[str, Any]
"""The fields of a `Snapshot` that have a row a user: a partition's state until it is measured."""
Stage = Callable[[str], Tick]


def user_rows(snapshot: Snapshot) -> UserRows:
    return {name: getattr(snapshot, name) for name in USER_FIELDS}


def take_census(snapshot: Snapshot) -> Sums:
    census: Sums = {"users": len(snapshot.user_ids), "ratings": 0}
    if (ratings := snapshot.ratings) is not None:
        census["ratings"], census["rating_users"] = ratings.nnz, int(np.count_nonzero(row_sizes(ratings)))
        census["raters"] = column_sizes(ratings)
    return census


@dataclass(frozen=True)
class Population:
    """What a partition must know of all users to give its own their profiles and groups."""

    outline: Snapshot
    """All the items. Its users show which inputs there are, and need not be any of the real ones."""
    census: Sums
    profiles: Profiles | None
    """Of the outline's users, with the popularity that items have among all."""
    options: Options
    cuts: Cuts | None = None
    sample: Sample | None = None

    def snapshot_of(self, rows: UserRows) -> Snapshot:
        return replace(self.outline, **rows)

    def profiles_of(self, snapshot: Snapshot) -> Profiles | None:
        if self.profiles is None or snapshot.ratings is None or snapshot.ratings is self.outline.ratings:
            return self.profiles
        return self.profiles.of_users(snapshot.ratings, snapshot.explicit, self.options.liked_threshold)

    def groups_of(self, snapshot: Snapshot, profiles: Profiles | None) -> Groups:
        options = options_of(GroupOptions, self.options)
        return group_users(
            snapshot.users, traits_of(profiles, options) if profiles else None, self.cuts, options, Notes()
        )


def survey(
    outline: Snapshot, census: Sums, partitions: Partitions, options: Options, notes: Notes, stage: Stage
) -> Population:
    """Finds popularity, the cut points of `@popularity` and `@activity`, and any sample."""
    profiles = None
    if outline.ratings is not None:
        profiles = profiles_among(census["raters"], census["rating_users"], outline.catalog).of_users(
            outline.ratings, outline.explicit, options.liked_threshold
        )
    population = Population(outline, census, profiles, options)
    sums = total(partitions.answers(partial(_count_traits, population), stage("grouping")))
    notes.add(sums["warnings"])
    population = replace(population, cuts=cuts_of(sums["traits"]) if profiles else None)
    if options.sample_users and options.sample_users < census["users"]:
        firsts = total(partitions.answers(partial(_find_firsts, population), stage("sampling")))
        population = replace(population, sample=sample_of(firsts, options.sample_users))
    return population


def _count_traits(population: Population, rows: UserRows) -> Sums:
    snapshot, notes = population.snapshot_of(rows), Notes()
    options, profiles = options_of(GroupOptions, population.options), population.profiles_of(snapshot)
    traits = traits_of(profiles, options) if profiles else None
    counted = traits and count_traits(traits)
    # The cut points are not known yet, but any will show a faulty `group_by` before the heavy work.
    group_users(snapshot.users, traits, cuts_of(counted) if counted else None, options, notes)
    return {"traits": counted, "warnings": notes.counts()}


def _find_firsts(population: Population, rows: UserRows) -> Sums:
    snapshot, options = population.snapshot_of(rows), population.options
    assert options.sample_users
    groups = population.groups_of(snapshot, population.profiles_of(snapshot))
    return first_in_order(snapshot.user_ids, groups, options.sample_users, options.seed)
