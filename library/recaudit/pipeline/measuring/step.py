"""The step that measures a partition: the model's lists and each remedy's, in every scope and group."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recaudit.accessibility.counts import Counts, count_users
from recaudit.accessibility.interests import count_interests
from recaudit.core.arrays import Ints, row_sizes
from recaudit.core.notes import WarningCounts
from recaudit.core.options import options_of
from recaudit.core.sums import Summed
from recaudit.data.lists import ListTable, lengths_of, stacked
from recaudit.metrics.audience import UserBlock
from recaudit.metrics.interests import HeldInterests
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.section import (
    GroupSums,
    ListValues,
    Question,
    UserValues,
    column_names,
    count_groups,
    measure_lists,
)
from recaudit.metrics.tallies import TALLIES
from recaudit.pipeline.aligning.partition import Partition
from recaudit.pipeline.engines.steps import Workplace
from recaudit.pipeline.measuring.several_lists import with_every_list
from recaudit.pipeline.measuring.users_table import users_table
from recaudit.pipeline.measuring.window import WindowSums, count_window
from recaudit.pipeline.planning.arms import Folds, count_folds
from recaudit.pipeline.planning.people import Counted, People, by_scope, sizes_of
from recaudit.pipeline.planning.plan import ArmPair, Plan, View
from recaudit.remedies.options import RemedyOptions
from recaudit.remedies.trials import Case, Scores, Trial, try_remedies
from recaudit.stats.groups import GroupKey, Groups

Variant = Trial | None
"""Whose lists: a remedy's at some strength, or the model's own."""
ByView = dict[tuple[Variant, View], GroupSums]
Measured = dict[tuple[Variant, View], tuple[UserValues, Groups]]
"""A partition's state once it is measured."""


@dataclass(frozen=True)
class Sums(Summed):
    sizes: dict[GroupKey, int]
    traffic: dict[GroupKey, tuple[int, int]]
    """In each scope of a log: its lists and impressions."""
    folds: dict[ArmPair, tuple[Folds, ...]]
    sampled: dict[GroupKey, int] = field(default_factory=dict)
    """This and the rest are of the users who were measured."""
    groups: ByView = field(default_factory=dict)
    tallies: dict[tuple[Variant, GroupKey], dict[str, Any]] = field(default_factory=dict)
    pairs: dict[GroupKey, Counts] = field(default_factory=dict)
    window: dict[Variant, WindowSums] = field(default_factory=dict)
    scores: Scores = field(default_factory=Scores)
    warnings: WarningCounts = field(default_factory=dict)


@dataclass(frozen=True)
class Measure:
    plan: Plan

    def __call__(self, partition: Partition, place: Workplace) -> tuple[Sums, dict[Variant, pa.Table]]:
        """Its sums, and its rows of each users table."""
        plan, lists = self.plan, partition.lists
        people, has_arms = People(plan, partition), bool(plan.options.experiment)
        views = people.views(lists)
        by_scope(sizes := sizes_of(views), plan.options.scope_keys)
        traffic = _count_traffic(lists, views) if plan.whole.audience.is_log else {}
        sums = Sums(
            sizes,
            traffic,
            count_folds(people) if has_arms else {},
        )
        if plan.sample:
            order = plan.sample.places_of(people.keys("sample"))
            lists = lists.take(np.flatnonzero(order[lists.users] >= 0))
            views = people.views(lists, order)
        if not len(lists):
            place.keep([{}])
            return sums, {}
        measuring = _Measuring(people, lists, views, place)
        variants, scores = measuring.ranked()
        sums, tables = replace(sums, sampled=sizes_of(views), scores=scores), {}
        for variant, own in variants.items():
            # Every metric, since a remedy that mends one rule may break another.
            values, of_lists = measuring.measure(variant, own, sums)
            if plan.has_user_ids:
                table = users_table(people, own, views[View()], values.columns)
                tables[variant] = with_every_list(table, plan, own, views[View()], of_lists.columns)
        place.keep([measuring.state])
        return sums, tables


@dataclass(frozen=True)
class Recount:
    """One further round of sums, for estimates that depend on what the last round found."""

    questions: dict[tuple[Variant, View], Question]

    def __call__(self, measured: Measured, place: Workplace) -> ByView:
        return {
            key: question.count(*measured[key]) for key, question in self.questions.items() if key in measured
        }


