from datetime import timedelta

import pytest
from sqlalchemy import select, update

from recaudit_service.app import create_app
from recaudit_service.pages.tables import SignIn
from recaudit_service.platform.database import now
from recaudit_service.tenancy.tables import ApiKey
from tests.support.pages import Visitor, text_of
from tests.support.service import LocalService

OPEN_TO_ALL = ("access", "assets", "sharing")


def page_addresses(service, method):
    """Every guarded page, with a made-up value for each part of its path."""
    routes = service.app.url_map.bind("localhost")
    return [
        routes.build(rule.endpoint, dict.fromkeys(rule.arguments, "x"), method)
        for rule in service.app.url_map.iter_rules()
        if method in rule.methods
        and service.app.view_functions[rule.endpoint].__module__.startswith("recaudit_service.pages")
        and not rule.rule.startswith("/v1/")
        and rule.endpoint.split(".")[0] not in OPEN_TO_ALL
    ]


def is_signed_in(visitor):
    return visitor.get("/audits").url.path == "/audits"


def test_every_page_asks_a_stranger_to_sign_in(service):
    stranger = Visitor(service)
    pages, forms = page_addresses(service, "GET"), page_addresses(service, "POST")
    assert "/audits/x/explore" in pages and "/upload" in forms
    assert {stranger.get(address).url.path for address in pages} == {"/sign-in"}
    assert {stranger.submit(address).url.path for address in forms} == {"/sign-in"}


def test_every_form_needs_its_own_browsers_token_and_the_write_scope(service):
    writer, reader = Visitor(service, service.key), Visitor(service, service.new_key(scopes=["read"]))
    anothers_token = reader.get("/sign-in").text.split('name="csrf_token" value="')[1].split('"')[0]
    for address in page_addresses(service, "POST"):
        assert reader.submit(address).status_code == 403
    for address in [*page_addresses(service, "POST"), "/sign-in", "/sign-out"]:
        for fields in ({}, {"csrf_token": anothers_token}):
            refused = writer.post(address, data=fields)
            assert refused.status_code == 400 and "Reload its page" in refused.text


def test_the_cookie_is_hidden_from_scripts_and_does_not_open_the_api(service):
    visitor = Visitor(service)
    cookie = visitor.submit("/sign-in", key=f" {service.key}\n").history[0].headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie and "Secure" not in cookie
    assert is_signed_in(visitor)
    assert visitor.get("/v1/audits").status_code == 401


def test_the_cookie_keeps_to_https_when_the_service_is_there(tmp_path):
    service = LocalService(tmp_path, public_url="https://audits.example")
    assert "Secure" in Visitor(service).get("/sign-in").headers["Set-Cookie"]


def test_a_refused_key_is_told_why(service):
    for key, cause in [("guess", "unknown"), (service.new_key(scopes=["write"]), "lacks the read scope")]:
        visitor = Visitor(service)
        assert cause in text_of(visitor.submit("/sign-in", key=key).text)
        assert not is_signed_in(visitor)


def test_signing_in_leads_back_to_the_page_that_was_wanted(service):
    visitor = Visitor(service)
    form = visitor.get("/audits", params={"model": "é & b?"}).url
    arrived = visitor.submit(form, key=service.key).url
    assert (arrived.path, arrived.params["model"]) == ("/audits", "é & b?")


@pytest.mark.parametrize(
    "wanted", ["//other.example", "/%5Cother.example", "/%09/other.example", "https://x"]
)
def test_signing_in_never_leads_to_another_site(service, wanted):
    response = Visitor(service).submit(f"/sign-in?next={wanted}", key=service.key)
    assert response.history[0].headers["Location"] == "/"


@pytest.mark.parametrize(
    "ending",
    [update(ApiKey).values(revoked_at=now()), update(SignIn).values(expires_at=now() - timedelta(1))],
)
def test_a_session_ends_when_its_key_is_revoked_or_its_time_is_up(service, ending):
    visitor = Visitor(service, service.key)
    with service.backend.database.write() as session:
        session.execute(ending)
    assert not is_signed_in(visitor)


def test_signing_out_ends_copies_of_the_cookie_too(service):
    visitor, copy = Visitor(service, service.key), Visitor(service)
    copy.cookies.update(visitor.cookies)
    assert is_signed_in(copy)
    visitor.submit("/sign-out")
    assert not is_signed_in(copy)
    with service.backend.database.read() as session:
        assert not session.scalars(select(SignIn)).all()


def test_a_session_holds_in_another_process_but_not_in_another_installation(any_service, tmp_path):
    visitor = Visitor(any_service, any_service.key)
    first_secret, any_service.app = any_service.app.secret_key, create_app(any_service.backend)
    after_restart = Visitor(any_service)
    after_restart.cookies.update(visitor.cookies)
    assert is_signed_in(after_restart)
    other = LocalService(tmp_path / "other")
    Visitor(other).get("/sign-in")
    assert other.app.secret_key not in (None, first_secret)


def test_pages_allow_no_inline_or_foreign_code(service):
    visitor = Visitor(service, service.key)
    for address in ("/sign-in", "/upload", "/no-such-page"):
        policy = visitor.get(address).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "http" not in policy


def test_errors_are_pages_for_browsers_and_problem_documents_for_programs(service):
    page = Visitor(service).get("/no-such-page")
    assert page.status_code == 404 and "Go to the models" in text_of(page.text)
    assert service.http.get("/no-such-page").json()["code"] == "not_found"
