"""Options that choose and tune the stand-in model."""

from typing import Literal

from pydantic import Field

from recaudit.strict import StrictModel


class TrainingOptions(StrictModel):
    recommender: Literal["implicit_als"] = Field(
        "implicit_als", description="Trained when only ratings come."
    )
    weighting: Literal["binary", "log", "raw"] = Field("binary", description="Weight of a liked item.")
