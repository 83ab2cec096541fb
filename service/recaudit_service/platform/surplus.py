"""Refuses what a route would ignore: a body or a parameter that the API's description does not give it."""

import re
from typing import Any

from flask import current_app, request

from recaudit_service.platform.problems import ApiError

NO_FIELDS = re.compile(rb"\s*(\{\s*\}|null)?\s*")
"""What some clients send when they have nothing to say."""


def refuse_surplus() -> None:
    if not (request.url_rule and request.path.startswith("/v1/")):
        return
    path = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", request.url_rule.rule)
    method = "get" if request.method == "HEAD" else request.method.lower()
    if operation := current_app.api_doc["paths"][path].get(method):  # type: ignore[attr-defined]
        given = operation.get("parameters", ())
        parameters = {each["name"]: each["schema"] for each in given if each["in"] == "query"}
        takes = f"Its query may have {', '.join(parameters)}." if parameters else "It takes no parameters."
        _check_query(parameters, takes + " Fields go in the body." * ("requestBody" in operation))
        if "requestBody" not in operation and not _is_empty(request.stream.read(65)):
            raise ApiError(422, "invalid_request", f"This route takes no body. {takes}")


def _check_query(parameters: dict[str, Any], takes: str) -> None:
    for name, values in request.args.lists():
        if name not in parameters:
            raise ApiError(422, "invalid_request", f"{name[:200]}: unknown name for this route. {takes}")
        forms = parameters[name].get("anyOf", [parameters[name]])
        if len(values) > 1 and not any(form.get("type") == "array" for form in forms):
            raise ApiError(
                422, "invalid_request", f"{name} is given {len(values)} times, and takes one value."
            )


def _is_empty(start: bytes) -> bool:
    return len(start) <= 64 and bool(NO_FIELDS.fullmatch(start))
