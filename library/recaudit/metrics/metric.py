"""A metric is one class in `families/`, whose docstring has its meaning, its formula and an example."""

import inspect
from typing import Literal, TypeVar

from recaudit.core.arrays import Floats
from recaudit.metrics.audience import Need, UserBlock
from recaudit.report.rows import Interval, Subject
from recaudit.stats import intervals
from recaudit.stats.intervals import Estimate

Direction = Literal["lower", "higher", "zero"]
LIST_OPTIONS = ("k", "exclude_seen")
LIKE_OPTIONS = ("feedback", "liked_threshold")


class Metric:
    name: str
    label: str
    """What pages call it."""
    subject: Subject
    better: Direction
    is_share = False
    """Whether pages show it as a percentage."""
    defined_by: tuple[str, ...] = LIST_OPTIONS
    """Two audits that differ in one of these options cannot be compared on it."""
    grows_with_users = False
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

    def __init__(self) -> None:
        self.columns = self.columns or (self.name,)

    def per_user(self, users: UserBlock) -> Floats | dict[str, Floats]:
        """The one column, or all by name. NaN leaves a user out."""
        raise NotImplementedError

    def estimate(self, *columns: Floats) -> Estimate | str:
        """From the users who have a value in every column. A string says why there is none."""
        return intervals.mean(columns[0])

    def influences(self, *columns: Floats) -> Floats:
        """Values whose mean varies as the estimate does. They pair two audits' users."""
        return columns[0]


class UserShare(UserMetric):
    """Each user's value lies between 0 and 1."""

    def estimate(self, *columns: Floats) -> Estimate | str:
        return intervals.share(columns[0])

    def widen(self, value: float, interval: Interval, count: int, tail: float) -> Interval:
        return intervals.widen_share(value, interval, tail)


REGISTERED: dict[str, Metric] = {}
Registered = TypeVar("Registered", bound=type[Metric])


def register(metric: Registered) -> Registered:
    if REGISTERED.setdefault(metric.name, made := metric()) is not made:
        raise ValueError(f"Two metrics are called {metric.name}")
    return metric
