import re
from datetime import datetime, timedelta

import pytest
from sqlalchemy import update

from recaudit_service.pages import sharing
from recaudit_service.platform.database import new_id, now
from recaudit_service.tenancy.keys import digest_of
from recaudit_service.tenancy.tables import ApiKey
from tests.support.pages import Visitor, text_of
from tests.support.samples import as_csv, small_snapshot


def new_link(service, audit_id=None, key=None, **params):
    address = f"/v1/audits/{audit_id or service.audit_id}/share-links"
    return service.client(key or service.key).post(address, params=params)


@pytest.mark.slow
def test_a_link_shows_the_report_without_a_key_and_without_a_group_of_one(audited):
    link = new_link(audited).json()
    shared = Visitor(audited).read(link["url"])
    whole = text_of(audited.http.get(f"/v1/audits/{audited.audit_id}/report.html").text)
    assert "How each group is served" in shared and "gender = F" in shared
    assert "the only one" in whole and "the only one" not in shared
    assert (datetime.fromisoformat(link["expires_at"]) - now()).days == 6


def test_a_link_opens_nothing_else(audited):
    url, stranger = new_link(audited).json()["url"], Visitor(audited)
    other = audited.post_audit(as_csv(small_snapshot())).json()["id"]
    for altered in (url.replace(audited.audit_id, other), url[:-5], url.partition("?")[0]):
        refused = stranger.get(altered)
        assert refused.status_code == 403 and "Ask whoever sent it" in refused.text
    assert "Set-Cookie" not in stranger.get(url).headers


def test_a_link_expires(audited, monkeypatch):
    url = new_link(audited, expires_in_seconds=3600).json()["url"]
    monkeypatch.setattr(sharing, "now", lambda: now() + timedelta(seconds=3601))
    refused = Visitor(audited).get(url)
    assert refused.status_code == 410 and "expired" in refused.text
    assert new_link(audited, expires_in_seconds=10**8).status_code == 422


def test_a_link_ends_with_the_key_that_made_it(audited):
    key = audited.new_key()
    url = new_link(audited, key=key).json()["url"]
    with audited.backend.database.write() as session:
        session.execute(update(ApiKey).where(ApiKey.digest == digest_of(key)).values(revoked_at=now()))
    assert Visitor(audited).get(url).status_code == 410


def test_a_link_ends_with_its_audit(audited):
    audit_id = audited.audit(as_csv(small_snapshot()))["id"]
    url = new_link(audited, audit_id).json()["url"]
    audited.http.delete(f"/v1/audits/{audit_id}")
    assert Visitor(audited).get(url).status_code == 410


@pytest.mark.parametrize(
    ("project", "scopes", "status"),
    [("default", ["read"], 403), ("default", ["write"], 403), ("other", ["read", "write"], 404)],
)
def test_only_a_key_that_can_read_and_write_the_audit_shares_it(audited, project, scopes, status):
    assert new_link(audited, key=audited.new_key(project, scopes)).status_code == status


def test_a_report_with_values_for_single_users_is_not_shared(audited):
    audit = audited.audit(as_csv(small_snapshot()), {"group_by": ["age"], "min_group_size": 1})
    assert new_link(audited, audit["id"]).json()["code"] == "groups_too_small"


@pytest.mark.slow
def test_the_share_page_makes_one_link_however_often_it_is_sent_and_withdraws_it(audited, visitor):
    audit_id, link_id = audited.audit(as_csv(small_snapshot()))["id"], new_id("lnk")
    for _ in range(2):
        page = visitor.submit(f"/audits/{audit_id}/share", expires_in_seconds="86400", row_id=link_id)
    (url,) = re.findall(r'readonly value="([^"]+)"', page.text)
    assert page.request.method == "GET" and "Provenance" in Visitor(audited).read(url)
    assert url not in Visitor(audited, audited.new_key(scopes=["read"])).get(page.url).text
    assert "Withdrawn" in visitor.submit(f"/audits/{audit_id}/share/{link_id}/withdraw").text
    assert Visitor(audited).get(url).status_code == 410


def test_the_api_lists_links_and_withdraws_one_on_the_record(audited):
    kept, withdrawn = (new_link(audited).json() for _ in range(2))
    address = f"/v1/audits/{audited.audit_id}/share-links"
    for _ in range(2):
        assert audited.http.delete(f"{address}/{withdrawn['id']}?reason=leaked").status_code == 204
    assert [link["state"] for link in audited.get(address)["data"][:2]] == ["withdrawn", "active"]
    assert [Visitor(audited).get(link["url"]).status_code for link in (kept, withdrawn)] == [200, 410]
    events = [event for event in audited.get("/v1/events")["data"] if event["subject"] == withdrawn["id"]]
    assert [(event["type"], event["reason"]) for event in events] == [
        ("share_link.withdrawn", "leaked"),
        ("share_link.created", None),
    ]
