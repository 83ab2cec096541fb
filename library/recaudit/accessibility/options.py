"""Options of the accessibility audit."""

from typing import Annotated, Literal

from pydantic import Field

from recaudit.strict import StrictModel


class AccessibilityOptions(StrictModel):
    items: Annotated[int, Field(ge=2)] | Literal["all"] | Annotated[list[str], Field(min_length=2)] = Field(
        400, description="The pool: how many items, all of them, or their ids."
    )
    sample: Literal["popular", "random"] = "popular"
    rivals: Literal["pool", "catalog"] = "pool"
    normalize: bool = Field(False, description="Make item vectors unit length first.")
