"""The one error that a caller can fix."""

from typing import TYPE_CHECKING

from recaudit_client.errors import InputError

__all__ = ["InputError", "describe_invalid"]

if TYPE_CHECKING:  # `recaudit --help` imports this module, and should not wait for pydantic.
    from pydantic import ValidationError


def describe_invalid(error: "ValidationError", root: str = "") -> str:
    """One line that names each refused field."""
    faults = []
    for fault in error.errors(include_url=False)[:10]:
        path = ".".join(str(step)[:200] for step in (root, *fault["loc"]) if step != "")
        cause = "unknown name" if fault["type"] == "extra_forbidden" else fault["msg"]
        faults.append(f"{path}: {cause}" if path else cause)
    return "; ".join(faults)
