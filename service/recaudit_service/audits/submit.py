"""Accepts an audit: files first, then the row, then a nudge that may fail."""

from typing import Self

from pydantic import Field, model_validator
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from recaudit.gate.policy import parse_policy
from recaudit.pipeline.options import Options, parse_options
from recaudit_service.audits.idempotency import request_digest
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.fields import Text
from recaudit_service.platform.jobs import publish
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.settings import Settings
from recaudit_service.tenancy.approvals import CLOCK_SLACK, is_restricted, require_approval
from recaudit_service.tenancy.limits import limit_of, lock_project
from recaudit_service.tenancy.quota import check_storage
from recaudit_service.tenancy.tables import ApiKey, Project
from recaudit_service.uploads.snapshots.create import accept_inputs, add_snapshot, keep_files
from recaudit_service.uploads.snapshots.models import Model
from recaudit_service.uploads.snapshots.requests import SnapshotRequest
from recaudit_service.uploads.snapshots.tables import Snapshot, SnapshotInput


class AuditRequest(SnapshotRequest):
    snapshot: Text | None = Field(None, description="A stored snapshot, in place of inputs.")
    options: Options = Options()
    baseline: Text | None = Field(
        None,
        description="The audit to compare with. Default: the model's pinned one. With none pinned and no "
        "policy, the latest version that did not fail. With a policy, the latest of the last 30 days that "
        "passed under the same rules or was accepted; else the latest that passed, was accepted or had no "
        "policy. The first version that did not fail counts as passed. A rolling window is compared with "
        "the latest passing one that it does not overlap.",
    )

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        parse_options(self.options)
        return self


def submit_audit(
    backend: Backend, key: ApiKey, body: AuditRequest, idempotency_key: str | None = None
) -> Audit:
    project_id = key.project_id
    if body.snapshot and body.inputs:
        raise ApiError(422, "invalid_request", "Send either snapshot or inputs, not both.")
    inputs = [] if body.snapshot else accept_inputs(backend, project_id, body)
    digest = request_digest(body)
    with backend.database.write() as session:
        # Submissions of one project take turns, so a key makes one audit.
        lock_project(session, project_id)
        if idempotency_key and (earlier := _replay(session, project_id, idempotency_key, digest)):
            return earlier
        check_queue(session, project_id, backend.settings)
        if body.baseline:
            Audit.of_project(session, project_id, body.baseline).require_succeeded()
        if body.snapshot:
            snapshot = stored_snapshot(session, project_id, body.snapshot, body)
        else:
            snapshot = add_snapshot(session, project_id, body, inputs)
            snapshot.made_for_audit = True
        _check_approval(session, key, body, snapshot)
        audit = add_audit(session, snapshot, body.options)
        audit.restricted = is_restricted(key)
        audit.labels, audit.baseline_id = snapshot.labels | body.labels, body.baseline
        audit.idempotency_key, audit.request_digest = idempotency_key, digest
    publish(backend, Audit, audit.id)
    return audit


def _check_approval(session: Session, key: ApiKey, body: AuditRequest, snapshot: Snapshot) -> None:
    """Refuses the plain ways to pass oneself. Options are weighed when the audit is judged."""
    if not is_restricted(key):
        return
    if body.baseline:
        require_approval(key, "Choosing a baseline", "Leave it out.")
    if own := body.options.policy:
        model = session.get(Model, {"project_id": key.project_id, "name": snapshot.model})
        if not (model and model.policy and parse_policy(model.policy).digest() == own.digest()):
            require_approval(key, "Sending a policy", "Leave it out, and the model's policy judges.")
    latest = now() + CLOCK_SLACK
    if snapshot.data_as_of > latest:
        require_approval(key, "Dating a version in the future")
    later = select(Audit.id).filter_by(
        project_id=key.project_id, model=snapshot.model, status="succeeded", benchmark_id=None
    )
    if session.scalar(
        later.where(Audit.data_as_of > snapshot.data_as_of, Audit.data_as_of <= latest).limit(1)
    ):
        require_approval(key, "Auditing a version that is dated before the model's newest")


def add_audit(session: Session, snapshot: Snapshot, options: Options) -> Audit:
    """Queues an audit. After the commit, `publish` it or leave that to the sweeper."""
    audit = Audit(
        id=new_id("aud"),
        project_id=snapshot.project_id,
        snapshot_id=snapshot.id,
        model=snapshot.model,
        version=snapshot.version,
        labels=snapshot.labels,
        data_as_of=snapshot.data_as_of,
        options=options.model_dump(mode="json", exclude_unset=True),
        restricted=session.get_one(Project, snapshot.project_id).require_approval,
    )
    session.add(audit)
    return audit


def stored_snapshot(session: Session, project_id: str, snapshot_id: str, body: SnapshotRequest) -> Snapshot:
    """Locks a snapshot and its files against removal."""
    snapshot = Snapshot.of_project(session, project_id, snapshot_id, with_for_update=True)
    for field in {"model", "version", "data_as_of"} & body.model_fields_set:
        if getattr(body, field) not in (None, getattr(snapshot, field)):
            raise ApiError(422, "invalid_request", f"{field} differs from the snapshot's. Leave it out.")
    keep_files(session, snapshot)
    removed = select(SnapshotInput.name).filter_by(snapshot_id=snapshot.id, file_id=None)
    if (gone := session.scalar(removed.order_by(SnapshotInput.position).limit(1))) is not None:
        detail = f"{gone} was removed by retention or an erasure. Upload the snapshot again."
        raise ApiError(410, "input_removed", detail)
    return snapshot


def _replay(session: Session, project_id: str, key: str, digest: str) -> Audit | None:
    audit = session.scalar(select(Audit).where(Audit.project_id == project_id, Audit.idempotency_key == key))
    if audit and audit.request_digest != digest:
        raise ApiError(
            422, "idempotency_key_reused", "This Idempotency-Key was used for a different request."
        )
    return audit


def check_queue(session: Session, project_id: str, settings: Settings, adding: int = 1) -> None:
    """Locks the project, and refuses audits that it has no room for, in its queue or in storage."""
    limit = limit_of(lock_project(session, project_id), settings, "max_queued_audits")
    queued = session.scalar(
        select(func.count()).where(Audit.status == "queued", Audit.project_id == project_id)
    )
    if (queued or 0) + adding > limit:
        detail = f"{queued:,} audits are queued, and the limit is {limit:,} (RECAUDIT_MAX_QUEUED_AUDITS)."
        raise ApiError(429, "limit_exceeded", detail, retry_after=30)
    check_storage(session, project_id, settings)
