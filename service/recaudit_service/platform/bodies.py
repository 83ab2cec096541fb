"""Parses JSON in requests. The framework's own parsing reports broken JSON as a missing field."""

import shutil
from tempfile import SpooledTemporaryFile
from typing import Any

from flask import Response, request
from pydantic import BaseModel
from pydantic_core import from_json
from werkzeug.exceptions import RequestEntityTooLarge

from recaudit.core.limits import check_json_depth
from recaudit_service.platform.fields import MOST_CONTAINERS, Validated, validated
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend

Content = Response | dict[str, Any] | str
Reply = Content | tuple[Content, int] | tuple[Content, int, dict[str, str]]
"""What a view returns. Flask's own alias holds forward references that the OpenAPI generator fails on."""

SMALL_BODY_BYTES = 2**18

documented_models: dict[str, type[BaseModel]] = {}


def parse_json(text: str | bytes, what: str) -> Any:
    containers = check_json_depth(
        text.encode() if isinstance(text, str) else text, what[0].lower() + what[1:]
    )
    if containers > MOST_CONTAINERS:
        detail = f"{what} has {containers:,} lists and objects, over the limit of {MOST_CONTAINERS:,}."
        raise ApiError(413, "limit_exceeded", f"{detail} Upload data as files.")
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise ApiError(400, "malformed_json", f"{what} is not valid JSON: {error}.") from None


def raw_body() -> bytes:
    limit = current_backend().settings.max_json_bytes
    # Werkzeug refuses the read that would find the end of a body of exactly its limit.
    request.max_content_length = limit + 1
    folder = current_backend().storage.scratch_root
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Many bodies may be arriving at once, and only whole ones are taken into memory.
        with SpooledTemporaryFile(SMALL_BODY_BYTES, dir=str(folder)) as body:
            shutil.copyfileobj(request.stream, body)
            if body.tell() > limit:
                raise RequestEntityTooLarge
            body.seek(0)
            return body.read()
    except RequestEntityTooLarge:
        detail = (
            f"The body is over the limit of {limit:,} bytes (RECAUDIT_MAX_JSON_BYTES). Upload data as files."
        )
        raise ApiError(413, "limit_exceeded", detail) from None


def json_body(model: type[Validated]) -> Validated:
    if not request.is_json:
        raise ApiError(415, "unsupported_media_type", "Send the body as application/json.")
    return validated(model, parse_json(raw_body(), "The body"))


def documented_body(model: type[BaseModel], **other_content: Any) -> dict[str, Any]:
    """A route's `openapi_extensions` for a body that it reads with `json_body`."""
    documented_models[model.__name__] = model
    content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}
    return {"requestBody": {"required": True, "content": content | other_content}}
