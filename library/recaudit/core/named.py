"""Options that are a name, or an object with that name and parameters."""

from typing import Any, Literal, get_args

from pydantic import BeforeValidator


def names_of(union: Any) -> dict[str, Any]:
    """Each model of a union by the one value that its `name` field allows."""
    return {get_args(model.model_fields["name"].annotation)[0]: model for model in get_args(union)}


def or_its_name(union: Any) -> BeforeValidator:
    """Lets a bare name stand for that model with its defaults."""
    names = tuple(names_of(union))

    def expand(given: Any) -> Any:
        given = {"name": given} if isinstance(given, str) else given
        if isinstance(given, dict) and given.get("name") not in names:
            raise ValueError(f"the name must be one of {', '.join(names)}")
        return given

    return BeforeValidator(expand, json_schema_input_type=Literal[names] | union)
