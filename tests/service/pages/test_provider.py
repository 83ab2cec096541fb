"""Sign-in through OpenID Connect, in Chromium, against a provider on loopback."""

import io
import threading
import time
import zipfile
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from pydantic import ValidationError
from sqlalchemy import update
from werkzeug.serving import make_server

from recaudit_service.pages.tables import SignIn
from recaudit_service.platform.database import now
from recaudit_service.platform.settings import Settings
from tests.support.gates import BY_GENDER, POLICY, WORSE
from tests.support.pages import HOSTILE, Visitor, chromium, text_of
from tests.support.provider import ADA, CLIENT_ID, CLIENT_SECRET, Provider
from tests.support.servers import free_port
from tests.support.service import LocalService

pytestmark = pytest.mark.server

NAME = "Ada Example <ada@example.com>"
GROUPS = {
    "reviewers": {"default": ["read", "write", "approve"]},
    "readers": {"default": ["read"]},
    "news": {"news": ["read"]},
    "blind": {"default": ["approve"]},
}
CLIENT = {"oidc_client_id": CLIENT_ID, "oidc_client_secret": CLIENT_SECRET, "oidc_groups": GROUPS}


@pytest.fixture(scope="module")
def running_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    return running_provider


@pytest.fixture(scope="module")
def site(tmp_path_factory, running_provider):
    service = LocalService(tmp_path_factory.mktemp("people"), oidc_issuer=running_provider.issuer, **CLIENT)
    server = make_server("127.0.0.1", 0, service.app, threaded=True)
    service.url = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield service
    server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        expect.set_options(timeout=30_000)
        yield browser


@pytest.fixture(scope="module")
def browsers(browser, site):
    """Two, which share no cookies. Opening one takes longer than most of these tests."""
    return [browser.new_page(base_url=site.url) for _ in range(2)]


@pytest.fixture
def page(browsers, provider):
    for each in browsers:
        each.context.clear_cookies()
    return browsers[0]


@pytest.fixture
def other(browsers, page):
    return browsers[1]


def sign_in(page, path="/sign-in"):
    page.goto(path)
    page.get_by_role("link", name="Sign in with your organisation").click()
    page.get_by_role("link", name="It is me").click()
    page.wait_for_selector("header.bar")


def is_signed_in(page):
    return page.request.get("/audits", max_redirects=0).status == 200


def let_time_pass(site):
    with site.backend.database.write() as session:
        session.execute(update(SignIn).values(expires_at=now() - timedelta(seconds=1)))


def test_what_a_person_decides_is_recorded_under_their_name(page, site):
    site.http.put("/v1/models/feed/policy", json=POLICY)
    audit_id = site.audit(WORSE, BY_GENDER, model="feed", version="1")["id"]
    sign_in(page, "/models/feed/waivers")
    assert page.url == f"{site.url}/models/feed/waivers"

    def post(path, **fields):
        token = page.locator("[name=csrf_token]").first.get_attribute("value")
        assert page.request.post(path, form={"csrf_token": token, **fields}, max_redirects=0).status == 303

    until = f"{now() + timedelta(days=9):%Y-%m-%d}"
    post("/models/feed/waivers", metric="gini", reason="Known", until=until)
    post("/models/feed/versions", action="accept", audit=audit_id, reason="Meant")
    post("/models/feed/policy", policy="starter", action="save")

    assert site.get(f"/v1/audits/{audit_id}")["accepted"]["person"] == NAME
    assert [each["person"] for each in site.get("/v1/models/feed/waivers")["data"]] == [NAME]
    assert [each["person"] for each in site.get("/v1/models/feed/policy/versions")["data"]] == [NAME, None]
    assert [each["person"] for each in site.get("/v1/events", model="feed")["data"]] == [NAME] * 3 + [None]
    for path in (
        "/models/feed/waivers",
        "/models/feed/versions",
        "/models/feed/events",
        f"/audits/{audit_id}",
    ):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(NAME)
    with zipfile.ZipFile(io.BytesIO(site.http.get("/v1/models/feed/evidence").content)) as evidence:
        sections = evidence.read("index.html").decode().split("<section>")[1:]
    assert [NAME in text_of(each) for each in sections] == [True, True, True, False, True]


SPOILED = {
    "a wrong state": ("redirect", {"state": "another"}, "not started in this browser"),
    "a wrong nonce": ("claims", {"nonce": "another"}, "did not confirm"),
    "no nonce": ("claims", {"nonce": None}, "did not confirm"),
    "another audience": ("claims", {"aud": "another", "azp": CLIENT_ID}, "did not confirm"),
    "another issuer": ("claims", {"iss": "https://other.example"}, "did not confirm"),
    "an expired token": ("claims", {"exp": int(time.time()) - 90}, "did not confirm"),
    "no token": ("token", {"id_token": None, "userinfo": ADA}, "did not confirm"),
    "a damaged token": ("token", {"id_token": "not.a.token"}, "did not confirm"),
    "a refusal": ("redirect", {"error": "access_denied"}, "did not confirm"),
    "no mapped group": ("claims", {"groups": ["sales", "blind"], "name": HOSTILE}, "is in no group"),
    "no groups at all": ("claims", {"groups": None}, "is in no group"),
}


