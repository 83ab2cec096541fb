from urllib.parse import quote

import pytest

from recaudit_service.pages import audits
from tests.support.pages import HOSTILE, Visitor, text_of
from tests.support.samples import as_csv, small_snapshot

pytestmark = pytest.mark.slow

FILES = {role: (f"{role}.csv", content) for role, content in as_csv(small_snapshot()).items()}


def test_a_project_with_no_audits_is_offered_the_upload_form(service):
    page = Visitor(service, service.key).read("/audits")
    assert "No audits yet" in page and "Upload a snapshot" in page


def test_a_failed_audit_shows_its_cause_and_a_way_on(audited, visitor):
    audit = audited.audit(as_csv(small_snapshot()), {"group_by": [HOSTILE]}, model="broken")
    page = visitor.get(f"/audits/{audit['id']}").text
    assert HOSTILE not in page and audit["error"]["detail"] in text_of(page)
    assert 'href="/upload?model=broken"' in page
    assert "Could not run" in visitor.read("/audits", status="failed", model="", verdict="")


def test_an_audit_is_cancelled_from_its_page(audited, visitor):
    address = visitor.upload(FILES).url.path
    assert "The audit was cancelled" in visitor.submit(f"{address}/cancel").text
    assert audited.get(f"/v1{address}")["status"] == "cancelled"


def test_older_audits_are_a_link_away_under_the_same_filter(audited, visitor, monkeypatch):
    monkeypatch.setattr(audits, "PAGE_SIZE", 1)
    for version in ("old", "new"):
        visitor.upload(FILES, model="paged", version=version)
    first = visitor.get("/audits?model=paged").text
    older = first.split('">Older audits')[0].rpartition('href="')[2].replace("&amp;", "&")
    assert "paged new" in first and "paged old" not in first
    assert "paged old" in visitor.read(older) and "Older audits" not in visitor.read(older)


def test_another_project_sees_none_of_it(audited):
    outsider = Visitor(audited, audited.new_key("other"))
    assert "No audits yet" in outsider.read("/audits")
    for page in ("", "/download", "/explore", "/share"):
        assert outsider.get(f"/audits/{audited.audit_id}{page}").status_code == 404


def test_the_api_and_the_download_give_the_same_file(audited, visitor):
    served = audited.http.get(f"/v1/audits/{audited.audit_id}/report.html")
    downloaded = visitor.get(f"/audits/{audited.audit_id}/download")
    assert served.headers["Content-Type"] == "text/html; charset=utf-8" and served.text == downloaded.text
    assert downloaded.headers["Content-Disposition"] == "attachment; filename=films_1_report.html"


def test_a_download_keeps_a_name_in_another_script(audited, visitor):
    audit = audited.audit(as_csv(small_snapshot()), model="推薦", version='春/"1')
    header = visitor.get(f"/audits/{audit['id']}/download").headers["Content-Disposition"]
    assert header.endswith(f"filename*=UTF-8''{quote('推薦_春_1_report.html')}")


def test_the_html_report_is_refused_until_the_audit_has_succeeded(audited):
    audit = audited.post_audit(as_csv(small_snapshot())).json()
    assert audited.http.get(f"/v1/audits/{audit['id']}/report.html").status_code == 409


def test_a_browser_at_the_apis_report_is_led_to_the_page(audited, visitor):
    assert visitor.get(f"/v1/audits/{audited.audit_id}/report.html").url.path == f"/audits/{audited.audit_id}"


def test_a_report_holds_the_leaderboard_of_its_snapshot(audited, visitor):
    audit = audited.audit({"ratings": FILES["ratings"][1]}, {"accessibility": {"items": 5}})
    request = {"snapshot": audit["snapshot"], "recommenders": ["random", "popular"]}
    benchmark = audited.http.post("/v1/benchmarks", json=request).json()
    audited.finish(benchmark["entries"][0]["audit"])
    rows = audited.get(f"/v1/benchmarks/{benchmark['id']}")["entries"][0]["metrics"]
    overall = {row["name"]: row["value"] for row in rows if not row["group"]}
    page = visitor.read(f"/audits/{audit['id']}")
    assert f"random {overall['coverage']:.1%} {overall['gini']:.3f}" in page and "popular Queued" in page
