"""Errors as RFC 9457 problem documents."""

import logging
from http import HTTPStatus

from flask import Flask, Response, jsonify, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from recaudit.core.errors import InputError, describe_invalid
from recaudit_service.platform.outages import is_disk_full, store_down

MEDIA_TYPE = "application/problem+json"

log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    code: str


def problem(status: int, code: str, detail: str) -> Problem:
    title = HTTPStatus(status).phrase
    return Problem(type=f"urn:recaudit:problem:{code}", title=title, status=status, detail=detail, code=code)


class ApiError(Exception):
    def __init__(self, status: int, code: str, detail: str, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.problem, self.retry_after = problem(status, code, detail), retry_after


def outage_error(error: Exception) -> ApiError | None:
    """The answer to give if a store is down or full."""
    if is_disk_full(error):
        return ApiError(507, "disk_full", "The service's disk is full. Try again once it has room.")
    if store := store_down(error):
        return ApiError(503, f"{store}_unavailable", f"The {store} is unavailable. Try again shortly.", 5)
    return None


def problem_response(document: Problem) -> Response:
    response = jsonify(document.model_dump())
    response.status_code, response.mimetype = document.status, MEDIA_TYPE
    if document.status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def invalid_request(error: ValidationError) -> Response:
    return problem_response(problem(422, "invalid_request", describe_invalid(error)))


def install_error_handlers(app: Flask) -> None:
    @app.errorhandler(ApiError)
    def refused(error: ApiError) -> Response:
        response = problem_response(error.problem)
        if error.retry_after is not None:
            response.headers["Retry-After"] = str(error.retry_after)
        return response

    @app.errorhandler(InputError)
    def bad_input(error: InputError) -> Response:
        return problem_response(problem(422, error.code, error.message))

    @app.errorhandler(RequestEntityTooLarge)
    def too_large(error: RequestEntityTooLarge) -> Response:
        detail = (
            f"An upload may have {app.config['MAX_CONTENT_LENGTH']:,} bytes (RECAUDIT_MAX_UPLOAD_BYTES). "
            f"A form may have {request.max_form_parts:,} parts, "
            f"and {request.max_form_memory_size:,} bytes in a text field."
        )
        return problem_response(problem(413, "limit_exceeded", detail))

    @app.errorhandler(HTTPException)
    def from_flask(error: HTTPException) -> Response:
        code = error.name.lower().replace(" ", "_")
        response = problem_response(problem(error.code or 500, code, error.description or error.name))
        response.headers.extend(
            (name, value) for name, value in error.get_headers() if name != "Content-Type"
        )
        return response

    @app.errorhandler(Exception)
    def unexpected(error: Exception) -> Response:
        log.exception("Request failed")
        detail = "The request failed. The service's log has the cause."
        return refused(outage_error(error) or ApiError(500, "internal_error", detail))
