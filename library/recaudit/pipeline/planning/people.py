"""A partition's users under a plan: their profiles in each segment, their labels, and their groups."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recaudit.core.arrays import Ints, row_sizes, stretches_of
from recaudit.core.notes import Notes
from recaudit.core.sampling import stable_keys
from recaudit.data.lists import Candidates, ListTable
from recaudit.metrics.audience import Audience
from recaudit.pipeline.aligning.partition import WHOLE, Partition
from recaudit.pipeline.planning.plan import Keys, Plan, View
from recaudit.scoring.scorer import Scorer
from recaudit.stats.groups import (
    TRAIT_LABELS,
    GroupKey,
    Groups,
    column_labels,
    in_order,
    labelled,
    trait_codes,
    traits_of,
)


@dataclass(frozen=True)
class Counted:
    """The rows of a view. Each is a user with one label of each of its keys."""

    owners: Ints | None
    """Each list's row. None if each list is a row of its own."""
    latest: Ints
    """Each row's latest list."""
    groups: Groups

    def lists_by_scope(self, count: int) -> Iterator[tuple[GroupKey, Ints]]:
        """Of the `count` lists, those that stand for each scope."""
        scopes = {group: rows for group, rows in self.groups.members.items() if self.groups.is_scope(group)}
        if self.owners is None or (len(scopes) == 1 and self.groups.sample_order is None):
            yield from (
                (scope, rows if self.owners is None else np.arange(count)) for scope, rows in scopes.items()
            )
            return
        numbers = np.full(len(self.latest), len(scopes), np.min_scalar_type(len(scopes)))
        for number, rows in enumerate(scopes.values()):
            numbers[rows] = number
        order = np.argsort(of_lists := numbers[self.owners], kind="stable")
        yield from zip(
            scopes, np.split(order, np.bincount(of_lists, minlength=len(scopes)).cumsum()), strict=False
        )


