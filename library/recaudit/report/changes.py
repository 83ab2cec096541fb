"""How a report differs from its baseline."""

from typing import Literal

from pydantic import Field

from recaudit.core.notes import ReportWarning
from recaudit.core.records import Record
from recaudit.report.rows import Group, Interval, MetricRow, Subject


class Change(Record):
    """One metric row against the baseline's. `before` and `after` are over what the two audits share."""

    name: str
    subject: Subject
    group: Group = {}
    status: Literal["compared", "small_group", "new_group", "missing", "incomparable"]
    paired: bool = Field(False, description="Measured on shared users or pool items, not on whole reports.")
    before: float | None = None
    before_interval: Interval | None = None
    after: float | None = None
    after_interval: Interval | None = None
    change: float | None = Field(None, description="After less before.")
    interval: Interval | None = Field(None, description="95% interval of the change.")
    worsening: float | None = Field(None, description="The change, signed so that positive is worse.")
    n: int
    reason: str | None = None


class BlindSpot(Record):
    """Something that the baseline saw and this audit does not. No rule that it touches can pass."""

    cause: Literal["metric", "grouping", "hidden", "users", "search"]
    metric: str | None = Field(None, description="Null for every metric of users.")
    group: Group = {}
    message: str


class LostPair(Record):
    item_a: str
    item_b: str
    title_a: str | None = None
    title_b: str | None = None


class PairChanges(Record):
    """Exact accessibility of the pairs whose items are in both pools."""

    shared: int
    became_inaccessible: int
    became_accessible: int
    lost: list[LostPair] = Field(description="The most popular pairs that became inaccessible.")


class NewCategory(Record):
    """A category that nobody in a group was shown in the baseline."""

    group: Group
    category: str
    users: int
    shown: int = Field(description="How many of the users are shown it now.")


class Comparison(Record):
    baseline: str | None = Field(None, description="The id of the baseline audit.")
    baseline_version: str | None = None
    shared_users: int | None = Field(None, description="Null without both per-user tables.")
    shared_pool_items: int | None = None
    changes: list[Change]
    pairs: PairChanges | None = None
    warnings: list[ReportWarning] = []
    everyone: list[Change] = Field(
        [], description="Paired changes again, between the two whole reports, where users came or went."
    )
    blind_spots: list[BlindSpot] = []
    metrics: list[MetricRow] = Field([], description="Rows that take both audits, such as `stale_share`.")
    on_new_holdout: list[Change] = Field(
        [],
        description="Accuracy against that of the baseline's lists on this audit's holdout, if that differs.",
    )
    new_categories: list[NewCategory] = []


class Moved(Record):
    """A category's or an item's share of the places on some users' lists."""

    name: str
    title: str | None = None
    before: float
    after: float


class Day(Record):
    day: str
    value: float
    users: int
    at_fault: bool = Field(description="The day's own value is beyond the rule's bound.")


class ByDay(Record):
    """A failing metric of a window."""

    metric: str
    group: Group = {}
    days: list[Day]
    message: str


class Cause(Record):
    """How one group's lists differ from what they were, or from other users' lists."""

    group: Group = {}
    subject: Subject = Field("users", description="What `group` is a group of.")
    users: int
    against: Literal["same_users", "baseline_users", "other_users"]
    list_change: float | None = Field(None, description="Mean share of a list that was replaced.")
    list_change_overall: float | None = Field(None, description="The same among the other users.")
    categories: list[Moved] = []
    items: list[Moved] = []
    by_day: list[ByDay] = []
    inputs: list[str] = Field([], description="How the inputs changed.")
    lines: list[str] = Field(description="All this in sentences, the most telling first.")
