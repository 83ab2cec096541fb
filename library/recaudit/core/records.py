"""The bases of what callers send and of what they get back."""

from pydantic import BaseModel, ConfigDict, with_config
from typing_extensions import TypedDict


class StrictModel(BaseModel):
    """Refuses unknown names, so that a mistyped option never passes for its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


@with_config(ConfigDict(extra="allow"))
class Section(TypedDict):
    """A typed part of the report that is a plain dict at run time. It keeps keys from a newer release."""
