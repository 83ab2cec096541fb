"""The one error that a caller can fix."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `recaudit --help` imports this module, and should not wait for pydantic.
    from pydantic import ValidationError


class InputError(ValueError):
    """A file or an option cannot be used. `code` is stable; the message names the cause and the remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def describe_invalid(error: "ValidationError", root: str = "") -> str:
    """One line that names each refused field."""
    faults = []
    for fault in error.errors(include_url=False)[:10]:
        path = ".".join(str(step)[:200] for step in (root, *fault["loc"]) if step != "")
        cause = "unknown name" if fault["type"] == "extra_forbidden" else fault["msg"]
        faults.append(f"{path}: {cause}" if path else cause)
    return "; ".join(faults)
