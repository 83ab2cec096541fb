"""The form that starts an audit."""

from typing import Any

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from recaudit.errors import InputError
from recaudit.inputs.options import ROLES
from recaudit.inputs.sources import check_roles
from recaudit_service.audits.submit import AuditRequest, submit_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.backend import current_backend
from recaudit_service.bodies import parse_json, validated
from recaudit_service.files.uploads import store_file
from recaudit_service.keys.access import current_key, require_scope
from recaudit_service.pages.access import guarded
from recaudit_service.problems import ApiError
from recaudit_service.snapshots.requests import FileSource

pages = guarded("upload")


@pages.get("/upload")
def form() -> str:
    require_scope("write")
    return render_template("pages/upload.html", roles=ROLES)


@pages.post("/upload")
def start() -> ResponseReturnValue:
    try:
        audit = _submit()
    except (ApiError, InputError) as error:
        # The page's script asks for problem documents, and shows them without losing the chosen files.
        if request.accept_mimetypes.best != "text/html":
            raise
        return render_template("pages/upload.html", roles=ROLES, error=str(error)), 422
    return redirect(url_for("audit_pages.show", audit_id=audit.id), 303)


def _submit() -> Audit:
    backend, project_id = current_backend(), current_key().project_id
    named = {name: value for name in ("model", "version", "data_as_of") if (value := _field(name))}
    body = validated(AuditRequest, named | {"options": _options()})
    chosen = {role: files for role in ROLES if (files := list(filter(None, request.files.getlist(role))))}
    check_roles(set(chosen))
    inputs = {
        role: [store_file(backend, project_id, file.filename or role, file.stream) for file in files]
        for role, files in chosen.items()
    }
    sources = {role: [FileSource(file=file.id) for file in files] for role, files in inputs.items()}
    return submit_audit(backend, project_id, body.model_copy(update={"inputs": sources}))


def _options() -> dict[str, Any]:
    options = parse_json(_field("options") or "{}", "Other options")
    if not isinstance(options, dict):
        raise ApiError(422, "invalid_request", 'Other options must be an object, such as {"seed": 1}.')
    columns = [column.strip() for column in _field("group_by").split(",") if column.strip()]
    own_fields = {"k": _field("k"), "group_by": columns, "remedies": bool(_field("remedies"))}
    for name, value in own_fields.items():
        if value and name in options:
            raise ApiError(422, "invalid_request", f"{name} is set both in its field and in other options.")
        if value:
            options[name] = value
    return options


def _field(name: str) -> str:
    return request.form.get(name, "").strip()
