from recaudit_service.audits.access import own_audit
from recaudit_service.audits.views import AuditPath
from recaudit_service.pages.reports import report_file
from recaudit_service.pages.sharing import LinkView, ShareLink, ShareQuery, links_of, make_link, withdraw_link
from recaudit_service.pages.site import install
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.paging import Page, PageQuery
from recaudit_service.tenancy.access import resource
from recaudit_service.tenancy.events import Why

api = resource("html")
# The pages are no part of the API, so they stay off its blueprint and out of its description.
api.record_once(install)


class LinkPath(AuditPath):
    link_id: str


@api.get("/audits/<audit_id>/report.html", responses={200: {"content": {"text/html": {}}}})
def get_report_html(path: AuditPath) -> Reply:
    """Get the report as one self-contained page; 409 until the audit has succeeded"""
    return report_file(own_audit(path.audit_id))


@api.post("/audits/<audit_id>/share-links", responses={201: ShareLink})
def create_share_link(path: AuditPath, query: ShareQuery) -> Reply:
    """Make a link that shows the report to someone with no key

    The link ends early if it is withdrawn, this key is revoked or the audit is deleted.
    """
    return make_link(path.audit_id, query).model_dump(mode="json"), 201


@api.get("/audits/<audit_id>/share-links", responses={200: Page[LinkView]})
def list_share_links(path: AuditPath, query: PageQuery) -> Reply:
    """List a report's links, newest first, without their addresses"""
    return links_of(path.audit_id, query, LinkView.of)


@api.delete("/audits/<audit_id>/share-links/<link_id>", responses={204: None})
def withdraw_share_link(path: LinkPath, query: Why) -> Reply:
    """Withdraw one link; the report's other links keep working"""
    withdraw_link(path.audit_id, path.link_id, query.reason)
    return "", 204
