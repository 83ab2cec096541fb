"""Finds each segment's popularity and its cuts of `@popularity` and `@activity`, and draws any samples."""

from dataclasses import dataclass, replace

from recaudit.core.notes import Notes, WarningCounts
from recaudit.core.sums import Summed, total
from recaudit.data.profiles import profiles_among
from recaudit.metrics.audience import Audience
from recaudit.pipeline.aligning.dataset import Dataset
from recaudit.pipeline.aligning.partition import WHOLE, Partition
from recaudit.pipeline.engines.steps import Partitions, Workplace
from recaudit.pipeline.options import Options
from recaudit.pipeline.planning.arms import ArmSizes, count_arm_users, narrow_arm_cuts
from recaudit.pipeline.planning.people import People
from recaudit.pipeline.planning.plan import ArmPair, Plan, Segment
from recaudit.pipeline.planning.sample import Firsts, first_in_order, sample_of
from recaudit.stats.groups import GroupKey, count_traits, cuts_of, traits_of
from recaudit.stats.moments import Frequencies, Halves


@dataclass(frozen=True)
class Surveyed(Summed):
    traits: dict[int, tuple[Frequencies, Frequencies]]
    arms: ArmSizes
    warnings: WarningCounts


@dataclass(frozen=True)
class Survey:
    plan: Plan

    def __call__(self, partition: Partition, place: Workplace) -> Surveyed:
        people, notes = People(self.plan, partition), Notes()
        # This also shows a faulty `group_by` before the heavy work.
        people.user_labels(notes)
        traits = {
            number: count_traits(traits_of(audience.profiles, self.plan.options))
            for number, (_, audience) in people.segments.items()
            if audience.profiles
        }
        return Surveyed(traits, count_arm_users(people), notes.counts())


@dataclass(frozen=True)
class Draw:
    plan: Plan
    sample_users: int | None
    arms: ArmSizes

    def __call__(
        self, partition: Partition, place: Workplace
    ) -> tuple[dict[GroupKey, Firsts], dict[ArmPair, tuple[Halves, ...]]]:
        people, lists, firsts = People(self.plan, partition), partition.lists, dict[GroupKey, Firsts]()
        if self.sample_users:
            keys = people.keys("sample")[lists.users]
            for counted in people.views(lists).values():
                firsts = first_in_order(keys[counted.latest], counted.groups, self.sample_users) | firsts
        return firsts, narrow_arm_cuts(people, self.arms) if self.arms else {}


def survey(dataset: Dataset, partitions: Partitions, options: Options, notes: Notes) -> tuple[Plan, ArmSizes]:
    """The plan, as yet with no model."""
    segments = {number: Segment(_audience_of(dataset, number)) for number in (WHOLE, *dataset.segments)}
    has_user_ids = not dataset.log or "user" in dataset.log.has
    plan = Plan(options.model_copy(update={"policy": None}), dataset.labels, segments, has_user_ids)
    surveyed = total(partitions.map(Survey(plan), "grouping"))
    notes.add(surveyed.warnings)
    cut = {
        number: replace(segments[number], cuts=cuts_of(traits)) for number, traits in surveyed.traits.items()
    }
    plan = replace(plan, segments=segments | cut)
    size = options.sample_users if (options.sample_users or 0) < dataset.census.measured[WHOLE] else None
    if size or surveyed.arms:
        firsts, halves = total(partitions.map(Draw(plan, size, surveyed.arms), "sampling"))
        cuts = {pair: (control.cut, arm.cut) for pair, (control, arm) in halves.items()}
        plan = replace(plan, sample=sample_of(firsts, size) if size else None, arm_cuts=cuts)
    return plan, surveyed.arms


def _audience_of(dataset: Dataset, segment: int) -> Audience:
    snapshot, raters = (
        dataset.snapshot_without_users(segment).for_measuring(),
        dataset.census.raters.get(segment),
    )
    profiles = profiles_among(raters.of_items, raters.users, snapshot.catalog) if raters else None
    return Audience(
        snapshot,
        profiles,
        is_log=bool(dataset.log),
        has_clicks=bool(dataset.log and "clicked" in dataset.log.has),
    )