@dataclass(frozen=True)
class _Measuring:
    people: People
    lists: ListTable
    views: dict[View, Counted]
    place: Workplace
    state: Measured = field(default_factory=dict)

    @property
    def plan(self) -> Plan:
        return self.people.plan

    def ranked(self) -> tuple[dict[Variant, ListTable], Scores]:
        plan, options, scores = self.plan, self.plan.options, Scores()
        if plan.whole.audience.is_log or not plan.whole.audience.has_lists:
            return {
                None: self.lists if plan.whole.audience.is_log else replace(self.lists, items=None)
            }, scores
        found: dict[Variant, list[Ints]] = {}
        for number, audience, own in self.people.by_segment(self.lists):
            scorer, audience = self.people.scorer_of(number, audience, own), audience.take(own.users)
            seen = audience.profiles.rated if audience.profiles and options.exclude_seen else None
            tick, shelf = partial(self.place.progress, "ranking"), None
            if scorer.ranks_by_vectors:
                tick(0.0)
                model = plan.whole.scorer.vectors
                shelf = (
                    plan.shelf if model and scorer.vectors and scorer.vectors.items is model.items else None
                )
            items = scorer.lists(options.k, seen, tick, self.place.run, shelf)
            # None of these users need have a vector, which must show as users with no list.
            items = np.full((len(own), 1), -1, np.int32) if items is None else items
            found.setdefault(None, []).append(items)
            if plan.remedies and audience.profiles:
                case = Case(
                    audience,
                    audience.profiles,
                    scorer,
                    options_of(RemedyOptions, options),
                    self._remedying,
                )
                changed, more = try_remedies(case, plan.remedies, items)
                scores += more
                for trial, each in changed.items():
                    found.setdefault(trial, []).append(each)
        return {
            variant: replace(self.lists, items=stacked(parts)) for variant, parts in found.items()
        }, scores

    def _remedying(self, fraction: float) -> None:
        self.place.progress("remedies", 0.0)

    def measure(self, variant: Variant, lists: ListTable, sums: Sums) -> tuple[UserValues, ListValues]:
        """Adds to `sums` and to the state, and returns each user's values and each list's."""
        options = options_of(MetricOptions, self.plan.options)
        self.place.progress("remedies" if variant else "metrics", 0.0)
        parts = [(audience, own) for _, audience, own in self.people.by_segment(lists)]
        values = measure_lists(parts, self._column_names, options)
        for view, counted in self.views.items():
            by_user = values.by_user(
                counted.owners, len(counted.latest), partial(self._halving_keys, counted)
            )
            self.state[variant, view] = by_user, counted.groups
            sums.groups[variant, view] = count_groups(by_user, counted.groups)
            for scope, rows in () if view.context else counted.lists_by_scope(len(lists)):
                if not len(rows):
                    continue
                number, own = (
                    self.plan.number_of(scope),
                    lists if len(rows) == len(lists) else lists.take(rows),
                )
                block = UserBlock(*self.people.within(number, own), options.k)
                if lists.items is not None:
                    sums.tallies[variant, scope] = {
                        name: tally.count(block) for name, tally in TALLIES.items()
                    }
                if variant is None:
                    sums.pairs[scope] = self._count_pairs(scope, block, values, rows)
        if variant is None and lists.items is not None:
            sums.warnings.update(self._count_gaps(lists.items))
        if self.plan.options.window:
            sums.window[variant] = count_window(self.plan, lists, values.columns, self.views)
        return self.state[variant, View()][0], values

    @cached_property
    def _column_names(self) -> list[str]:
        audiences, options = (each.audience for each in self.plan.measured.values()), self.plan.options
        return list(dict.fromkeys(name for audience in audiences for name in column_names(audience, options)))

    @cached_property
    def _keys(self) -> NDArray[np.uint64]:
        return self.people.keys("halves")

    def _halving_keys(self, counted: Counted) -> NDArray[np.uint64]:
        return self._keys[self.lists.users[counted.latest]]

    def _count_pairs(self, scope: GroupKey, block: UserBlock, values: ListValues, rows: Ints) -> Counts:
        """`block` holds the scope's lists, which are these `rows` of `values`."""
        number, audience, table = self.plan.number_of(scope), block.audience, block.table
        if not (counting := self.plan.segments[number].counting):
            return {}
        model = self.people.scorer_of(number, audience, table).vectors if len(counting.rivals) else None
        # Only the whole has a table of pairs, which is what counts of likes are for.
        liked = audience.take(np.flatnonzero(np.bincount(table.users))).profiles if not scope else None
        listed, tick = None if table.items is None else block.listed, partial(self.place.progress, "metrics")
        counts = count_users(counting, model, listed, liked.liked if liked else None, tick, self.place.run)
        if (interests := values.interests) and listed is not None:
            if len(rows) < interests.shares.shape[0]:
                interests = HeldInterests(interests.shares[rows], interests.served[rows])
            lengths = row_sizes(listed)
            filled = np.bincount(table.users, lengths > 0)
            weights = None if filled.max() <= 1 else 1 / np.maximum(filled, 1)[table.users]
            counts |= count_interests(interests, lengths, weights)
        return counts

    def _count_gaps(self, items: Ints) -> WarningCounts:
        everyone, k, left_out = (
            self.views[View()],
            self.plan.options.k,
            "are left out of the metrics that need one",
        )
        lengths = lengths_of(items)
        listed = lengths if everyone.owners is None else np.bincount(everyone.owners, lengths)
        gaps = {
            ("short_lists", f"Some lists hold fewer than {k} items."): (lengths > 0) & (lengths < k),
            ("users_without_list", f"Users with no list {left_out}."): listed == 0,
        }
        if self.plan.whole.audience.profiles:
            sizes = self.people.profile_sizes(self.lists)[everyone.latest]
            gaps["users_without_profile", f"Users with no profile {left_out}."] = sizes == 0
        return {warning: int(found.sum()) for warning, found in gaps.items()}


def _count_traffic(lists: ListTable, views: dict[View, Counted]) -> dict[GroupKey, tuple[int, int]]:
    assert lists.items is not None and lists.impressions is not None
    is_filled, shown = lengths_of(lists.items) > 0, lists.impressions
    scopes = (
        each
        for view, counted in views.items()
        if not view.context
        for each in counted.lists_by_scope(len(lists))
    )
    return {scope: (int(is_filled[rows].sum()), int(shown[rows].sum())) for scope, rows in scopes}
