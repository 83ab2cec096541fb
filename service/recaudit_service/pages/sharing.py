"""Signed, expiring links that show one report to someone with no key."""

import hashlib
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, Literal

from flask import Blueprint, Response, request, url_for
from itsdangerous import BadData, URLSafeSerializer
from pydantic import BaseModel, Field
from sqlalchemy import select

from recaudit.gate.disclosure import FEWEST_USERS, describes_individuals
from recaudit_service.audits.reports.store import load_report
from recaudit_service.audits.tables import Audit
from recaudit_service.pages.reports import report_file
from recaudit_service.pages.signing import load_secret
from recaudit_service.pages.tables import Link
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.paging import PageQuery, Query, View, page
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key, owned, require_scope
from recaudit_service.tenancy.events import record
from recaudit_service.tenancy.tables import ApiKey

DAY = 86_400

pages = Blueprint("sharing", __name__)


class ShareQuery(Query):
    expires_in_seconds: int = Field(7 * DAY, ge=1, le=90 * DAY)


class LinkView(View):
    id: str
    state: Literal["active", "expired", "withdrawn"]
    key: str = Field(validation_alias="key_id", description="The id of the key that made it.")
    created_at: datetime
    expires_at: datetime


class ShareLink(BaseModel):
    id: str
    url: str = Field(description="Opens the HTML report, less anything about single users, with no key.")
    expires_at: datetime


def make_link(audit_id: str, query: ShareQuery, link_id: str | None = None) -> ShareLink:
    # The link reads on the key's behalf.
    require_scope("read")
    backend = current_backend()
    with backend.database.read() as session:
        report = load_report(session, owned(session, Audit, audit_id))
    if describes_individuals(report):
        detail = (
            f"The report has values for fewer than {FEWEST_USERS} users, which could identify them. "
            f"Audit again with options.min_group_size of {FEWEST_USERS} or more."
        )
        raise ApiError(409, "groups_too_small", detail)
    expires_at = now() + timedelta(seconds=query.expires_in_seconds)
    key = current_key()
    owner = {"project_id": key.project_id, "key_id": key.id, "audit_id": audit_id}
    link = Link(id=link_id or new_id("lnk"), **owner, expires_at=expires_at)
    with backend.database.write() as session:
        audit = owned(session, Audit, audit_id, with_for_update={"key_share": True})
        session.add(link)
        record(session, key, "share_link.created", link.id, model=audit.model, audit=audit.id)
    return ShareLink(id=link.id, url=url_of(link), expires_at=expires_at)


def url_of(link: Link) -> str:
    token = _signer(link.audit_id).dumps([link.key_id, link.expires_at.timestamp(), link.id])
    site = current_backend().settings.public_url or request.host_url
    return site.rstrip("/") + url_for("sharing.show", audit_id=link.audit_id, token=token)


def links_of(audit_id: str, query: PageQuery, render: Callable[[Link], Any]) -> dict[str, Any]:
    with current_backend().database.read() as session:
        links = select(Link).filter_by(audit_id=owned(session, Audit, audit_id).id)
        return page(session, links, Link.id, query, render)


def withdraw_link(audit_id: str, link_id: str, reason: str | None = None) -> None:
    """A repeat changes nothing."""
    with current_backend().database.write() as session:
        audit, key = owned(session, Audit, audit_id), current_key()
        link = owned(session, Link, link_id, with_for_update=True)
        if link.audit_id != audit_id:
            raise Link.absence(session, link.project_id, link_id)
        if link.withdrawn_at is None:
            link.withdrawn_at = now()
            record(
                session,
                key,
                "share_link.withdrawn",
                link.id,
                model=audit.model,
                reason=reason,
                audit=audit.id,
            )


@pages.get("/shared/<audit_id>")
def show(audit_id: str) -> Response:
    ask = "Ask whoever sent it for a new one."
    try:
        key_id, expires_at, link_id = _signer(audit_id).loads(request.args.get("token", ""))
    except (BadData, ValueError):
        raise ApiError(403, "invalid_link", f"This link is incomplete or has been altered. {ask}") from None
    if expires_at < now().timestamp():
        raise ApiError(410, "link_expired", f"This link has expired. {ask}")
    with current_backend().database.read() as session:
        key, audit = session.get(ApiKey, key_id), session.get(Audit, audit_id)
        link = session.get(Link, link_id)
    if key is None or key.revoked_at or audit is None or link is None or link.withdrawn_at:
        raise ApiError(410, "link_withdrawn", f"This link has been withdrawn. {ask}")
    return report_file(audit, shared=True)


def _signer(audit_id: str) -> URLSafeSerializer:
    """The salt ties a token to one audit."""
    return URLSafeSerializer(
        load_secret(), salt=f"share {audit_id}", signer_kwargs={"digest_method": hashlib.sha256}
    )
