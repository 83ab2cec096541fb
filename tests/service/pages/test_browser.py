"""Headless Chromium against `recaudit serve`. Any console error, dialog or outside request fails a test."""

import json
import re
import zipfile

import pytest
from playwright.sync_api import Error, expect

from tests.support.gates import GOOD, GOOD_AGAIN, POLICY, WORSE, Receiver
from tests.support.pages import HOSTILE, chromium
from tests.support.printing import printing_faults
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import S3, Redis, wait_for
from tests.support.service import Served

pytestmark = pytest.mark.server

PHONE = {"width": 360, "height": 720}
WAIT_MILLISECONDS = 60_000
# A first audit compiles the kernels.
AUDIT_MILLISECONDS = 500_000


def csv_file(name, content):
    return {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": content}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        expect.set_options(timeout=WAIT_MILLISECONDS)
        yield browser


@pytest.fixture(scope="module")
def served(browser, tmp_path_factory):
    exports = tmp_path_factory.mktemp("exports")
    settings = {"uri_prefixes": json.dumps([str(exports)]), "allow_private_webhooks": True}
    with Served(tmp_path_factory.mktemp("served"), **settings) as service:
        service.exports = exports
        yield service


@pytest.fixture
def faults():
    return []


@pytest.fixture
def page(browser, served, faults):
    """Signed in, by keyboard alone."""
    page = browser.new_page(base_url=served.url)
    page.set_default_timeout(WAIT_MILLISECONDS)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda sent: sent.url.startswith((served.url, "file:")) or faults.append(sent.url))
    page.goto("/")
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(served.key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Models", exact=True)).to_be_visible()
    yield page
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def hostile_audits(served):
    """Two versions in which the model, a group, a category and every title hold a script."""
    ids = []
    for seed in (0, 1):
        frames = small_snapshot(seed)
        frames["items"]["title"] = HOSTILE + frames["items"]["title"]
        frames["items"]["genres"] = frames["items"]["genres"].str.replace("Drama", "<script>1")
        frames["users"]["gender"] = frames["users"]["gender"].replace("F", "<script>2")
        options = {"group_by": ["gender"], "policy": {"rules": [{"metric": "gini", "max": 0.01}]}}
        ids.append(served.audit(as_csv(frames), options, model="<script>3", version=f"<b>{seed}")["id"])
    return ids


@pytest.mark.soak
def test_someone_uploads_movielens_reads_the_report_and_looks_up_a_pair(real_data, page):
    page.get_by_role("link", name="Upload", exact=True).click()
    page.get_by_label("Name").first.fill("films")
    page.locator("[name=ratings]").set_input_files(real_data / "ml-latest-small" / "ratings.csv")
    page.locator("[name=items]").set_input_files(real_data / "ml-latest-small" / "movies.csv")
    page.get_by_role("button", name="Upload and check").click()
    expect(page.locator("#items")).to_contain_text("Toy Story (1995)")
    page.get_by_role("button", name="Start the audit").click()

    expect(page.locator("#progress")).to_contain_text("The audit is running", timeout=AUDIT_MILLISECONDS)
    page.locator("#verdict, [role=alert]").wait_for(timeout=AUDIT_MILLISECONDS)
    expect(page.locator("#verdict")).to_contain_text("Worst served: niche users")
    expect(page.locator("#provenance")).to_contain_text("610 users, 9,742 items and 100,836 ratings")
    expect(page.locator("#pairs .heat th", has_text="Film-Noir").first).to_be_visible()

    page.get_by_role("link", name="Pair explorer").click()
    page.get_by_label("First item").fill("toy story")
    page.get_by_label("Second item").fill("the silence of the lambs")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Toy Story (1995)").click()
    expect(page.locator("#answer")).to_contain_text("They can appear together")
    expect(page.locator("#answer")).to_contain_text("Toy Story (1995) with Silence of the Lambs, The (1991)")


def test_scripts_in_uploads_stay_text_on_every_page_and_no_page_is_wider_than_a_phone(page, hostile_audits):
    audit = f"/audits/{hostile_audits[1]}"
    page.set_viewport_size(PHONE)
    for address, in_chart in {
        "/": None,
        "/audits": None,
        "/models/<script>3": "<b>1",
        **{f"/models/<script>3/{tab}": None for tab in ("versions", "policy", "waivers", "events")},
        "/monitors/new": None,
        "/webhooks": None,
        "/upload": None,
        audit: "<script>1",
        f"{audit}/compare": "<script>2",
        f"{audit}/explore?a=i0&b=i1": None,
        f"{audit}/share": None,
    }.items():
        assert page.goto(address).ok
        assert page.locator("body script, b").count() == 0, address
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], address
        assert in_chart is None or in_chart in page.locator("svg text").all_text_contents(), address
    page.goto(audit)
    expect(page.locator("#pairs td, #pairs th", has_text=f"{HOSTILE}Film").first).to_be_attached()


