"""Options that split users into groups."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from recaudit.core.records import StrictModel

MOST_LABELS = 10_000
Names = Annotated[
    dict[str, Annotated[str, Field(min_length=1, max_length=200)]], Field(max_length=MOST_LABELS)
]


class Binned(StrictModel):
    """Groups by a number. Each bin holds its lower edge, and the last also its upper."""

    column: str
    bins: list[float] = Field(min_length=2, max_length=MOST_LABELS + 1)
    labels: list[str] | None = Field(None, max_length=MOST_LABELS)

    @model_validator(mode="after")
    def _edges_fit_labels(self) -> Self:
        if any(low >= high for low, high in pairwise(self.bins)):
            raise ValueError("bins must increase")
        if self.labels is not None and not len(set(self.labels)) == len(self.labels) == len(self.bins) - 1:
            raise ValueError(f"{len(self.bins)} bin edges need {len(self.bins) - 1} different labels")
        return self


GroupBy = str | Binned | Annotated[list[str | Binned], Field(min_length=1, max_length=10)]


def key_of(part: str | Binned) -> str:
    return part if isinstance(part, str) else part.column


class GroupOptions(StrictModel):
    group_by: list[GroupBy] = Field([], max_length=50, description="Columns of the users table.")
    min_group_size: int = Field(20, ge=1, description="Smaller groups show their size and no values.")
    search_columns: list[str] | None = Field(
        None, max_length=1000, description="Columns of the users table to search for harm. Default: all."
    )
    group_names: dict[str, Names] = Field(
        {}, max_length=1000, description="Readable names for labels, by group key."
    )
    popularity_groups: Literal["percentile", "majority"] = "percentile"
    sample_users: int | None = Field(
        None, ge=1, description="Measure a stable sample of this many users. Small groups stay whole."
    )

    @model_validator(mode="after")
    def _sample_can_fill_a_group(self) -> Self:
        if self.sample_users is not None and self.sample_users < self.min_group_size:
            raise ValueError("sample_users must be at least min_group_size")
        return self

    @property
    def groupings(self) -> list[list[str | Binned]]:
        """`group_by`, with each entry as a list."""
        return [entry if isinstance(entry, list) else [entry] for entry in self.group_by]
