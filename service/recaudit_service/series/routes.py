from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from recaudit.gate.policy import MetricName, Policy, parse_policy
from recaudit.inputs.window import Time
from recaudit.report.rules import Verdict
from recaudit_service.audits.policy_advice import doubts_about
from recaudit_service.audits.reports.store import load_report
from recaudit_service.audits.tables import Audit
from recaudit_service.audits.views import AuditPath, AuditView
from recaudit_service.platform.bodies import Reply, documented_body, json_body, raw_body
from recaudit_service.platform.fields import Text
from recaudit_service.platform.paging import Page, PageQuery, View
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend, warn
from recaudit_service.series import decisions
from recaudit_service.series.history import HistoryPoint, history_response
from recaudit_service.series.policies import POLICY_BODY
from recaudit_service.series.policy_versions import PolicyVersionView, find_policy_versions
from recaudit_service.series.requests import AcceptRequest, BaselineRequest
from recaudit_service.series.versions import (
    AUDIT_ORDER,
    comes_before,
    get_model,
    latest_audit,
    series,
)
from recaudit_service.tenancy.access import approvers_too, current_key, owned, resource
from recaudit_service.tenancy.events import Why
from recaudit_service.uploads.snapshots.models import Model
from recaudit_service.uploads.snapshots.requests import ModelName

api = resource("models")


class VersionView(View):
    audit: str = Field(validation_alias="id")
    version: str | None
    data_as_of: datetime
    verdict: Verdict | None
    finished_at: datetime


class ModelPath(BaseModel):
    name: ModelName


class HistoryQuery(PageQuery):
    limit: int = Field(100, ge=1, le=1000, description="Counts audits, each of which may give several rows.")
    metric: list[MetricName] = Field([], max_length=100, description="Default: every metric.")
    group: list[Annotated[str, Field(pattern="^[^=]+=")]] = Field(
        [],
        max_length=10,
        description="key=label, repeated for an intersection; an empty label is the null group.",
    )
    each: list[Text] = Field(
        [], max_length=10, description="Every group of this key or these keys; * for all groups."
    )
    since: Time | None = Field(None, description="The earliest data_as_of.")
    until: Time | None = Field(None, description="The latest data_as_of.")


def _model(session: Session, path: ModelPath) -> Model:
    return get_model(session, current_key().project_id, path.name)


@api.get("/models/<name>/history", responses={200: Page[HistoryPoint]})
def get_history(path: ModelPath, query: HistoryQuery) -> Reply:
    """Get metrics over time, newest version first"""
    if query.group and query.each:
        raise ApiError(422, "invalid_request", "Send group or each, not both.")
    group = {key: label or None for key, _, label in (part.partition("=") for part in query.group)}
    with current_backend().database.read() as session:
        model = _model(session, path)
        audits = series(model.project_id, model.name)
        if query.since:
            audits = audits.where(Audit.data_as_of >= query.since)
        if query.until:
            audits = audits.where(Audit.data_as_of <= query.until)
        if query.cursor:
            audits = audits.where(comes_before(owned(session, Audit, query.cursor), AUDIT_ORDER))
        found = session.scalars(audits.limit(query.limit + 1)).all()
        shown, each = found[: query.limit], query.each[0] if len(query.each) == 1 else query.each
    next_cursor = shown[-1].id if len(found) > len(shown) else None
    return history_response(current_backend().database, shown, query.metric, group, each, next_cursor)


@api.get("/models/<name>/policy", responses={200: Policy})
def get_policy(path: ModelPath) -> Reply:
    """Get a model's policy"""
    with current_backend().database.read() as session:
        if policy := _model(session, path).policy:
            return policy
    raise ApiError(404, "not_found", f"The model {path.name!r} has no policy.")


@api.get("/models/<name>/policy/versions", responses={200: Page[PolicyVersionView]})
def list_policy_versions(path: ModelPath, query: PageQuery) -> Reply:
    """List every policy that a model has had, newest first"""
    with current_backend().database.read() as session:
        return find_policy_versions(session, current_key().project_id, path.name, query)


@api.put("/models/<name>/policy", responses={200: Policy}, openapi_extensions=POLICY_BODY)
@approvers_too
def set_policy(path: ModelPath, query: Why) -> Reply:
    """Store the policy for a model's audits that bring none"""
    text = raw_body()
    with current_backend().database.write() as session:
        policy = decisions.set_policy(session, current_key(), path.name, text, query.reason)
    with current_backend().database.read() as session:
        latest = latest_audit(session, current_key().project_id, path.name)
        warn(doubts_about(parse_policy(policy), load_report(session, latest) if latest else None))
    return policy


@api.delete("/models/<name>/policy", responses={204: None})
@approvers_too
def delete_policy(path: ModelPath, query: Why) -> Reply:
    """Remove a model's policy, and resolve the alerts that no monitor keeps up"""
    with current_backend().database.write() as session:
        decisions.remove_policy(session, current_key(), path.name, query.reason)
    return "", 204


@api.get("/models/<name>/baseline", responses={200: VersionView})
def get_baseline(path: ModelPath) -> Reply:
    """Get the pinned baseline"""
    with current_backend().database.read() as session:
        if audit_id := _model(session, path).baseline_id:
            return VersionView.of(owned(session, Audit, audit_id))
    raise ApiError(404, "not_found", f"The model {path.name!r} has no pinned baseline.")


@api.put(
    "/models/<name>/baseline",
    responses={200: VersionView},
    openapi_extensions=documented_body(BaselineRequest),
)
@approvers_too
def pin_baseline(path: ModelPath, query: Why) -> Reply:
    """Pin the audit that later ones are compared with; it may be another model's"""
    body = json_body(BaselineRequest)
    with current_backend().database.write() as session:
        audit = decisions.pin(session, current_key(), path.name, body.audit, body.reason or query.reason)
    return VersionView.of(audit)


@api.delete("/models/<name>/baseline", responses={204: None})
@approvers_too
def unpin_baseline(path: ModelPath, query: Why) -> Reply:
    """Go back to the automatic baseline"""
    with current_backend().database.write() as session:
        decisions.unpin(session, current_key(), path.name, query.reason)
    return "", 204


@api.post(
    "/audits/<audit_id>/accept", responses={200: AuditView}, openapi_extensions=documented_body(AcceptRequest)
)
@approvers_too
def accept_audit(path: AuditPath) -> Reply:
    """Take a version's change as meant, so that later versions are compared with it"""
    with current_backend().database.read() as session:
        owned(session, Audit, path.audit_id)
    body = json_body(AcceptRequest)
    with current_backend().database.write() as session:
        audit = decisions.accept(session, current_key(), path.audit_id, body.reason)
    return AuditView.of(audit)
