"""What a partition must know of the whole audit to measure its own users."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recaudit.accessibility.counts import Counting
from recaudit.core.arrays import Floats
from recaudit.core.sampling import stable_keys
from recaudit.metrics.audience import Audience
from recaudit.pipeline.aligning.labels import ListLabel
from recaudit.pipeline.aligning.partition import WHOLE
from recaudit.pipeline.options import Options
from recaudit.pipeline.planning.sample import Sample
from recaudit.remedies.options import Remedy
from recaudit.scoring.scorer import Scorer
from recaudit.scoring.tiles import Shelf, shelf_of
from recaudit.stats.groups import TRAIT_LABELS, Cuts, GroupKey
from recaudit.stats.options import key_of

Keys = tuple[str, ...]
ArmPair = tuple[GroupKey, str]
"""An arm's name, with the segment in which it is compared with the control."""


class View(NamedTuple):
    """A way to count users: once for each label that their lists have of these keys."""

    scope: Keys = ()
    """Of segments and arms, each of which has rows like those of an audit of its own."""
    context: Keys = ()
    """Of other columns of a log."""


@dataclass(frozen=True)
class Segment:
    """A segment's catalogue, popularity and model, or those of the whole audit."""

    audience: Audience
    """With no users."""
    cuts: Cuts | None = None
    scorer: Scorer = Scorer(0)  # noqa: RUF009
    """With no users, unless it `is_trained`."""
    is_trained: bool = False
    counting: Counting | None = None


@dataclass(frozen=True)
class Plan:
    options: Options
    labels: dict[str, ListLabel]
    segments: dict[int, Segment]
    """With `WHOLE` among them."""
    has_user_ids: bool
    sample: Sample | None = None
    arm_cuts: dict[ArmPair, tuple[np.uint64, np.uint64]] = field(default_factory=dict)
    """The keys below which the control and the arm have equally many users."""
    remedies: list[Remedy] = field(default_factory=list)
    """Those that can be tried."""

    @property
    def whole(self) -> Segment:
        return self.segments[WHOLE]

    @property
    def measured(self) -> dict[int, Segment]:
        """The segments that lists are measured in."""
        return {
            number: each
            for number, each in self.segments.items()
            if (number == WHOLE) != bool(self.options.split_by)
        }

    @property
    def model(self) -> Scorer:
        """One that shows what kind of model all segments have."""
        return next(
            (each.scorer for each in self.measured.values() if each.scorer.has_lists), self.whole.scorer
        )

    def number_of(self, scope: GroupKey) -> int:
        """Of the segment whose catalogue the scope has."""
        key = self.options.split_by or ""
        return self.labels[key].names.index(dict(scope)[key]) if key in dict(scope) else WHOLE

    @cached_property
    def views(self) -> dict[View, list[Keys]]:
        """Each with its groupings. For each kind of scope, the view with no context comes first."""
        options, keys = self.options, self.options.scope_keys
        named = [tuple(dict.fromkeys(map(key_of, parts))) for parts in options.groupings]
        traits = [(key,) for key in TRAIT_LABELS if self.whole.audience.profiles]
        distinct: dict[frozenset[str], Keys] = {}
        for grouping in (tuple(key for key in each if key not in keys) for each in [*traits, *named]):
            distinct.setdefault(frozenset(grouping), grouping)
        views: dict[View, list[Keys]] = {}
        for scope in dict.fromkeys([(), keys[:1], keys[-1:], keys]):
            views[View(scope)] = []
            for grouping in filter(None, distinct.values()):
                context = tuple(key for key in grouping if key in self.labels)
                views.setdefault(View(scope, context), []).append(scope + grouping)
        return views

    @cached_property
    def item_keys(self) -> Floats:
        """Whole numbers that follow the items' ids, and are small enough for their sums to be exact."""
        return (stable_keys(self.whole.audience.snapshot.item_ids, 0, "items") >> np.uint64(40)).astype(float)

    @cached_property
    def shelf(self) -> Shelf | None:
        """One for all of a process's partitions, whose threads then share it in the processor's cache."""
        model = self.whole.scorer.vectors
        return shelf_of(model.items.values, model.biases, model.items.rows) if model else None
