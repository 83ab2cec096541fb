"""Options that choose remedies."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from recaudit.core.named import names_of, or_its_name
from recaudit.core.records import StrictModel
from recaudit.metrics.options import MetricOptions
from recaudit.scoring.options import ScoringOptions


class Graded(StrictModel):
    name: str
    strengths: list[Annotated[float, Field(gt=0, le=1)]] = Field(
        [0.25, 0.5, 0.75, 1.0], min_length=1, max_length=10, description="0 would leave the model as it is."
    )


class Refit(Graded):
    """Gives each user a vector for each cluster of liked items. Item vectors stay as they are."""

    name: Literal["multi_vector"]
    vectors: int = Field(2, ge=2, le=16, description="Vectors for each user.")


class Reranking(Graded):
    candidates: int = Field(100, ge=2, le=1000, description="How many of a user's best items to choose from.")


class CategoryCalibration(Reranking):
    """Re-ranks so that a list's categories follow those of the user's likes."""

    name: Literal["category_calibration"]


class PopularityCalibration(Reranking):
    """Re-ranks so that a list's items are as popular as those that the user rated."""

    name: Literal["popularity_calibration"]


Remedy = Refit | CategoryCalibration | PopularityCalibration
_One = Annotated[Remedy, Field(discriminator="name"), or_its_name(Remedy)]
_Chosen = Annotated[list[_One], Field(max_length=10)]


def _all_if_true(given: Any) -> Any:
    if isinstance(given, bool):
        return list(names_of(Remedy)) if given else []
    return given


def _each_once(remedies: list[Remedy]) -> list[Remedy]:
    if len({remedy.name for remedy in remedies}) < len(remedies):
        raise ValueError("name each remedy once")
    return remedies


Remedies = Annotated[
    _Chosen, AfterValidator(_each_once), BeforeValidator(_all_if_true, json_schema_input_type=bool | _Chosen)
]


class RemedyOptions(MetricOptions, ScoringOptions):
    remedies: Remedies = Field([], description="Remedies to try; true tries all.")


def list_depth(options: RemedyOptions) -> int:
    """How much of each list is needed: re-ranking chooses among more than k items."""
    return max([options.k, *(one.candidates for one in options.remedies if isinstance(one, Reranking))])
