"""What a view takes from Flask: its backend, and errors as problem documents."""

import logging
from collections.abc import Sequence
from http import HTTPStatus
from urllib.parse import quote, urlsplit, urlunsplit

from flask import Flask, Response, after_this_request, current_app, jsonify, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.routing import RequestRedirect

from recaudit.core.errors import InputError, describe_invalid
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.problems import MEDIA_TYPE, ApiError, Problem, outage_error, problem

MOST_WARNINGS, LONGEST_WARNING = 5, 250
WARNING_HEADER = "Recaudit-Warning"

log = logging.getLogger(__name__)


def current_backend() -> Backend:
    """The backend of the Flask app that is serving this request."""
    backend: Backend = current_app.extensions["recaudit"]
    return backend


def problem_response(document: Problem) -> Response:
    response = jsonify(document.model_dump())
    response.status_code, response.mimetype = document.status, MEDIA_TYPE
    if document.status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def warn(doubts: Sequence[str]) -> None:
    """Of a request that was carried out, but may not do what was meant. Proxies limit the size of headers."""

    @after_this_request
    def add_headers(response: Response) -> Response:
        for doubt in doubts[:MOST_WARNINGS]:
            encoded = quote(doubt[:LONGEST_WARNING], safe=" ,.:;'?()@+=")
            response.headers.add(WARNING_HEADER, encoded[: 2 * LONGEST_WARNING])
        return response


def invalid_request(error: ValidationError) -> Response:
    return problem_response(problem(422, "invalid_request", describe_invalid(error)))


def _redirect_within_the_site(response: Response) -> Response:
    """The router's own redirects name the host that was asked, which behind a proxy is an inner one."""
    if isinstance(request.routing_exception, RequestRedirect) and response.location:
        target = urlsplit(response.location)
        response.location = urlunsplit(("", "", "/" + target.path.lstrip("/"), target.query, ""))
    return response


def install_error_handlers(app: Flask) -> None:
    app.after_request(_redirect_within_the_site)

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
