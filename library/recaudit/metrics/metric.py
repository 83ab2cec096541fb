"""A metric is one class in `families/`, whose docstring has its meaning, its formula and an example."""

import inspect
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from scipy.special import ndtri

from recaudit.core.arrays import Floats
from recaudit.metrics.audience import Need, UserBlock
from recaudit.report.rows import Interval, Subject
from recaudit.stats import intervals
from recaudit.stats.intervals import Estimate
from recaudit.stats.moments import Moments, count_untied
from recaudit.stats.shares import error_of

Direction = Literal["lower", "higher", "zero"]
LIST_OPTIONS = ("k", "exclude_seen")
LIKE_OPTIONS = ("feedback", "liked_threshold")


class Metric:
    name: str
    label: str
    """What pages call it."""
    subject: Subject
    better: Direction
    reading: Literal["parity", "neutral"] | None = None
    """How pages word a change where `better` would mislead: by nearness to 1, or with no judgement."""
    is_share = False
    """Whether pages show it as a percentage."""
    defined_by: tuple[str, ...] = LIST_OPTIONS
    """Two audits that differ in one of these options cannot be compared on it."""
    grows_with_users = False
    needs_baseline = False
    """If so, its rows are in the report's `comparison`, and it takes only `min` and `max`."""
    is_compared = True
    chart: tuple[str, str] | None = None
    """A title and how to read it, for reports to show the metric by group."""

    @property
    def description(self) -> str:
        return (inspect.getdoc(self) or "").partition("\n")[0]

    def harm(self, value: float) -> float:
        """Sorts values from best to worst."""
        return abs(value) if self.better == "zero" else -value if self.better == "higher" else value

    def widen(self, value: float, interval: Interval, count: int, tail: float) -> Interval:
        """A row's 95% interval, restated to leave out `tail` on each side."""
        return intervals.widen(value, interval, count, tail)


class ItemGroupMetric(Metric):
    """A row's `n` counts the group's items, but its interval is over users."""

    subject: Subject = "items"

    def widen(self, value: float, interval: Interval, count: int, tail: float) -> Interval:
        reach = -float(ndtri(tail)) * error_of(Estimate(value, interval))
        return max(0.0, value - reach), value + reach


class Sample(NamedTuple):
    """Sums over a group's users who have a value in every column, so that no step needs them all at once."""

    columns: tuple[Moments, ...]
    influences: Moments
    untied: int = 0
    """Users whose first column differs from its median."""


class UserMetric(Metric):
    """A value for each user. A group's is by default their mean."""

    subject: Subject = "users"
    needs: tuple[Need, ...] = ("lists",)
    section: str | None = None
    """Its name in the report's `skipped` when an input is lacking. Default: its own."""
    each_user_needs = "a list"
    """Completes "No user here has …"."""

    columns: tuple[str, ...] = ()
    """Of the per-user table; by default just its name. The first is the one that a new model moves."""
    is_ratio = False
    """If so, a group's value is `offset + scale * Σ first column / Σ second column`."""
    offset, scale = 0.0, 1.0
    is_logged = False
    """Only a log has its columns. They are totals over a user's lists, where others are means."""
    counts_ties = False
    """Whether `conclude` reads `Sample.untied`."""

    def __init__(self) -> None:
        self.columns = self.columns or (self.name,)

    def per_user(self, users: UserBlock) -> Floats | dict[str, Floats]:
        """The one column, or all by name. NaN leaves a user out."""
        raise NotImplementedError

    def conclude(self, sample: Sample) -> Estimate | str:
        """A group's estimate. A string says why there is none."""
        first, *others = sample.columns
        value = self.offset + self.scale * first.mean / others[0].mean if self.is_ratio else first.mean
        return intervals.around(value, sample.influences)

    def estimate(self, *columns: Floats) -> Estimate | str:
        """`conclude`, for users who are all at hand and have a value in every column."""
        with np.errstate(divide="ignore", invalid="ignore"):
            influences = Moments.of(self.influences(*columns))
        untied = count_untied(columns[0], float(np.median(columns[0]))) if self.counts_ties else 0
        return self.conclude(Sample(tuple(map(Moments.of, columns)), influences, untied))

    def influences(self, *columns: Floats, whole: Sequence[Moments] | None = None) -> Floats:
        """Values whose mean varies as the estimate does. They pair two audits' users.

        For a part of a group, `whole` has the moments of the columns over all of it.
        """
        if self.is_ratio:
            return self.scale * intervals.ratio_influences(columns[0], columns[1], whole)
        return columns[0]


class UserShare(UserMetric):
    """Each user's value lies between 0 and 1."""

    def conclude(self, sample: Sample) -> Estimate | str:
        return intervals.share(sample.columns[0])

    def widen(self, value: float, interval: Interval, count: int, tail: float) -> Interval:
        return intervals.widen_share(value, interval, tail)


REGISTERED: dict[str, Metric] = {}
Registered = TypeVar("Registered", bound=type[Metric])


def register(metric: Registered) -> Registered:
    if REGISTERED.setdefault(metric.name, made := metric()) is not made:
        raise ValueError(f"Two metrics are called {metric.name}")
    return metric
