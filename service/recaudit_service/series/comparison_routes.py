from flask import Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from recaudit.gate.comparison import SHOWN_PAIRS
from recaudit.report.changes import Comparison
from recaudit.report.rules import RuleResult, Verdict, Waiver
from recaudit_service.audits.access import own_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.audits.views import AuditPath
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.fields import Text
from recaudit_service.platform.paging import Query
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.series.comparing import comparison_json, stored
from recaudit_service.series.derived import Subject, derive
from recaudit_service.series.judgements import judgement_of
from recaudit_service.series.policies import POLICY_BODY, requested_policy
from recaudit_service.series.versions import default_baseline, earlier_versions, pinned_baseline
from recaudit_service.tenancy.access import owned, require_scope, resource

api = resource("gates")


class BaselineQuery(Query):
    baseline: Text | None = Field(
        None,
        description="An audit's id, `pinned`, or `previous` for the version before whatever its verdict. "
        "Default: the baseline that the report was made with.",
    )


class ComparisonQuery(BaselineQuery):
    pairs: int = Field(SHOWN_PAIRS, ge=0, le=100_000, description="How many lost pairs to list.")


class Judgement(BaseModel):
    verdict: Verdict
    rules: list[RuleResult]
    baseline: str | None
    caveats: list[str] = []
    waivers: list[Waiver] = []


def _baseline(audit: Audit, choice: str | None) -> Audit:
    with current_backend().database.read() as session:
        if baseline := _chosen(session, audit, choice):
            return baseline
    lacking = {"pinned": "no pinned baseline", "previous": "no earlier version"}
    cause = lacking.get(choice or "", "no pinned baseline and no earlier version that did not fail")
    raise ApiError(404, "no_baseline", f"The model has {cause}. Name an audit with ?baseline=.")


def _chosen(session: Session, audit: Audit, choice: str | None) -> Audit | None:
    if choice is None:
        return default_baseline(session, audit)
    if choice == "pinned":
        return pinned_baseline(session, audit)
    if choice == "previous":
        previous: Audit | None = session.scalar(earlier_versions(audit).limit(1))
        return previous
    return owned(session, Audit, choice)


@api.get("/audits/<audit_id>/comparison", responses={200: Comparison})
def get_comparison(path: AuditPath, query: ComparisonQuery) -> Reply:
    """Get the change in every metric and group, and the pairs that became inaccessible"""
    backend, audit = current_backend(), own_audit(path.audit_id)
    saved = stored(backend, audit).report.comparison
    choice = query.baseline or (saved.baseline if saved else None)
    if saved and choice == saved.baseline and query.pairs == SHOWN_PAIRS:
        return saved.model_dump(mode="json")
    subject = Subject(backend, audit, _baseline(audit, choice))
    return Response(derive(comparison_json, subject, pairs=query.pairs), mimetype="application/json")


@api.post("/audits/<audit_id>/verdict", responses={200: Judgement}, openapi_extensions=POLICY_BODY)
def judge_audit(path: AuditPath, query: BaselineQuery) -> Reply:
    """Judge a stored report by another policy; the audit's own verdict stays"""
    require_scope("read")
    backend, audit = current_backend(), own_audit(path.audit_id)
    audit.require_succeeded()
    policy = requested_policy()
    subject = Subject(backend, audit, _baseline(audit, query.baseline) if query.baseline else None)
    return Response(judgement_of(subject, policy), mimetype="application/json")
