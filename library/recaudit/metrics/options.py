"""Options that define metrics."""

from typing import Literal

from recaudit.core.options import Liking, ListLength, Seeded
from recaudit.stats.options import GroupOptions

GiniVariant = Literal["standard", "population", "listed", "listed_population"]


class MetricOptions(GroupOptions, ListLength, Liking, Seeded):
    gini_variant: GiniVariant = "standard"