def test_the_downloaded_report_is_styled_and_printable_with_no_request(page, hostile_audits, tmp_path):
    page.goto(f"/audits/{hostile_audits[1]}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    download.value.save_as(file := tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    expect(page.locator(".verdict")).to_have_css("display", "flex")
    assert page.pdf().startswith(b"%PDF") and requests == [file.as_uri()]


def test_in_print_nothing_overlaps_and_charts_keep_their_titles(browser, served, hostile_audits):
    """Each shift moves the ends of the pages to other places in the report."""
    html = served.http.get(f"/v1/audits/{hostile_audits[1]}/report.html").text
    page = browser.new_page(bypass_csp=True)
    for paper, shift in (("A4", 0), ("Letter", 0), ("Letter", 400)):
        page.set_content(html.replace("<main>", f'<main style="padding-top: {shift}px">'))
        assert printing_faults(page, paper) == []
    page.close()


def test_a_shared_link_opens_after_signing_out(page, hostile_audits):
    page.goto(f"/audits/{hostile_audits[0]}/share")
    page.get_by_role("button", name="Make a link").click()
    link = page.locator("input[readonly]").input_value()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    page.goto(link)
    expect(page.locator("#verdict")).to_contain_text("This version breaks its release policy")


def test_a_refused_upload_keeps_its_files(page, faults):
    page.goto("/upload")
    ratings = csv_file("r", as_csv(small_snapshot())["ratings"])
    page.locator("[name=ratings]").set_input_files(ratings)
    page.get_by_role("button", name="Upload and check").click()
    page.get_by_label("List length").fill("0")
    page.get_by_role("button", name="Start the audit").click()
    expect(page.locator("#k-fault")).to_contain_text("greater than")
    page.get_by_label("List length").fill("3")
    page.get_by_role("button", name="Start the audit").click()
    expect(page.locator("#provenance")).to_contain_text("r.csv")
    assert "422" in faults.pop()


def test_an_upload_goes_on_after_signing_in_again(page, served):
    page.goto("/upload")
    ratings = csv_file("r", as_csv(small_snapshot())["ratings"])
    page.locator("[name=ratings]").set_input_files(ratings)
    page.context.clear_cookies()
    page.get_by_role("button", name="Upload and check").click()
    with page.expect_popup() as opened:
        page.get_by_role("link", name="sign in on a new tab").click()
    opened.value.get_by_label("API key").fill(served.key)
    opened.value.keyboard.press("Enter")
    expect(opened.value.get_by_role("heading", name="Upload a snapshot")).to_be_visible()
    page.get_by_role("button", name="Upload and check").click()
    expect(page.locator("#ratings")).to_contain_text("Understood")


def test_on_a_phone_chart_text_is_readable_and_a_heat_map_keeps_its_names(page, hostile_audits):
    page.set_viewport_size({"width": 375, "height": 720})
    page.goto(f"/audits/{hostile_audits[1]}")
    size = (
        "text => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getCTM().a, text.getCTM().b)"
    )
    assert min(page.locator("svg text").evaluate_all(f"texts => texts.map({size})")) >= 11
    expect(page.locator(".heat tbody th").first).to_have_css("position", "sticky")


@pytest.fixture(params=[pytest.param("one machine", marks=pytest.mark.soak), "PostgreSQL, Redis and S3"])
def deployed(request, tmp_path):
    if request.param == "one machine":
        yield request.getfixturevalue("served")
        return
    (exports := tmp_path / "exports").mkdir()
    with Redis() as redis, S3() as s3:
        service = Served(
            tmp_path / "data",
            database_url=request.getfixturevalue("postgres").new_database(),
            broker_url=redis.url,
            storage_url=s3.new_bucket(),
            uri_prefixes=json.dumps([str(exports)]),
            allow_private_webhooks=True,
        )
        service.environment |= s3.environment
        service.exports = exports
        with service:
            yield service


def test_a_team_runs_its_gate_through_the_pages_alone(browser, deployed):
    """With no script, and on a phone."""
    page = browser.new_page(base_url=deployed.url, java_script_enabled=False, viewport=PHONE)
    page.set_default_timeout(WAIT_MILLISECONDS)

    def press(name):
        page.get_by_role("button", name=name, exact=True).first.click()

    def follow(*names):
        for name in names:
            page.get_by_role("link", name=name, exact=True).first.click()

    def shows(words, where="main"):
        """Reloads as someone would, for work that goes on behind the page."""
        wait_for(lambda: page.reload() and words in page.locator(where).inner_text(), 120, ignoring=Error)

    def upload(version, files):
        follow("Upload")
        page.get_by_label("Name").first.fill("feed")
        page.get_by_label("Version").last.fill(version)
        for role, content in files.items():
            page.locator(f"[name={role}]").set_input_files(csv_file(role, content))
        press("Upload and check")
        page.get_by_label("gender", exact=True).check()
        press("Start the audit")
        shows("Provenance")

    page.goto("/")
    page.get_by_label("API key").fill(deployed.key)
    press("Sign in")
    upload("good", GOOD)

    follow("Models", "feed", "Policy")
    page.get_by_label("Rules").fill("rules:\n- {metric: gnii, max: 1}\n- {metric: gini}")
    press("Preview")
    expect(page.locator("#policy-fault")).to_contain_text(re.compile("Line 2.*Line 3", re.DOTALL))
    page.get_by_label("Rules").fill(json.dumps(POLICY))
    press("Preview")
    expect(page.locator("#preview")).to_contain_text("Inconclusive")
    press("Save the policy")
    follow("Versions")
    page.get_by_text("Accept or pin").first.click()
    press("Pin as baseline")

    with Receiver() as receiver:
        receiver.start()
        follow("Webhooks")
        page.get_by_label("Address").fill(receiver.url)
        page.get_by_label("Format").select_option("slack")
        page.get_by_label("Model").fill("feed")
        press("Add the webhook")
        press("Send a test")
        wait_for(lambda: receiver.requests, 60)
        upload("worse", WORSE)
        expect(page.locator("#verdict")).to_contain_text("breaks its release policy")
        wait_for(lambda: any(b"Alert firing" in body for *_, body in receiver.requests), 60)

    follow("Compare")
    expect(page.locator("main")).to_contain_text("Hurt most: users with gender = F")
    follow("Share")
    press("Make a link")
    link = page.locator("input[readonly]").input_value()
    assert page.request.get(link).ok
    press("Withdraw")
    assert not page.request.get(link).ok

    follow("Models", "feed")
    page.get_by_text("Close the alert").click()
    press("Close it")
    expect(page.locator("h1")).to_contain_text("Fail")
    follow("Waivers")
    page.get_by_label("Reason").fill("Until the next training")
    press("Add the waiver")
    press("Withdraw")
    follow("Versions")
    page.get_by_text("Accept or pin").first.click()
    page.get_by_label("Reason").first.fill("A known trade-off")
    page.keyboard.press("Enter")
    assert not any(audit["accepted"] for audit in deployed.get("/v1/audits")["data"])
    press("Accept")
    expect(page.locator("main")).to_contain_text("still compared with the pinned one")
    press("Move the pin to worse")
    expect(page.locator("main")).to_contain_text("pinned to feed worse")

    follow("Monitors", "Add a monitor")
    page.get_by_label("Model").first.fill("feed")
    for role, content in GOOD_AGAIN.items():
        page.locator(f"[name={role}]").fill(str(deployed.exports / f"{role}.csv"))
        if role != "ratings":
            (deployed.exports / f"{role}.csv").write_bytes(content)
    page.get_by_role("button", name="Add the monitor").dblclick()
    press("Run now")
    shows("ratings.csv", "#runs")
    (deployed.exports / "ratings.csv").write_bytes(GOOD_AGAIN["ratings"])
    press("Run now")
    shows("Pass", "#runs")
    follow("Edit")
    page.get_by_label("Schedule, as cron").fill("0 0 29 2 *")
    press("Save the monitor")
    follow("Monitors")
    expect(page.locator("#monitors tbody tr")).to_have_count(1)
    expect(page.locator("#monitors")).to_contain_text("29 Feb")
    follow("feed")
    page.get_by_text("Delete the monitor", exact=True).click()
    press("Yes, delete the monitor")
    expect(page.locator("main")).to_contain_text("No monitors yet")

    follow("Models", "feed", "Record")
    for event in (
        "Closed the alert",
        "Accepted version worse, which failed",
        "in place of version good",
        "Withdrew the",
    ):
        expect(page.locator("table")).to_contain_text(event)
    with page.expect_download() as download:
        press("Download the evidence")
    assert zipfile.is_zipfile(download.value.path())
    page.close()


def test_the_api_docs_load_from_the_service_itself(page):
    page.get_by_role("link", name="API").click()
    expect(page.locator(".opblock-summary-path[data-path$='report.html']")).to_be_visible()
    assert page.locator(".opblock-summary-path[data-path='/sign-in']").count() == 0
