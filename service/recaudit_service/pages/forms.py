"""Reads what a browser sends, and says in plain words what is wrong with it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import request
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from werkzeug.datastructures import MultiDict

from recaudit.core.errors import InputError
from recaudit_service.platform.database import new_id
from recaudit_service.platform.fields import Validated, validated
from recaudit_service.platform.problems import ApiError

WHOLE_FORM = ""
Faults = dict[str, list[str]]
"""Sentences, by the name of the field that they stand beside."""

_ADVICE = {
    "model": "A name has up to 200 characters. It cannot hold a slash or start with a dot.",
    "cron": "Write five parts: minute, hour, day, month and weekday. 0 6 * * * is every day at 06:00.",
    "timezone": "Choose a time zone from the list, such as Europe/Stockholm.",
    "window": "Write a number and a unit, such as 7d or 12h.",
    "url": "Write a whole address with no spaces, such as https://example.com/hook.",
    "events": "Choose at least one event.",
    "reason": "Give a reason, in up to 2,000 characters.",
}
_FIELD_OF_CODE = {"invalid_url": "url", "private_address": "url", "uri_not_allowed": "inputs"}
_IN_PLAIN_WORDS = {
    "private_address": "This address is on a private network. Whoever runs the service can allow that.",
    "invalid_url": "Write an http or https address, with no user name or password.",
    "uri_not_allowed": "This project may not read from there. Whoever runs the service can allow the folder.",
}


class FormError(Exception):
    def __init__(self, faults: Faults) -> None:
        super().__init__(faults)
        self.faults = faults


def wants_a_page() -> bool:
    """A browser that navigates puts HTML before JSON. Scripts and other programs take anything."""
    return request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html"


def filled_in(model: type[Validated], fields: "MultiDict[str, str]") -> Validated:
    """Validates the fields that `model` knows. A browser sends blank ones too, which mean nothing."""
    return validated(model, {name: fields[name] for name in model.model_fields if fields.get(name)})


def typed(*names: str) -> dict[str, Any]:
    """Those of these fields that are not blank."""
    return {name: value for name in names if (value := request.form.get(name, "").strip())}


def row_id(prefix: str) -> str:
    """The id that the form was given for the row that it adds, so that sending it twice adds one."""
    given = request.form.get("row_id", "")
    return given if re.fullmatch(rf"{prefix}_[0-9a-f]{{26}}", given) else new_id(prefix)


@contextmanager
def collecting(faults: Faults) -> Iterator[None]:
    """Ends the block at a refusal, which it adds to `faults`."""
    try:
        yield
    except FormError as error:
        faults |= error.faults
    except ValidationError as error:
        for fault in error.errors():
            field, sentence = _beside_its_field(fault)
            faults.setdefault(field, [sentence])
    except (ApiError, InputError) as error:
        if isinstance(error, ApiError) and error.problem.status in (403, 404):
            raise
        code = error.code if isinstance(error, InputError) else error.problem.code
        faults[_FIELD_OF_CODE.get(code, WHOLE_FORM)] = [_IN_PLAIN_WORDS.get(code, str(error))]


def _beside_its_field(fault: ErrorDetails) -> tuple[str, str]:
    field, *inner = map(str, fault["loc"] or [WHOLE_FORM])
    if field == "expected_period_seconds":
        return "stale_after", "It can be at most ten years."
    if field != "options":
        return field, _ADVICE.get(field) or in_words(fault)
    if inner[:1] in (["k"], ["min_group_size"], ["window"], ["timezone"]):
        return inner[0], _ADVICE.get(inner[0]) or in_words(fault)
    return field, f"{'.'.join(inner)}: {in_words(fault)}" if inner else in_words(fault)


def in_words(fault: ErrorDetails) -> str:
    if fault["type"] == "string_pattern_mismatch":
        return "This holds a character that is not allowed."
    if fault["type"] == "extra_forbidden":
        return "This name is not known."
    if fault["type"] == "missing":
        return "This is needed."
    words = re.sub(r"^(Input|String) should", "This should", fault["msg"].removeprefix("Value error, "))
    return f"{words[:1].upper()}{words[1:]}".rstrip(".") + "."
