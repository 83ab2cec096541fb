"""Options of the accessibility audit."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from recaudit.core.records import StrictModel

MOST_SET_MEMBERS = 10_000
Level = Literal["exact", "fold_in", "observed"]
ItemSet = Annotated[list[str], Field(min_length=1, max_length=1000)]
Pool = Annotated[list[str], Field(min_length=2, max_length=100_000)]
Rivals = Literal["pool", "catalog"]
Within = Annotated[int, Field(ge=1, le=1000, description="Length of the list. Default: the number of items.")]


class SetQuestion(StrictModel):
    items: ItemSet
    within: Within | None = None
    rivals: Rivals | None = Field(None, description="Default: the audit's.")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.within is not None and self.within < len(self.items):
            raise ValueError("within must be at least the number of items")
        return self


class AccessibilityOptions(StrictModel):
    items: Annotated[int, Field(ge=2)] | Literal["all"] | Pool = Field(
        400, description="The pool: how many items, all of them, or their ids."
    )
    sample: Literal["popular", "random"] = "popular"
    rivals: Rivals = "pool"
    normalize: bool = Field(False, description="Make item vectors unit length first.")
    levels: list[Level] = Field(
        ["exact", "fold_in", "observed"], max_length=10, description="Empty skips accessibility."
    )
    margins: bool = Field(True, description="False gives verdicts only, several times faster.")
    sets: list[ItemSet | SetQuestion] = Field(
        [], max_length=1000, description="Sets of item ids to get certificates for."
    )

    @property
    def questions(self) -> list[SetQuestion]:
        return [SetQuestion(items=entry) if isinstance(entry, list) else entry for entry in self.sets]

    @model_validator(mode="after")
    def _sets_can_be_proved(self) -> Self:
        if self.sets and "exact" not in self.levels:
            raise ValueError("sets need the exact level")
        if sum(question.within or len(question.items) for question in self.questions) > MOST_SET_MEMBERS:
            raise ValueError(
                f"sets may name {MOST_SET_MEMBERS:,} items in all, counting one with `within` as that many"
            )
        if any(len(set(question.items)) < len(question.items) for question in self.questions):
            raise ValueError("a set names an item twice")
        return self
