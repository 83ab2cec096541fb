"""Inputs as Python callers name them."""

from collections.abc import Mapping
from typing import Any

from recaudit.core.errors import InputError
from recaudit.inputs.role_table import ROLES, check_roles


def by_role(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs that came, with an `implicit_model` turned into both embeddings."""
    given = {name: value for name, value in arguments.items() if value is not None}
    if "implicit_model" in given:
        model = given.pop("implicit_model")
        given = _with_factors(given, model)
    if unknown := sorted(set(given) - set(ROLES)):
        raise InputError(
            "unknown_role", f"{unknown[0]!r} is not an input role. The roles: {', '.join(ROLES)}."
        )
    check_roles(set(given))
    return given


def _with_factors(inputs: Mapping[str, Any], model: Any) -> dict[str, Any]:
    model = model.to_cpu() if hasattr(model, "to_cpu") else model
    factors = {f"{side}_embeddings": getattr(model, f"{side}_factors", None) for side in ("user", "item")}
    if any(values is None for values in factors.values()):
        message = "implicit_model has no factors. Fit it first, or send its lists as recommendations."
        raise InputError("missing_input", message)
    if twice := [role for role in factors if role in inputs]:
        raise InputError("conflicting_inputs", f"Send implicit_model or {twice[0]}, not both.")
    return {**inputs, **factors}
