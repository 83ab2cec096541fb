"""Validates what callers send."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from recaudit.core.errors import describe_invalid
from recaudit_service.platform.problems import ApiError

MOST_CONTAINERS = 1_000_000
"""Lists and objects in one JSON text. Each takes about a hundred times its least size in memory."""
Validated = TypeVar("Validated", bound=BaseModel)
Text = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]
"""One short line, safe to store in any database."""


def validated(model: type[Validated], data: Any) -> Validated:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ApiError(422, "invalid_request", describe_invalid(error)) from None
