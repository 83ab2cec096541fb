"""Starts an audit in two steps: the files, then how to read and measure them."""

from datetime import timedelta
from typing import Any

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session
from werkzeug.datastructures import MultiDict

from recaudit.inputs.role_table import ROLES, check_roles
from recaudit.pipeline.options import Options
from recaudit_service.audits.idempotency import request_digest
from recaudit_service.audits.submit import AuditRequest, submit_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.pages.access import guarded
from recaudit_service.pages.forms import WHOLE_FORM, Faults, collecting, wants_a_page
from recaudit_service.pages.monitors import ZONES
from recaudit_service.pages.tables import UploadDraft
from recaudit_service.pages.upload_reading import understanding_of
from recaudit_service.pages.upload_settings import audit_request, column_choices, log_files, sent_settings
from recaudit_service.pages.version_choices import baseline_choices
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key, owned, require_scope
from recaudit_service.uploads.snapshots.forms import read_form
from recaudit_service.uploads.snapshots.requests import SnapshotRequest

DRAFT_LIFETIME = timedelta(days=7)

pages = guarded("upload", keeps_late_forms=True)


@pages.get("/upload")
def form() -> str:
    require_scope("write")
    return render_template("pages/upload.html", roles=list(ROLES), values=request.args, faults={})


@pages.post("/upload")
def receive() -> ResponseReturnValue:
    """Whatever else is wrong is left to the next step, where the files are safe."""
    faults: Faults = {}
    with collecting(faults):
        if not (inputs := _stored_files()):
            raise ApiError(422, "missing_input", "Choose at least one file.")
        key = current_key()
        owner = {"project_id": key.project_id, "key_id": key.id}
        draft = UploadDraft(id=new_id("upl"), **owner, inputs=inputs, settings=sent_settings())
        with current_backend().database.write() as session:
            session.execute(delete(UploadDraft).where(UploadDraft.created_at < now() - DRAFT_LIFETIME))
            session.add(draft)
        return redirect(url_for(".review", draft_id=draft.id), 303)
    if not wants_a_page():
        # The page's script shows a problem document without losing the chosen files.
        raise ApiError(422, "invalid_request", " ".join(faults[WHOLE_FORM]))
    return render_template("pages/upload.html", roles=list(ROLES), values=request.form, faults=faults), 422


def _stored_files() -> dict[str, Any]:
    files = MultiDict([(role, file) for role, file in request.files.items(multi=True) if file])
    body = read_form(current_backend(), current_key().project_id, SnapshotRequest, {}, files)
    inputs: dict[str, Any] = body.model_dump(mode="json")["inputs"]
    return inputs


@pages.get("/upload/<draft_id>")
def review(draft_id: str) -> ResponseReturnValue:
    require_scope("write")
    with current_backend().database.read() as session:
        draft = _own_draft(session, draft_id)
    return _reviewed(draft, start=False)


@pages.post("/upload/<draft_id>")
def settle(draft_id: str) -> ResponseReturnValue:
    added, dropped = _stored_files(), request.form.getlist("drop")
    with current_backend().database.write() as session:
        draft = _own_draft(session, draft_id)
        draft.inputs = {role: files for role, files in draft.inputs.items() if role not in dropped} | added
        # What was said of a file's columns is not true of the one that takes its place.
        outdated = tuple(f"{kind}.{role}." for kind in ("column", "names") for role in (*added, *dropped))
        draft.settings = {
            name: kept for name, kept in sent_settings().items() if not name.startswith(outdated)
        }
    if g.sign_in_lapsed or request.form.get("action") != "start":
        return redirect(url_for(".review", draft_id=draft.id), 303)
    return _reviewed(draft, start=True)


def _own_draft(session: Session, draft_id: str) -> UploadDraft:
    """Its page shows rows of users, so only the key that sent them may open it."""
    draft = owned(session, UploadDraft, draft_id)
    if draft.key_id != current_key().id:
        raise ApiError(404, "not_found", "This upload was begun with another key.")
    return draft


def _idempotency_key(draft: UploadDraft, body: AuditRequest) -> str:
    """A second click finds the same audit. Other settings start another, as does one that was cancelled."""
    request_key = f"{draft.id}:{request_digest(body)}"
    ended = select(func.count()).where(
        Audit.project_id == draft.project_id,
        Audit.idempotency_key.startswith(request_key, autoescape=True),
        Audit.status.in_(("cancelled", "failed")),
    )
    with current_backend().database.read() as session:
        return f"{request_key}:{session.scalar(ended)}"


def _reviewed(draft: UploadDraft, start: bool) -> ResponseReturnValue:
    backend, body = current_backend(), None
    faults: Faults = {}
    with collecting(faults):
        check_roles(set(draft.inputs))
    with collecting(faults):
        body = audit_request(draft)
    options = body.options if body else Options.model_validate({"read": column_choices(draft)})
    understood = understanding_of(backend, draft, options)
    if start and body and not faults and not understood.is_refused:
        with collecting(faults):
            audit = submit_audit(backend, current_key(), body, _idempotency_key(draft, body))
            return redirect(url_for("audit_pages.show", audit_id=audit.id), 303)
    with backend.database.read() as session:
        baselines = baseline_choices(session, draft.project_id, body.model if body else "default")
    page = render_template(
        "pages/upload_review.html",
        draft=draft,
        values=MultiDict(draft.settings),
        faults=faults,
        understood=understood,
        baselines=baselines,
        log_files=log_files(draft),
        zones=ZONES,
        roles=list(ROLES),
    )
    return page, 422 if start else 200
