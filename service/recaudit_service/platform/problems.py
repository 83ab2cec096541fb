"""Errors as RFC 9457 problem documents."""

from http import HTTPStatus

from pydantic import BaseModel

from recaudit_service.platform.outages import is_disk_full, store_down

MEDIA_TYPE = "application/problem+json"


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