@pytest.mark.parametrize("fault", SPOILED)
def test_a_spoiled_answer_signs_nobody_in(page, provider, fault):
    part, changes, message = SPOILED[fault]
    getattr(provider, part).update(changes)
    sign_in(page)
    expect(page.get_by_role("alert")).to_contain_text(message)
    assert not is_signed_in(page)


def test_a_token_under_another_key_signs_nobody_in(page, provider):
    provider.signing_key = provider.other_key
    sign_in(page)
    expect(page.get_by_role("alert")).to_contain_text("did not confirm")


def test_the_way_back_works_only_in_the_browser_that_left(page, other):
    page.goto("/sign-in/provider")
    other.goto(page.get_by_role("link").get_attribute("href"))
    assert not is_signed_in(other)
    page.get_by_role("link").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_a_sign_in_renews_itself_until_the_person_loses_their_group(page, other, site, provider):
    sign_in(page)
    provider.asks_user = False
    let_time_pass(site)
    page.goto("/audits?model=feed")
    page.wait_for_url(f"{site.url}/audits?model=feed")
    provider.claims["groups"] = ["readers"]
    other.goto("/sign-in/provider")
    page.goto("/audits")
    expect(page.get_by_role("navigation", name="Main")).not_to_contain_text("Upload")

    provider.claims["groups"] = []
    page.goto("/sign-in/provider")
    assert not is_signed_in(page) and not is_signed_in(other)
    other.goto("/audits")
    expect(other.get_by_role("alert")).to_contain_text(f"{NAME} is in no group")
    assert site.get("/v1/events")["data"][0]["type"] == "person.removed"
    provider.claims["groups"] = ["readers"]
    page.goto("/sign-in/provider")
    assert is_signed_in(page) and not is_signed_in(other)


def test_a_person_with_two_projects_chooses_and_old_forms_cannot_follow(page, site, provider):
    provider.claims["groups"] = ["reviewers", "news"]
    sign_in(page, "/audits")
    token = page.locator("[name=csrf_token]").first.get_attribute("value")
    page.get_by_role("button", name="news").click()
    page.wait_for_url(f"{site.url}/audits")
    expect(page.locator("header.bar")).to_contain_text("news")
    assert page.request.get("/models/feed").status == 404
    assert (
        page.request.post("/sign-in/project", form={"csrf_token": token, "project": "default"}).status == 400
    )


def test_groups_may_be_nested_and_come_from_userinfo(page, site, provider, monkeypatch):
    monkeypatch.setattr(site.backend.settings, "oidc_groups_claim", "realm.roles")
    provider.userinfo = {"sub": "somebody else", "realm": {"roles": ["readers"]}}
    sign_in(page)
    assert not is_signed_in(page)
    del provider.userinfo["sub"]
    sign_in(page)
    assert is_signed_in(page)


@pytest.mark.parametrize("endpoint", ["token", "jwks"])
def test_a_provider_that_fails_halfway_is_named(page, provider, endpoint):
    provider.down = [endpoint]
    sign_in(page)
    expect(page.get_by_role("alert")).to_contain_text("provider is not answering")
    assert not is_signed_in(page)


def test_a_provider_that_is_down_stops_only_new_sign_ins(page, other, site, monkeypatch):
    sign_in(page)
    monkeypatch.setattr(site.backend.settings, "oidc_issuer", f"http://127.0.0.1:{free_port()}")
    assert other.goto("/sign-in/provider").status == 503
    expect(other.get_by_role("alert")).to_contain_text("provider is not answering")
    assert is_signed_in(page) and site.http.get("/v1/audits").is_success


def test_keys_sign_in_only_while_the_operator_allows_it(site, monkeypatch):
    refused = Visitor(site).submit("/sign-in", key=site.key)
    assert refused.status_code == 403 and 'name="key"' not in refused.text
    monkeypatch.setattr(site.backend.settings, "oidc_allow_keys", True)
    visitor = Visitor(site, site.key)
    monkeypatch.undo()
    assert visitor.get("/audits").url.path == "/sign-in"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (CLIENT, "also needs RECAUDIT_OIDC_ISSUER"),
        (CLIENT | {"oidc_issuer": "http://login.example"}, "must begin with https://"),
        (
            CLIENT | {"oidc_issuer": "https://login.example", "oidc_groups": {"a": {"b": ["all"]}}},
            "'approve'",
        ),
    ],
)
def test_a_faulty_set_up_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause) as refusal:
        Settings(**settings)
    assert CLIENT_SECRET not in str(refusal.value)
