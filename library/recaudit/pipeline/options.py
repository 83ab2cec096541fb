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
from recaudit.stats.options import Binned, key_of


class Options(InputOptions, TrainingOptions, RemedyOptions):
    store_user_rows: bool = Field(True, description="Keep the table with a row for each user.")
    accessibility: AccessibilityOptions = AccessibilityOptions()
    policy: GivenPolicy | None = Field(
        None, description="An object, YAML text or `starter`. The service's default: the model's policy."
    )

    @property
    def scope_keys(self) -> tuple[str, ...]:
        """The columns of the segments and of the arms."""
        return tuple(key for key in (self.split_by, self.experiment and self.experiment.column) if key)

    @property
    def group_parts(self) -> dict[str, str | Binned]:
        """By key, each column that is split or grouped by."""
        parts: dict[str, str | Binned] = {key: key for key in self.scope_keys}
        for part in (part for grouping in self.groupings for part in grouping):
            if parts.setdefault(key_of(part), part) != part:
                raise InputError(
                    "invalid_group_by", f"The options split {key_of(part)!r} in two different ways."
                )
        return parts


def parse_options(given: Options | Mapping[str, Any] | None) -> Options:
    """Validates options, and refuses those that pass a limit whatever the data."""
    try:
        options = Options.model_validate({} if given is None else given)
    except ValidationError as error:
        raise InputError("invalid_options", describe_invalid(error, "options")) from None
    check_limit("max_k", options.k, "options.k")
    return options
