"""Options that choose the stand-in model, the ratings that it may see, and the remedies to try."""

from typing import Annotated, Literal

from pydantic import Field

from recaudit.core.named import or_its_name
from recaudit.core.records import StrictModel
from recaudit.recommenders.parameters import ImplicitAls, Parameters
from recaudit.remedies.options import Remedies

RecommenderChoice = Annotated[Parameters, Field(discriminator="name"), or_its_name(Parameters)]


class TrainingOptions(StrictModel):
    recommender: RecommenderChoice = Field(
        ImplicitAls(name="implicit_als"), description="Trained when only ratings come."
    )
    weighting: Literal["binary", "log", "raw"] = Field("binary", description="Weight of a liked item.")
    holdout_share: float | None = Field(
        None, gt=0, lt=1, description="With no holdout, set this share of each user's ratings aside as one."
    )
    ignore_own_model: bool = Field(
        False, description="Train the recommender even though embeddings or lists came."
    )
    remedies: Remedies = Field([], description="Remedies to try; true tries all.")
