"""The form that starts an audit."""

import json
from typing import Any

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import ImmutableMultiDict

from recaudit.core.errors import InputError
from recaudit.gate.policy import STARTER
from recaudit.inputs.options import ROLES
from recaudit_service.audits.submit import AuditRequest, submit_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.pages.access import guarded
from recaudit_service.pages.forms import wants_a_page
from recaudit_service.platform.backend import current_backend
from recaudit_service.platform.bodies import parse_json
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.access import current_key, require_scope
from recaudit_service.uploads.snapshots.requests import read_request

pages = guarded("upload")


@pages.get("/upload")
def form() -> str:
    require_scope("write")
    return render_template("pages/upload.html", roles=ROLES, typed=request.args)


@pages.post("/upload")
def start() -> ResponseReturnValue:
    typed = request.form
    try:
        audit = _submit()
    except (ApiError, InputError) as error:
        # The page's script asks for problem documents, and shows them without losing the chosen files.
        if not wants_a_page():
            raise
        return render_template("pages/upload.html", roles=ROLES, typed=typed, error=str(error)), 422
    return redirect(url_for("audit_pages.show", audit_id=audit.id), 303)


def _submit() -> Audit:
    """Turns the form into the API's own, less what was left blank, and takes the API's path from there."""
    named = {name: value for name in ("model", "version", "data_as_of") if (value := _field(name))}
    request.form = ImmutableMultiDict(named | {"options": json.dumps(_options())})
    request.files = ImmutableMultiDict(
        [(role, file) for role, file in request.files.items(multi=True) if file]
    )
    return submit_audit(current_backend(), current_key().project_id, read_request(AuditRequest))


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
