"""Validates what callers send."""

from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from recaudit.core.errors import describe_invalid
from recaudit_service.platform.problems import ApiError

Validated = TypeVar("Validated", bound=BaseModel)
Text = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]
"""One short line, safe to store in any database."""


def _in_utc(time: datetime) -> datetime:
    if not 1900 < time.year < 9000:
        raise ValueError("the year is out of range")
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


Time = Annotated[datetime, AfterValidator(_in_utc)]


def validated(model: type[Validated], data: Any) -> Validated:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ApiError(422, "invalid_request", describe_invalid(error)) from None
