"""The list of audits, and one audit from queue to report."""

import re
from contextlib import suppress

from flask import Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from recaudit_service.audits import manage
from recaudit_service.audits.access import own_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.audits.views import AuditQuery, AuditView
from recaudit_service.pages.access import guarded
from recaudit_service.pages.forms import filled_in, row_id
from recaudit_service.pages.reports import as_download, report_body, report_file
from recaudit_service.pages.sharing import ShareQuery, links_of, make_link, url_of, withdraw_link
from recaudit_service.platform.fields import Text
from recaudit_service.platform.paging import PageQuery, page
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key

PAGE_SIZE = 25
MOST_WORDS = 10

pages = guarded("audit")


class AuditSearch(AuditQuery):
    search: Text | None = None


@pages.get("/audits")
def index() -> str:
    query = filled_in(AuditSearch, request.args).model_copy(update={"limit": PAGE_SIZE})
    equal = query.model_dump(include={"model", "version", "status", "verdict"}, exclude_none=True)
    audits = select(Audit).filter_by(project_id=current_key().project_id, **equal)
    for word in (query.search or "").split()[:MOST_WORDS]:
        # SQLite's own LIKE and lower() know only ASCII.
        pattern = f"(?i){re.escape(word)}"
        audits = audits.where(Audit.model.regexp_match(pattern) | Audit.version.regexp_match(pattern))
    with current_backend().database.read() as session:
        found = page(session, audits, Audit.id, query, AuditView.of)
    return render_template("pages/audits.html", audits=found, query=query)


@pages.get("/audits/<audit_id>")
def show(audit_id: str) -> str:
    audit = own_audit(audit_id)
    if audit.status != "succeeded":
        return render_template("pages/audit_status.html", audit=audit)
    return render_template("pages/audit_report.html", audit=audit, body=report_body(audit))


@pages.get("/audits/<audit_id>/download")
def download(audit_id: str) -> Response:
    audit = own_audit(audit_id)
    return as_download(report_file(audit), f"{audit.model} {audit.version or audit.id} report.html")


@pages.get("/audits/<audit_id>/share")
def share(audit_id: str) -> str:
    links = links_of(audit_id, filled_in(PageQuery, request.args), lambda link: link)
    return render_template("pages/share.html", audit=own_audit(audit_id), links=links, url_of=url_of)


@pages.post("/audits/<audit_id>/share")
def add_link(audit_id: str) -> ResponseReturnValue:
    with suppress(IntegrityError):
        make_link(audit_id, filled_in(ShareQuery, request.form), row_id("lnk"))
    return redirect(url_for(".share", audit_id=audit_id), 303)


@pages.post("/audits/<audit_id>/share/<link_id>/withdraw")
def withdraw(audit_id: str, link_id: str) -> ResponseReturnValue:
    withdraw_link(audit_id, link_id)
    return redirect(url_for(".share", audit_id=audit_id), 303)


@pages.post("/audits/<audit_id>/cancel")
def cancel(audit_id: str) -> ResponseReturnValue:
    manage.cancel(current_backend(), current_key().project_id, audit_id)
    return redirect(url_for(".show", audit_id=audit_id), 303)
