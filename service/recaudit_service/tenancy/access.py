"""Decides who is calling and what they may touch."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import current_app, g, request
from flask_openapi3.blueprint import APIBlueprint
from flask_openapi3.models.tag import Tag
from sqlalchemy.orm import Session

from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.approvals import APPROVE
from recaudit_service.tenancy.keys import find_key
from recaudit_service.tenancy.tables import ApiKey, InProject

Row = TypeVar("Row", bound=InProject)
View = TypeVar("View", bound=Callable[..., Any])
GUARDED = ("/v1/", "/metrics")


def resource(name: str, tagged: bool = True) -> APIBlueprint:
    """A blueprint under /v1, where every route needs a key."""
    return APIBlueprint(
        name, __name__, url_prefix="/v1", abp_tags=[Tag(name=name)] * tagged, abp_security=[{"key": []}]
    )


def approvers_too(view: View) -> View:
    """Marks a route that `approve` opens without `write`, so that a reviewer's key need not upload."""
    view.approvers_too = True  # type: ignore[attr-defined]
    return view


def authenticate_request() -> None:
    if not request.path.startswith(GUARDED):
        return
    credentials = request.authorization
    with current_backend().database.read() as session:
        key = (
            find_key(session, credentials.token or "")
            if credentials and credentials.type == "bearer"
            else None
        )
    if key is None:
        raise ApiError(401, "unauthorized", "Send a valid API key as 'Authorization: Bearer KEY'.")
    admit(key)
    require_scope_of_request()


def require_scope_of_request() -> None:
    """Reading needs the `read` scope, and every other method `write`."""
    view = current_app.view_functions.get(request.endpoint or "")
    if request.method in ("GET", "HEAD", "OPTIONS"):
        require_scope("read")
    elif not (APPROVE in current_key().scopes and hasattr(view, "approvers_too")):
        require_scope("write")


def admit(key: ApiKey) -> None:
    """Makes this the request's key, unless its project has passed its rate limit."""
    g.key = key
    current_app.extensions["rate_limiter"].admit(key.project)


def current_key() -> ApiKey:
    key: ApiKey = g.key
    return key


def require_scope(scope: str) -> None:
    if scope not in current_key().scopes:
        raise ApiError(403, "missing_scope", f"This key lacks the '{scope}' scope.")


def owned(session: Session, kind: type[Row], row_id: str, **get: Any) -> Row:
    """A row of the caller's project."""
    return kind.of_project(session, current_key().project_id, row_id, **get)
