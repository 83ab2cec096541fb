"""Metrics and details that are not a value for each user, but sums over lists."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import pandas as pd

from recaudit.core.notes import Notes
from recaudit.metrics.audience import Audience, UserBlock
from recaudit.metrics.options import MetricOptions
from recaudit.report.lists import PopularitySection, StereotypingSection
from recaudit.report.rows import MetricRow


@dataclass
class Measures:
    items: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Columns for the items table."""
    metrics: list[MetricRow] = field(default_factory=list)
    stereotyping: StereotypingSection = field(default_factory=StereotypingSection)
    popularity: PopularitySection = field(default_factory=PopularitySection)


Counted = TypeVar("Counted")


class Tally(Generic[Counted]):
    """Counted for everyone, and for each segment, arm and remedy."""

    name: str

    def count(self, users: UserBlock) -> Counted:
        """Of a partition's lists: numbers, arrays or anything else that `core.sums.add` can merge."""
        raise NotImplementedError

    def conclude(
        self, sums: Counted, audience: Audience, options: MetricOptions, notes: Notes, measures: Measures
    ) -> None:
        """Adds rows and details to `measures`. Only the item side of `audience` may be read."""
        raise NotImplementedError


TALLIES: dict[str, Tally[Any]] = {}
Registered = TypeVar("Registered", bound=type[Tally[Any]])


def register_tally(tally: Registered) -> Registered:
    TALLIES[tally.name] = tally()
    return tally
