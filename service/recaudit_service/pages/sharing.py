"""Signed, expiring links that show one report to someone with no key."""

import hashlib
from datetime import datetime, timedelta

from flask import Blueprint, Response, request, url_for
from itsdangerous import BadData, URLSafeSerializer
from pydantic import BaseModel, Field

from recaudit.render.html.summary import SMALLEST_SHARED_GROUP, describes_individuals
from recaudit_service.audits.reports.store import load_report
from recaudit_service.audits.tables import Audit
from recaudit_service.pages.reports import report_file
from recaudit_service.pages.signing import load_secret
from recaudit_service.platform.database import now
from recaudit_service.platform.paging import Query
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key, owned, require_scope
from recaudit_service.tenancy.tables import ApiKey

DAY = 86_400

pages = Blueprint("sharing", __name__)


class ShareQuery(Query):
    expires_in_seconds: int = Field(7 * DAY, ge=1, le=90 * DAY)


class ShareLink(BaseModel):
    url: str = Field(description="Opens the HTML report, less anything about single users, with no key.")
    expires_at: datetime


def make_link(audit_id: str, query: ShareQuery) -> ShareLink:
    # The link reads on the key's behalf.
    require_scope("read")
    backend = current_backend()
    with backend.database.read() as session:
        report = load_report(session, owned(session, Audit, audit_id))
    if describes_individuals(report):
        detail = (
            f"The report has values for fewer than {SMALLEST_SHARED_GROUP} users, which could identify them. "
            f"Audit again with options.min_group_size of {SMALLEST_SHARED_GROUP} or more."
        )
        raise ApiError(409, "groups_too_small", detail)
    expires_at = now() + timedelta(seconds=query.expires_in_seconds)
    token = _signer(audit_id).dumps([current_key().id, expires_at.timestamp()])
    path = url_for("sharing.show", audit_id=audit_id, token=token)
    site = backend.settings.public_url or request.host_url
    return ShareLink(url=site.rstrip("/") + path, expires_at=expires_at)


@pages.get("/shared/<audit_id>")
def show(audit_id: str) -> Response:
    ask = "Ask whoever sent it for a new one."
    try:
        key_id, expires_at = _signer(audit_id).loads(request.args.get("token", ""))
    except BadData:
        raise ApiError(403, "invalid_link", f"This link is incomplete or has been altered. {ask}") from None
    if expires_at < now().timestamp():
        raise ApiError(410, "link_expired", f"This link has expired. {ask}")
    with current_backend().database.read() as session:
        key, audit = session.get(ApiKey, key_id), session.get(Audit, audit_id)
    if key is None or key.revoked_at or audit is None:
        raise ApiError(410, "link_withdrawn", f"This link has been withdrawn. {ask}")
    return report_file(audit, shared=True)


def _signer(audit_id: str) -> URLSafeSerializer:
    """The salt ties a token to one audit."""
    return URLSafeSerializer(
        load_secret(), salt=f"share {audit_id}", signer_kwargs={"digest_method": hashlib.sha256}
    )
