"""Adds the pages to an app: their routes, templates, cookie, headers and error pages."""

from typing import cast

from flask import Blueprint, Flask, Response, redirect, render_template, request, url_for
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf
from werkzeug.wrappers import Response as BaseResponse

from recaudit.render.html.document import FILTERS, TEMPLATES, stylesheet
from recaudit_service.pages import (
    access,
    audits,
    comparison,
    decisions,
    explorer,
    models,
    monitors,
    record,
    sharing,
    upload,
    webhooks,
)
from recaudit_service.pages.access import may_decide
from recaudit_service.pages.forms import wants_a_page
from recaudit_service.pages.signing import SignedCookie
from recaudit_service.pages.version_choices import version_name
from recaudit_service.platform.database import new_id
from recaudit_service.platform.problems import MEDIA_TYPE

CONTENT_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
NOT_PAGES = ("/v1/", "/docs", "/healthz", "/readyz", "/metrics", "/openapi.yaml")
PAGE_MODULES = (
    access,
    audits,
    comparison,
    decisions,
    explorer,
    models,
    monitors,
    record,
    sharing,
    upload,
    webhooks,
)

assets = Blueprint("assets", __name__, static_folder="static", static_url_path="/static")
assets.jinja_loader = TEMPLATES


@assets.get("/static/report.css")
def report_stylesheet() -> ResponseReturnValue:
    response = Response(stylesheet(), mimetype="text/css", headers={"Cache-Control": "no-cache"})
    response.add_etag()
    return response.make_conditional(request)


def install(state: BlueprintSetupState) -> None:
    app = cast(Flask, state.app)
    app.config.update(
        SESSION_COOKIE_NAME="recaudit_session",
        SESSION_COOKIE_SAMESITE="Lax",
        # A token ends with its sign-in. A limit of its own would refuse a long upload as it finished.
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.session_interface = SignedCookie()
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters |= FILTERS
    app.jinja_env.filters["version_name"] = version_name
    app.jinja_env.globals |= {"csrf_token": generate_csrf, "new_id": new_id, "may_decide": may_decide}
    app.register_blueprint(assets)
    for module in PAGE_MODULES:
        app.register_blueprint(module.pages)
    app.after_request(_finish_page)


def _finish_page(response: BaseResponse) -> BaseResponse:
    """Shows a browser any problem document as a page, and protects every page."""
    is_problem = response.mimetype == MEDIA_TYPE and wants_a_page()
    if request.path.startswith(NOT_PAGES):
        opens_report = request.endpoint == "html.get_report_html" and response.status_code == 401
        if is_problem and opens_report:
            return redirect(url_for("audit_pages.show", **request.view_args or {}), 303)
        return response
    if is_problem:
        response.set_data(render_template("pages/problem.html", problem=response.get_json()))
        response.mimetype = "text/html"
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response
