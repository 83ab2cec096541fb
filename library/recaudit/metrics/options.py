"""Options that define metrics."""

from typing import Literal

from pydantic import Field

from recaudit.core.options import Liking, ListLength, Seeded
from recaudit.stats.options import GroupOptions

GiniVariant = Literal["standard", "population", "listed", "listed_population"]


class MetricOptions(GroupOptions, ListLength, Liking, Seeded):
    gini_variant: GiniVariant = "standard"
    watch_categories: list[str] = Field([], max_length=50, description="Categories to give `shown_rate` for.")
