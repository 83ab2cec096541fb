"""Options that several stages share, and the way from all options to one stage's."""

from typing import TypeVar, cast

from pydantic import Field

from recaudit.core.records import StrictModel

Stage = TypeVar("Stage", bound=StrictModel)


class Seeded(StrictModel):
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds every random choice.")


class ListLength(StrictModel):
    k: int = Field(10, ge=1, description="Length of each user's list.")


class Liking(StrictModel):
    liked_threshold: float | None = Field(None, description="Default: each user's own mean rating.")


def options_of(stage: type[Stage], options: StrictModel) -> Stage:
    """The part of `options` that a stage declares, so that it cannot come to depend on any other."""
    return cast(Stage, stage.model_construct(**{name: getattr(options, name) for name in stage.model_fields}))
