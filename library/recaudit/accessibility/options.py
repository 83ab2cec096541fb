"""Options of the accessibility audit."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from recaudit.core.records import StrictModel

MOST_SET_MEMBERS = 10_000
Level = Literal["exact", "fold_in", "observed"]
ItemSet = Annotated[list[str], Field(min_length=1, max_length=1000)]


class AccessibilityOptions(StrictModel):
    items: Annotated[int, Field(ge=2)] | Literal["all"] | Annotated[list[str], Field(min_length=2)] = Field(
        400, description="The pool: how many items, all of them, or their ids."
    )
    sample: Literal["popular", "random"] = "popular"
    rivals: Literal["pool", "catalog"] = "pool"
    normalize: bool = Field(False, description="Make item vectors unit length first.")
    levels: list[Level] = Field(["exact", "fold_in", "observed"], description="Empty skips accessibility.")
    margins: bool = Field(True, description="False gives verdicts only, several times faster.")
    sets: list[ItemSet] = Field([], max_length=1000, description="Sets of item ids to get certificates for.")

    @model_validator(mode="after")
    def _sets_can_be_proved(self) -> Self:
        if self.sets and "exact" not in self.levels:
            raise ValueError("sets need the exact level")
        if sum(map(len, self.sets)) > MOST_SET_MEMBERS:
            raise ValueError(f"sets may name {MOST_SET_MEMBERS:,} items in all")
        if any(len(set(items)) < len(items) for items in self.sets):
            raise ValueError("a set names an item twice")
        return self
