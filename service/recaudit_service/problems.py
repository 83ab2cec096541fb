"""Errors as RFC 9457 problem documents."""

import logging
from http import HTTPStatus

from flask import Flask, Response, jsonify
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from recaudit.errors import InputError, describe_invalid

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
    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail)
        self.problem = problem(status, code, detail)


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
        return problem_response(error.problem)

    @app.errorhandler(InputError)
    def bad_input(error: InputError) -> Response:
        return problem_response(problem(422, error.code, error.message))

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
        return problem_response(
            problem(500, "internal_error", "The request failed. The service's log has the cause.")
        )
