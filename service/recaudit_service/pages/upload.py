"""The form that starts an audit."""

import json
from typing import Any

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from recaudit.core.errors import InputError
from recaudit.gate.policy import STARTER
from recaudit.inputs.role_table import ROLES
from recaudit_service.audits.submit import AuditRequest, submit_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.pages.access import guarded
from recaudit_service.pages.forms import wants_a_page
from recaudit_service.platform.bodies import parse_json
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key, require_scope
from recaudit_service.uploads.snapshots.forms import read_form

pages = guarded("upload")


@pages.get("/upload")
def form() -> str:
    require_scope("write")
    return render_template("pages/upload.html", roles=list(ROLES), typed=request.args)


@pages.post("/upload")
def start() -> ResponseReturnValue:
    typed = request.form
    try:
        audit = _submit()
    except (ApiError, InputError) as error:
        # The page's script asks for problem documents, and shows them without losing the chosen files.
        if not wants_a_page():
            raise
        return render_template("pages/upload.html", roles=list(ROLES), typed=typed, error=str(error)), 422
    return redirect(url_for("audit_pages.show", audit_id=audit.id), 303)


def _submit() -> Audit:
    """Turns the form into the API's own, less what was left blank."""
    backend, project_id = current_backend(), current_key().project_id
    named = {name: value for name in ("model", "version", "data_as_of") if (value := _field(name))}
    files = MultiDict([(role, file) for role, file in request.files.items(multi=True) if file])
    body = read_form(backend, project_id, AuditRequest, named | {"options": json.dumps(_options())}, files)
    return submit_audit(backend, current_key(), body)


def _options() -> dict[str, Any]:
    options = parse_json(_field("options") or "{}", "Other options")
    if not isinstance(options, dict):
        raise ApiError(422, "invalid_request", 'Other options must be an object, such as {"seed": 1}.')
    columns = [column.strip() for column in _field("group_by").split(",") if column.strip()]
    own_fields = {
        "k": _field("k"),
        "group_by": columns,
        "remedies": bool(_field("remedies")),
        "policy": STARTER if _field("starter") else None,
    }
    for name, value in own_fields.items():
        if value and name in options:
            raise ApiError(422, "invalid_request", f"{name} is set both in its field and in other options.")
        if value:
            options[name] = value
    return options


def _field(name: str) -> str:
    return request.form.get(name, "").strip()
