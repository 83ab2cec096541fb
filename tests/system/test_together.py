"""A whole deployment: PostgreSQL, Redis and S3 behind a TLS proxy, with alerts that go to Slack."""

import io
import json
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import httpx
import pandas as pd
import psycopg
import pytest
from playwright.sync_api import expect

from tests.support.cluster import Cluster
from tests.support.gates import BY_GENDER, GOOD, GOOD_AGAIN, POLICY, WORSE, created
from tests.support.pages import chromium
from tests.support.proxies import Authority, HttpProxy
from tests.support.servers import S3, Redis, wait_for
from tests.support.slack import Slack


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, authority):
    with ExitStack() as stack:
        s3, broker = stack.enter_context(S3()), stack.enter_context(Redis())
        proxy = stack.enter_context(HttpProxy(None, authority.server_context("localhost")))
        public_url, exports = f"https://localhost:{proxy.port}", s3.new_bucket()
        cluster = Cluster(
            tmp_path_factory.mktemp("site"),
            s3.environment | {"SSL_CERT_FILE": str(authority.file)},
            database_url=postgres.new_database(),
            broker_url=broker.url,
            storage_url=s3.new_bucket(),
            public_url=public_url,
            uri_prefixes=json.dumps([exports]),
            allow_private_webhooks=True,
        )
        proxy.upstream = stack.enter_context(cluster).port
        cluster.s3, cluster.exports, cluster.public_url = s3, exports, public_url
        cluster.migrate()
        cluster.start("api", "worker", "scheduler")
        cluster.wait_until_ready()
        yield cluster


@contextmanager
def slack_hook(site, tls, pause=0, **fields):
    with Slack(tls, pause) as slack:
        webhook = created(site, "/v1/webhooks", url=slack.url, format="slack", **fields)
        yield slack, f"/v1/webhooks/{webhook['id']}"
        site.http.delete(f"/v1/webhooks/{webhook['id']}")


def test_a_browser_signs_in_uploads_and_shares_without_leaving_the_public_address(site):
    with chromium() as browser:
        expect.set_options(timeout=120_000)
        owner, stranger = (
            browser.new_page(base_url=site.public_url, ignore_https_errors=True) for _ in range(2)
        )
        asked, faults = [], []
        for page in (owner, stranger):
            page.on("request", lambda request: asked.append(request.url))
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        owner.goto("/upload")
        owner.get_by_label("API key").fill(site.key)
        owner.keyboard.press("Enter")
        owner.get_by_label("Name").first.fill("shop")
        (cookie,) = owner.context.cookies()
        assert cookie["secure"] and cookie["httpOnly"]
        for role, content in GOOD.items():
            file = {"name": f"{role}.csv", "mimeType": "text/csv", "buffer": content}
            owner.locator(f"[name={role}]").set_input_files(file)
        owner.get_by_role("button", name="Upload and check").click()
        owner.get_by_role("button", name="Start the audit").click()
        expect(owner.locator("#verdict")).to_be_visible()
        owner.get_by_role("link", name="Share", exact=True).click()
        owner.get_by_role("button", name="Make a link").click()
        stranger.goto(owner.locator("input[readonly]").input_value())
        expect(stranger.locator("#verdict")).to_be_visible()

        # The router itself redirects the doubled slash.
        for address in ("/", "/audits", "/models/shop", "/monitors", "/models//shop"):
            assert owner.goto(address).ok
            assert site.url not in owner.content()
        owner.get_by_role("button", name="Sign out").click()
        expect(owner.get_by_label("API key")).to_be_visible()
    assert [url for url in asked if not url.startswith(f"{site.public_url}/")] == [] and faults == []


def test_a_link_from_the_api_opens_at_the_public_address_with_no_key(site, authority):
    audit_id = site.audit(GOOD, model="linked")["id"]
    link = site.http.post(f"/v1/audits/{audit_id}/share-links").json()["url"]
    assert link.startswith(f"{site.public_url}/shared/")
    with httpx.Client(verify=authority.client_context(), trust_env=False, timeout=120) as stranger:
        assert 'id="verdict"' in stranger.get(link).raise_for_status().text
        assert stranger.get(link[:-3]).status_code == 403


