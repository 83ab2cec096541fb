"""Signs browsers in and out, and guards the pages."""

import re
import secrets
from datetime import timedelta
from functools import partial

from flask import Blueprint, current_app, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import validate_csrf
from sqlalchemy import delete, select
from wtforms import ValidationError

from recaudit_service.pages.signing import load_secret
from recaudit_service.pages.tables import SignIn
from recaudit_service.platform.database import now
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import admit, current_key, require_scope_of_request
from recaudit_service.tenancy.approvals import APPROVE, is_restricted
from recaudit_service.tenancy.keys import digest_of, find_key
from recaudit_service.tenancy.tables import ApiKey

SIGN_IN_LIFETIME = timedelta(hours=12)
GRACE = timedelta(hours=2)
SMALL_FORM_BYTES = 16_384
# A path on this site. Browsers read //host and /\host as other sites, and drop tabs and line ends first.
LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f\x7f]*")

pages = Blueprint("access", __name__)


def guarded(name: str, keeps_late_forms: bool = False) -> Blueprint:
    """A blueprint whose pages need a sign-in, and whose forms need their token and the `write` scope.

    With `keeps_late_forms`, a form still arrives just after the sign-in has ended. Its view must then, when
    `g.sign_in_lapsed` is set, only save what was sent and redirect.
    """
    blueprint = Blueprint(f"{name}_pages", __name__)
    blueprint.before_request(partial(_require_sign_in, keeps_late_forms))
    return blueprint


def _require_sign_in(keeps_late_forms: bool) -> ResponseReturnValue | None:
    grace = GRACE if keeps_late_forms and request.method == "POST" else timedelta()
    signed_in = (
        select(ApiKey, SignIn.expires_at)
        .join(SignIn, SignIn.key_id == ApiKey.id)
        .where(SignIn.digest == _own_digest(), SignIn.expires_at > now() - grace, ApiKey.revoked_at.is_(None))
    )
    with current_backend().database.read() as database:
        found = database.execute(signed_in).first()
    if found is None:
        return _to_sign_in()
    key, expires_at = found
    g.sign_in_lapsed = expires_at <= now()
    admit(key)
    require_scope_of_request()
    if request.method == "POST":
        _check_form_token()
    return None


def may_decide() -> bool:
    """Whether to offer the forms that change how a model is judged."""
    key = current_key()
    return APPROVE in key.scopes or ("write" in key.scopes and not is_restricted(key))


def _to_sign_in() -> ResponseReturnValue:
    wanted = request.url.removeprefix(request.host_url[:-1])
    has_page = "GET" in current_app.url_map.bind("").allowed_methods(request.path)
    unsent = "1" if request.method == "POST" else None
    return redirect(
        url_for("access.sign_in", next=wanted if has_page and wanted != "/" else None, unsent=unsent), 303
    )


def _own_digest() -> str:
    return digest_of(session.get("sign_in", ""))


def _check_form_token() -> None:
    try:
        validate_csrf(request.form.get("csrf_token"))
    except ValidationError:
        detail = "The form is out of date, or cookies are blocked. Reload its page and send it again."
        raise ApiError(400, "stale_form", detail) from None


@pages.before_request
def _admit_anyone() -> None:
    load_secret()
    request.max_content_length = SMALL_FORM_BYTES
    if request.method == "POST":
        _check_form_token()


@pages.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("pages/sign_in.html")
    token = secrets.token_urlsafe(32)
    with current_backend().database.write() as database:
        key = find_key(database, request.form.get("key", "").strip())
        if key is None or "read" not in key.scopes:
            cause = "lacks the read scope" if key else "is unknown or has been revoked"
            return render_template("pages/sign_in.html", error=f"That key {cause}."), 403
        database.execute(
            delete(SignIn).where((SignIn.expires_at < now() - GRACE) | (SignIn.digest == _own_digest()))
        )
        expires_at = now() + SIGN_IN_LIFETIME
        database.add(
            SignIn(digest=digest_of(token), key_id=key.id, project_id=key.project_id, expires_at=expires_at)
        )
    session.clear()
    session["sign_in"] = token
    wanted = request.args.get("next", "")
    return redirect(wanted if LOCAL_PATH.fullmatch(wanted) else url_for("model_pages.index"), 303)


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    with current_backend().database.write() as database:
        database.execute(delete(SignIn).where(SignIn.digest == _own_digest()))
    session.clear()
    return redirect(url_for("access.sign_in"), 303)
