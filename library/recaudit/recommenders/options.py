"""Options that choose the stand-in model, and the ratings that it may see."""

from typing import Annotated, Literal

from pydantic import Field

from recaudit.core.named import or_its_name
from recaudit.core.options import Liking, Seeded
from recaudit.recommenders.parameters import ImplicitAls, Parameters
from recaudit.scoring.options import ScoringOptions

RecommenderChoice = Annotated[Parameters, Field(discriminator="name"), or_its_name(Parameters)]


class TrainingOptions(ScoringOptions, Liking, Seeded):
    recommender: RecommenderChoice = Field(
        ImplicitAls(name="implicit_als"), description="Trained when only ratings come."
    )
    weighting: Literal["binary", "log", "raw"] = Field("binary", description="Weight of a liked item.")
    holdout_share: float | None = Field(
        None, gt=0, lt=1, description="With no holdout, set this share of each user's ratings aside as one."
    )
    probe_stand_in: bool = Field(False, description="Probe the recommender, if it can score a new history.")
    ignore_own_model: bool = Field(
        False, description="Train the recommender even though embeddings or lists came."
    )