def export(site, files):
    """As a pipeline would: the lists as a folder of Parquet parts, and the rest as single files."""
    inputs = {role: {"uri": f"{site.exports}/feed/{role}.csv"} for role in files.keys() - {"recommendations"}}
    for role, source in inputs.items():
        site.s3.put(source["uri"], files[role])
    lists, folder = pd.read_csv(io.BytesIO(files["recommendations"])), f"{site.exports}/feed/lists/"
    for number, part in enumerate((lists[:300], lists[300:])):
        site.s3.put(f"{folder}part-{number}.parquet", part.to_parquet(index=False))
    site.s3.put(f"{folder}_SUCCESS", b"")
    return inputs | {"recommendations": {"uri": folder}}


def test_a_monitor_of_files_on_s3_tells_slack_when_a_version_fails_and_recovers(site, authority):
    settings = {"cron": "0 0 29 2 *", "options": BY_GENDER, "policy": POLICY, "inputs": export(site, GOOD)}
    runs = f"/v1/monitors/{created(site, '/v1/monitors', model='feed', **settings)['id']}/runs"

    def scheduled_run():
        before = len(site.get(runs)["data"])
        with psycopg.connect(site.environment["RECAUDIT_DATABASE_URL"]) as connection:
            connection.execute("UPDATE monitors SET next_run_at = now() - interval '1 second'")
        wait_for(lambda: len(site.get(runs)["data"]) > before)
        wait_for(lambda: site.get(runs)["data"][0]["status"] not in ("queued", "running"))
        run = site.get(runs)["data"][0]
        assert run["status"] == "succeeded", run
        return run | {"verdict": site.finish(run["audit"])["verdict"]}

    events = ["alert.firing", "alert.resolved"]
    with slack_hook(site, authority.server_context("localhost"), events=events, model="feed") as (slack, _):
        first, again = scheduled_run(), scheduled_run()
        assert (first["verdict"], again["unchanged"], again["audit"]) == (
            "inconclusive",
            True,
            first["audit"],
        )
        export(site, WORSE)
        worse = scheduled_run()
        export(site, GOOD_AGAIN)
        assert (worse["verdict"], scheduled_run()["verdict"]) == ("fail", "pass")
        wait_for(lambda: len(slack.messages) == 2, 60)
    firing, resolved = slack.messages
    assert firing["text"].startswith("Alert firing: feed") and "gender = F" in firing["text"]
    assert f"<{site.public_url}/audits/{worse['audit']}|" in firing["blocks"][-1]["text"]["text"]
    assert resolved["text"].startswith("Alert resolved: feed")
    assert len(site.get("/v1/audits", model="feed")["data"]) == 3


def test_slack_is_left_alone_for_as_long_as_it_asks_and_for_good_once_archived(site, authority):
    # Longer than the first pause between tries. The model's name is longer than a header may be.
    model, tls = "m" * 200, authority.server_context("localhost")
    with slack_hook(site, tls, pause=8, events=["audit.finished"], model=model) as (slack, webhook):
        for _ in range(2):
            site.http.post(f"/v1/audits/{site.post_audit(GOOD, model=model).json()['id']}/cancel")
        wait_for(lambda: len(slack.messages) == 2, 60)
        waits = [later - at for (at, status), (later, _) in pairwise(slack.answers) if status == 429]
        assert len(waits) == 1 and waits[0] >= 8

        slack.archived = True
        site.audit(GOOD, model=model)
        wait_for(lambda: site.get(webhook)["disabled_at"], 60)
        site.audit(GOOD, model=model)
        assert site.get(f"{webhook}/deliveries", status="pending")["data"] == []
        assert [status for _, status in slack.answers] == [200, 429, 200, 410]


@pytest.mark.parametrize("fault", ["another name", "another authority"])
def test_nothing_is_sent_to_a_receiver_with_a_wrong_certificate(site, authority, tmp_path, fault):
    issuer, name = (
        (authority, "other.example") if fault == "another name" else (Authority(tmp_path), "localhost")
    )
    with slack_hook(site, issuer.server_context(name)) as (slack, webhook):
        site.http.post(f"{webhook}/test").raise_for_status()
        (delivery,) = wait_for(lambda: site.get(f"{webhook}/deliveries", status="failed")["data"], 60)
    assert "CERTIFICATE_VERIFY_FAILED" in delivery["attempts"][0]["error"] and slack.answers == []