@dataclass(frozen=True)
class People:
    plan: Plan
    partition: Partition

    @cached_property
    def segments(self) -> dict[int, tuple[Ints, Audience]]:
        """The numbers of each segment's users, and their audience."""
        planned, threshold = self.plan.segments, self.plan.options.liked_threshold
        return {
            number: (users, planned[number].audience.with_users(rows, threshold))
            for number, users, rows in self.partition.segments()
            if number in planned
        }

    @cached_property
    def whole(self) -> Audience:
        if WHOLE in self.segments:
            return self.segments[WHOLE][1]
        return self.plan.whole.audience.with_users(self.partition.users, self.plan.options.liked_threshold)

    def within(self, segment: int, lists: ListTable) -> tuple[Audience, ListTable]:
        """The segment's audience, and the lists with their users numbered as its own."""
        if segment == WHOLE:
            return self.whole, lists
        users, audience = self.segments[segment]
        return audience, replace(lists, users=np.searchsorted(users, lists.users))

    def by_segment(self, lists: ListTable) -> Iterator[tuple[int, Audience, ListTable]]:
        key = self.plan.options.split_by
        for number, rows in stretches_of(lists.labels[key]) if key else [(WHOLE, slice(None))]:
            yield number, *self.within(number, lists.take(rows))

    def scorer_of(self, number: int, audience: Audience, lists: ListTable) -> Scorer:
        """For the users of a snapshot's lists, which come from `within`."""
        segment, snapshot = self.plan.segments[number], audience.snapshot
        scorer = segment.scorer.within(snapshot.catalog)
        if segment.is_trained:
            return scorer.for_users(lists.users)
        own = scorer.with_users(len(snapshot.user_ids), snapshot.user_vectors).for_users(lists.users)
        return (
            replace(own, ready=Candidates(lists.items)) if scorer.ready and lists.items is not None else own
        )

    def keys(self, purpose: str) -> NDArray[np.uint64]:
        return stable_keys(self.partition.users.user_ids, self.plan.options.seed, purpose)

    def user_labels(self, notes: Notes) -> pd.DataFrame:
        """A row a user, with the columns of `users` that are grouped by."""
        users, options = self.partition.users.users, self.plan.options
        built_in = TRAIT_LABELS if self.plan.whole.audience.profiles else {}
        parts = {key: part for key, part in options.group_parts.items() if key not in self.plan.labels}
        columns = {
            key: column_labels(users, part, notes)
            for key, part in parts.items()
            if key not in built_in or key != part
        }
        return pd.DataFrame(columns, users.index)

    @cached_property
    def _user_labels(self) -> pd.DataFrame:
        return self.user_labels(Notes())

    def profile_sizes(self, lists: ListTable) -> Ints:
        parts = self.by_segment(lists)
        return np.concatenate(
            [row_sizes(each.profiles.rated)[own.users] for _, each, own in parts if each.profiles]
        )

    def _traits(self, lists: ListTable) -> Ints:
        """`@popularity` and `@activity` are cut within a segment."""
        codes: list[Ints] = [np.zeros((0, len(TRAIT_LABELS)), np.int8)]
        for number, audience, own in self.by_segment(lists):
            if audience.profiles and (cuts := self.plan.segments[number].cuts):
                codes.append(trait_codes(traits_of(audience.profiles, self.plan.options), cuts)[own.users])
        return np.concatenate(codes)

    def views(self, lists: ListTable, sample_order: Ints | None = None) -> dict[View, Counted]:
        """`sample_order` has each user's place in the sample, if the lists are of one."""
        plan, views = self.plan, {}
        traits = self._traits(lists) if plan.whole.audience.profiles else None
        has_one_each = np.bincount(lists.users).max(initial=0) <= 1
        for view, groupings in plan.views.items():
            keys = view.scope + view.context
            owners, latest = (None, np.arange(len(lists))) if has_one_each else self._rows_by(keys, lists)
            users, labels = lists.users[latest], {}
            if traits is not None:
                codes = zip(TRAIT_LABELS.items(), traits[latest].T, strict=True)
                labels = {key: labelled(names, own) for (key, names), own in codes}
            labels |= {
                key: column.take(users).reset_index(drop=True) for key, column in self._user_labels.items()
            }
            labels |= {key: labelled(plan.labels[key].names, lists.labels[key][latest]) for key in keys}
            groups = Groups(pd.DataFrame(labels, pd.RangeIndex(len(latest))), groupings, scope=view.scope)
            if plan.sample and sample_order is not None:
                groups = replace(
                    groups, sample_order=sample_order[users], last_measured=plan.sample.last_measured
                )
            views[view] = Counted(owners, latest, groups)
        return views

    def _rows_by(self, keys: Keys, lists: ListTable) -> tuple[Ints, Ints]:
        """Each list's row, and each row's latest list. Of lists with one time, the last is the latest."""
        owners, distinct = pd.factorize(lists.users, sort=True)
        for key in keys:
            owners, distinct = pd.factorize(
                owners * len(self.plan.labels[key].names) + lists.labels[key], sort=True
            )
        candidates = np.arange(len(lists))
        if lists.times is not None:
            newest = np.full(len(distinct), np.iinfo(np.int64).min)
            np.maximum.at(newest, owners, lists.times)
            candidates = np.flatnonzero(lists.times == newest[owners])
        latest = np.zeros(len(distinct), np.intp)
        np.maximum.at(latest, owners[candidates], candidates)
        return owners, latest


def sizes_of(views: dict[View, Counted]) -> dict[GroupKey, int]:
    """A view by context has a row for each user and label, so its total is nobody's."""
    return {
        group: size
        for view, counted in views.items()
        for group, size in counted.groups.sizes().items()
        if not (view.context and counted.groups.is_scope(group))
    }


def by_scope(sizes: dict[GroupKey, int], scope_keys: Keys) -> dict[GroupKey, dict[GroupKey, int]]:
    """For each scope in order, its groups in order and without its own keys. Too many are refused."""
    scopes: dict[GroupKey, dict[GroupKey, int]] = {}
    for group, size in sizes.items():
        depth = sum(key in scope_keys for key, _ in group)
        scopes.setdefault(group[:depth], {})[group[depth:]] = size
    return {scope: in_order(scopes[scope]) for scope in in_order(dict.fromkeys(scopes, 0))}
