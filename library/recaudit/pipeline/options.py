"""Everything that a caller may choose about an audit."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, ValidationError

from recaudit.accessibility.options import AccessibilityOptions
from recaudit.core.errors import InputError, describe_invalid
from recaudit.core.limits import check_limit
from recaudit.gate.policy import GivenPolicy
from recaudit.inputs.options import InputOptions
from recaudit.recommenders.options import TrainingOptions
from recaudit.remedies.options import RemedyOptions


class Options(InputOptions, TrainingOptions, RemedyOptions):
    store_user_rows: bool = Field(True, description="Keep the table with a row for each user.")
    accessibility: AccessibilityOptions = AccessibilityOptions()
    policy: GivenPolicy | None = Field(
        None, description="An object, YAML text or `starter`. The service's default: the model's policy."
    )


def parse_options(given: Options | Mapping[str, Any] | None) -> Options:
    """Validates options, and refuses those that pass a limit whatever the data."""
    try:
        options = Options.model_validate({} if given is None else given)
    except ValidationError as error:
        raise InputError("invalid_options", describe_invalid(error, "options")) from None
    check_limit("max_k", options.k, "options.k")
    return options
