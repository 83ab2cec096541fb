"""Signs browsers in and out, and guards the pages."""

import re
import secrets
from datetime import datetime, timedelta
from functools import partial

from flask import (
    Blueprint,
    abort,
    current_app,
    g,
    make_response,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import validate_csrf
from sqlalchemy import delete, select
from wtforms import ValidationError

from recaudit_service.pages.signing import load_secret
from recaudit_service.pages.tables import SignIn
from recaudit_service.platform.database import now
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.settings import Settings
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import admit, current_key, require_scope_of_request
from recaudit_service.tenancy.approvals import APPROVE, is_restricted
from recaudit_service.tenancy.keys import digest_of, find_key
from recaudit_service.tenancy.people import admit_person, keys_of
from recaudit_service.tenancy.provider import redirect_to_provider, returning_person
from recaudit_service.tenancy.tables import ApiKey

SIGN_IN_LIFETIME = timedelta(hours=12)
GRACE = timedelta(hours=2)
CALLBACK = "/sign-in/callback"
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
    if not _admit_browser(grace):
        return _to_sign_in()
    require_scope_of_request()
    if request.method == "POST":
        _check_form_token()
    return None


def _admit_browser(grace: timedelta = timedelta()) -> bool:
    settings = current_backend().settings
    signed_in = (
        select(ApiKey, SignIn.expires_at)
        .join(SignIn, SignIn.key_id == ApiKey.id)
        .where(SignIn.digest == _own_digest(), SignIn.expires_at > now() - grace, ApiKey.revoked_at.is_(None))
    )
    with current_backend().database.read() as database:
        found = database.execute(signed_in).first()
    if found is None:
        return False
    key, expires_at = found
    # A way of signing in that has been switched off ends the sign-ins that it made.
    if not (settings.oidc_issuer if key.person else settings.keys_sign_in):
        return False
    g.sign_in_lapsed = expires_at <= now()
    admit(key)
    return True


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
    settings, wanted = current_backend().settings, _wanted()
    if request.method != "POST":
        response = make_response(_sign_in_page(wanted))
        if settings.oidc_issuer and session.get("renews") and not request.args.get("unsent"):
            # Not a redirect, which the content security policy would stop if a form led here.
            response.headers["Refresh"] = f"0; url={url_for('.go_to_provider', next=wanted)}"
        return response
    if not settings.keys_sign_in:
        return _sign_in_page(wanted, "Keys do not sign in here. They are for programs."), 403
    with current_backend().database.read() as database:
        key = find_key(database, request.form.get("key", "").strip())
    if key is None or "read" not in key.scopes:
        cause = "lacks the read scope" if key else "is unknown or has been revoked"
        return _sign_in_page(wanted, f"That key {cause}."), 403
    _begin_sign_in(key, now() + SIGN_IN_LIFETIME)
    return _go_on(wanted)


@pages.get("/sign-in/provider")
def go_to_provider() -> ResponseReturnValue:
    settings = _provider_settings()
    session["wanted"], session["renews"] = _wanted(), False
    root = settings.public_url.rstrip("/") or request.url_root.rstrip("/")
    try:
        return redirect_to_provider(settings, root + CALLBACK)
    except ApiError as error:
        return _sign_in_page(_wanted(), error.problem.detail), error.problem.status


@pages.get(CALLBACK)
def come_from_provider() -> ResponseReturnValue:
    settings, wanted = _provider_settings(), session.get("wanted")
    try:
        person = returning_person(settings)
    except ApiError as error:
        return _sign_in_page(wanted, error.problem.detail), error.problem.status
    keys = admit_person(current_backend(), person)
    if not keys:
        refusal = f"{person.name} is in no group that may use this service. Ask whoever runs it."
        return _sign_in_page(wanted, refusal), 403
    former = next((key for key in keys if key.id == session.get("key")), None)
    _begin_sign_in(former or keys[0], now() + timedelta(seconds=settings.oidc_session_seconds))
    if former or len(keys) == 1:
        return _go_on(wanted)
    return redirect(url_for(".choose_project", next=wanted), 303)


@pages.route("/sign-in/project", methods=["GET", "POST"])
def choose_project() -> ResponseReturnValue:
    if not _admit_browser():
        return _to_sign_in()
    with current_backend().database.read() as database:
        subject = current_key().subject
        keys = database.scalars(keys_of(subject)).all() if subject else [current_key()]
        expires_at = database.get_one(SignIn, _own_digest()).expires_at
    for key in keys:
        if request.method == "POST" and key.project.name == request.form.get("project"):
            _begin_sign_in(key, expires_at)
            return _go_on(_wanted())
    return render_template("pages/projects.html", keys=keys)


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    with current_backend().database.write() as database:
        database.execute(delete(SignIn).where(SignIn.digest == _own_digest()))
    session.clear()
    return redirect(url_for("access.sign_in"), 303)


def _begin_sign_in(key: ApiKey, expires_at: datetime) -> None:
    token = secrets.token_urlsafe(32)
    with current_backend().database.write() as database:
        database.execute(
            delete(SignIn).where((SignIn.expires_at < now() - GRACE) | (SignIn.digest == _own_digest()))
        )
        database.add(
            SignIn(digest=digest_of(token), key_id=key.id, project_id=key.project_id, expires_at=expires_at)
        )
    # Forms in other tabs outlast a renewal, but must never reach another project or person.
    if session.get("key") != key.id:
        session.clear()
    session.update(sign_in=token, key=key.id, renews=bool(key.person))


def _sign_in_page(wanted: str | None, error: str | None = None) -> str:
    settings = current_backend().settings
    ways = {"has_provider": bool(settings.oidc_issuer), "takes_keys": settings.keys_sign_in}
    return render_template("pages/sign_in.html", wanted=wanted, error=error, **ways)


def _provider_settings() -> Settings:
    settings = current_backend().settings
    return settings if settings.oidc_issuer else abort(404)


def _wanted() -> str | None:
    wanted = request.args.get("next", "")
    return wanted if LOCAL_PATH.fullmatch(wanted) else None


def _go_on(wanted: str | None) -> ResponseReturnValue:
    return redirect(wanted or url_for("model_pages.index"), 303)
