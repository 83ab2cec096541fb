"""The errors that callers see, and the wording that their messages share."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ENOMEM, errno.EMFILE, errno.ENOENT}


class InputError(ValueError):
    """A file or an option cannot be used. `code` is stable; the message names the cause and the remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class ServiceError(Exception):
    """The service could not be reached, refused a request, or failed an audit.

    `code` is the problem's stable code, and `status` the HTTP status if there was an answer.
    """

    was_sent = True

    def __init__(
        self, message: str, code: str = "error", status: int | None = None, retry_after: float = 0
    ) -> None:
        super().__init__(message)
        self.code, self.status, self.retry_after = code, status, retry_after


@contextmanager
def parsing(name: str, form: str) -> Iterator[None]:
    """Names the file for a parser's errors, which on damaged bytes are of every type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if getattr(error, "errno", None) in MACHINE_FAULTS:
            raise
        cause = "".join(filter(str.isprintable, str(error)[:300])) or type(error).__name__
        raise InputError(
            "unreadable_file", f"{name} cannot be read as {form}; it may be cut short or damaged: {cause}"
        ) from None


def quoted(values: Iterable[Any], most: int = 5) -> str:
    """A few values for a message."""
    shown = [repr(str(value)[:80]) for value in islice(values, most + 1)]
    return ", ".join(shown[:most] + ["…"] * (len(shown) > most))
