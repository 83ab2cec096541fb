"""Signs browsers in and out, and guards the pages."""

import re
import secrets
from datetime import timedelta

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import validate_csrf
from sqlalchemy import delete, select
from wtforms import ValidationError

from recaudit_service.pages.signing import load_secret
from recaudit_service.pages.tables import SignIn
from recaudit_service.platform.database import now
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import admit, require_scope
from recaudit_service.tenancy.keys import digest_of, find_key
from recaudit_service.tenancy.tables import ApiKey

SIGN_IN_LIFETIME = timedelta(hours=12)
SMALL_FORM_BYTES = 16_384
# A path on this site. Browsers read //host and /\host as other sites, and drop tabs and line ends first.
LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f\x7f]*")

pages = Blueprint("access", __name__)


def guarded(name: str) -> Blueprint:
    """A blueprint whose pages need a sign-in, and whose forms need their token and the `write` scope."""
    blueprint = Blueprint(f"{name}_pages", __name__)
    blueprint.before_request(_require_sign_in)
    return blueprint


def _require_sign_in() -> ResponseReturnValue | None:
    signed_in = (
        select(ApiKey)
        .join(SignIn, SignIn.key_id == ApiKey.id)
        .where(SignIn.digest == _own_digest(), SignIn.expires_at > now(), ApiKey.revoked_at.is_(None))
    )
    with current_backend().database.read() as database:
        key = database.scalar(signed_in)
    if key is None:
        wanted = request.url.removeprefix(request.host_url[:-1]) if request.method == "GET" else None
        return redirect(url_for("access.sign_in", next=None if wanted == "/" else wanted), 303)
    admit(key)
    require_scope("write" if request.method == "POST" else "read")
    if request.method == "POST":
        _check_form_token()
    return None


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
        database.execute(delete(SignIn).where((SignIn.expires_at < now()) | (SignIn.digest == _own_digest())))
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
