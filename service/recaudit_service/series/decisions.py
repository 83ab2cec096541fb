"""Changes what a model is judged by. Routes and pages share these, with their approvals and events."""

import json
from typing import Any

from sqlalchemy.orm import Session

from recaudit.gate.policy import parse_policy
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import now
from recaudit_service.platform.problems import ApiError
from recaudit_service.series.decision_tables import PolicyVersion
from recaudit_service.series.policy_versions import latest_policy_version
from recaudit_service.series.versions import Decision, decided, get_model, lock_model
from recaudit_service.tenancy.approvals import require_approval
from recaudit_service.tenancy.events import EventType, record
from recaudit_service.tenancy.tables import ApiKey
from recaudit_service.uploads.snapshots.models import Model


def set_policy(
    session: Session, key: ApiKey, name: str, text: str | bytes, reason: str | None = None
) -> dict[str, Any]:
    """Sending the same text again makes no version, so a deployment may send it every time."""
    require_approval(key, "Changing a policy")
    policy = parse_policy(text).model_dump(mode="json", exclude_unset=True)
    _store(session, key, lock_model(session, key.project_id, name), policy, _readable(text), reason)
    return policy


def remove_policy(session: Session, key: ApiKey, name: str, reason: str | None = None) -> None:
    get_model(session, key.project_id, name)
    require_approval(key, "Removing a policy")
    model = lock_model(session, key.project_id, name)
    if model.policy:
        _store(session, key, model, None, None, reason)


def _readable(text: str | bytes) -> str:
    """A policy's parser also takes UTF-16."""
    if isinstance(text, bytes):
        text = text.decode(json.detect_encoding(text), errors="replace")
    return text.replace("\0", "")


def _store(
    session: Session,
    key: ApiKey,
    model: Model,
    policy: dict[str, Any] | None,
    text: str | None,
    reason: str | None,
) -> None:
    latest = latest_policy_version(session, model.project_id, model.name)
    if latest and (latest.policy, latest.text) == (policy, text):
        return
    model.policy, number = policy, latest.number + 1 if latest else 1
    contents = {"policy": policy, "text": text, "key_id": key.id, "person": key.person, "reason": reason}
    session.add(PolicyVersion(project_id=model.project_id, model=model.name, number=number, **contents))
    change: EventType = "policy.set" if policy else "policy.removed"
    record(session, key, change, model=model.name, reason=reason, version=number)
    decided(session, model, Decision(f"The policy was {'changed' if policy else 'removed'}", key, reason))


def pin(session: Session, key: ApiKey, name: str, audit_id: str, reason: str | None = None) -> Audit:
    audit = Audit.of_project(session, key.project_id, audit_id, with_for_update=True)
    require_approval(key, "Pinning a baseline")
    audit.require_succeeded()
    model = lock_model(session, key.project_id, name)
    if model.baseline_id != audit.id:
        details = {"version": audit.version, "replaced": model.baseline_id}
        record(session, key, "baseline.pinned", audit.id, model=name, reason=reason, **details)
        model.baseline_id = audit.id
    return audit


def unpin(session: Session, key: ApiKey, name: str, reason: str | None = None) -> None:
    get_model(session, key.project_id, name)
    require_approval(key, "Unpinning a baseline")
    model = lock_model(session, key.project_id, name)
    if model.baseline_id:
        record(session, key, "baseline.unpinned", model.baseline_id, model=name, reason=reason)
        model.baseline_id = None


def accept(session: Session, key: ApiKey, audit_id: str, reason: str) -> Audit:
    """Lets an audit be a baseline, whatever its verdict. A repeat changes nothing."""
    audit = Audit.of_project(session, key.project_id, audit_id, with_for_update=True)
    require_approval(key, "Accepting a version")
    audit.require_succeeded()
    if audit.benchmark_id:
        raise ApiError(
            409, "not_a_version", "The audit is an entry of a benchmark, not a version of a model."
        )
    if audit.accepted_at is None:
        audit.accepted_at, audit.accepted_reason, audit.accepted_by = now(), reason, key.person
        details = {"version": audit.version, "verdict": audit.verdict}
        record(session, key, "audit.accepted", audit.id, model=audit.model, reason=reason, **details)
        model = lock_model(session, audit.project_id, audit.model)
        decided(session, model, Decision("The version was accepted", key, reason))
    return audit
