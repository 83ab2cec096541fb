"""Walks the app's own table of routes, so a new route is covered without being listed here."""

import io
import re
import zipfile

import pytest
from sqlalchemy import select

from recaudit_service.platform.database import Base
from recaudit_service.tenancy.keys import SCOPES
from tests.support.furnished import FILES, MODEL, MONITOR, POLICY, WAIVER, WEBHOOK, furnish
from tests.support.service import LocalService

pytestmark = pytest.mark.slow

PUBLIC = re.compile(r"/(healthz|readyz|openapi\.yaml|docs.*|static/.*|sign-in.*|sign-out|shared/.*)")
NEEDS_USERS = re.compile(r"GET .*/users|POST /v1/erasures")
WITHOUT_BODY = ("cancel", "resolve", "share-links", "pause", "resume", "run", "enable", "rotate", "test")
QUERIES = {"certificate": "?item=i1&item=i2"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    return LocalService(tmp_path_factory.mktemp("routes"), allow_private_webhooks=True)


@pytest.fixture(scope="module")
def ids(service):
    return furnish(service)


@pytest.fixture(scope="module")
def routes(service, ids):
    """The method and address of every route that is not public, aimed at the furnished project's rows."""
    found = []
    for rule in service.app.url_map.iter_rules():
        if not PUBLIC.fullmatch(rule.rule):
            path = re.sub(r"<(?:\w+:)?(\w+)>", lambda name: ids[name[1]], rule.rule)
            query = QUERIES.get(path.rpartition("/")[2], "")
            found += [(method, path + query) for method in sorted(rule.methods - {"OPTIONS"})]
    assert len(found) > 80
    return found


def of_the_api(routes):
    return [(method, path) for method, path in routes if path.startswith(("/v1/", "/metrics"))]


def call(client, ids, method, path):
    """Sends a body that the route would accept, so that a refusal is about the key."""
    bodies = {
        "policy": POLICY,
        "verdict": POLICY,
        "baseline": {"audit": ids["audit_id"]},
        "monitors": MONITOR,
        "waivers": WAIVER,
        ids["monitor_id"]: MONITOR,
        "backfill": {"start": "2026-01-01", "end": "2026-01-02"},
        "webhooks": WEBHOOK,
        "erasures": {"user_ids": ["u1"]},
    }
    body = bodies.get(path.rpartition("/")[2], {"inputs": {"ratings": {"file": ids["file_id"]}}})
    takes_none = path.endswith(WITHOUT_BODY) or method not in ("POST", "PUT")
    return client.request(method, path, json=None if takes_none else body)


def rows_of_the_project(service):
    tables = [table for table in Base.metadata.sorted_tables if "project_id" in table.c]
    projects = Base.metadata.tables["projects"]
    own = select(projects.c.id).where(projects.c.name == "default").scalar_subquery()
    with service.backend.database.read() as session:
        found = {
            table.name: session.execute(select(table).where(table.c.project_id == own)).all()
            for table in tables
            if table.name not in ("request_counts", "api_keys")
        }
    # The tests make keys as they go.
    return found | {"events": [event for event in found["events"] if event.type != "key.created"]}


@pytest.fixture
def unchanged(service, ids):
    before = rows_of_the_project(service)
    yield
    assert rows_of_the_project(service) == before


def test_the_owner_reads_every_route(service, ids, routes):
    answers = {
        path: service.http.get(path).status_code for method, path in of_the_api(routes) if method == "GET"
    }
    assert answers == dict.fromkeys(answers, 200)


@pytest.mark.parametrize("key", [None, "ra_not-a-key"])
def test_without_a_valid_key_the_api_answers_401_and_pages_ask_to_sign_in(
    service, ids, routes, unchanged, key
):
    for route in routes:
        answer = call(service.client(key), ids, *route)
        if route in of_the_api(routes):
            assert answer.status_code == 401, route
        else:
            assert answer.status_code == 303 and answer.headers["Location"].startswith("/sign-in"), route


@pytest.mark.parametrize("lacking", SCOPES)
def test_a_key_does_nothing_outside_its_scopes(service, ids, routes, unchanged, lacking):
    client = service.client(service.new_key(scopes=set(SCOPES) - {lacking}))
    for method, path in of_the_api(routes):
        needs = {"read" if method in ("GET", "HEAD") else "write"}
        needs |= {"users"} if NEEDS_USERS.fullmatch(f"{method} {path}") else set()
        # These two answer with what is in a report.
        needs |= {"read"} if path.endswith(("/verdict", "/share-links")) else set()
        if lacking in needs:
            assert call(client, ids, method, path).status_code == 403, (method, path)
        elif lacking == "users" and method == "GET":
            assert not re.search(r"\bu\d\d\b", readable(client.get(path))), path


def readable(response):
    """Packed bytes hide what they hold, and spell an id by chance."""
    if not response.content.startswith(b"PK"):
        return response.text
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return "\n".join(archive.read(name).decode() for name in archive.namelist())


def test_another_projects_key_sees_and_changes_nothing(service, ids, routes, unchanged):
    stranger = service.client(service.new_key("other"))
    reads = [route for route in of_the_api(routes) if route[0] in ("GET", "HEAD")]
    writes = [route for route in of_the_api(routes) if route not in reads]
    # A model's name is no secret in a write, which makes the stranger a model of that name.
    for walk, secrets in ((reads, set(ids.values())), (writes, set(ids.values()) - {MODEL})):
        for method, path in walk:
            answer = call(stranger, ids, method, path)
            if any(secret in path for secret in secrets):
                assert answer.status_code == 404, (method, path)
            elif answer.is_success:
                assert not any(secret in answer.text for secret in secrets), (method, path)


def test_another_project_cannot_name_a_row_in_a_body_or_a_query(service, ids, unchanged):
    stranger = service.client(service.new_key("third"))
    own = {"inputs": {"ratings": {"rows": [{"user_id": 1, "item_id": 2}]}}}
    answers = [
        stranger.post("/v1/audits", json={"snapshot": ids["snapshot_id"]}),
        stranger.post("/v1/audits", json={"inputs": {"ratings": {"file": ids["file_id"]}}}),
        stranger.post("/v1/audits", json=own | {"baseline": ids["audit_id"]}),
        stranger.put(f"/v1/models/{MODEL}/baseline", json={"audit": ids["audit_id"]}),
    ]
    assert [answer.status_code for answer in answers] == [404] * 4


def test_no_route_ignores_a_parameter_or_a_body(service, routes, unchanged):
    for method, path in (route for route in routes if route[1].startswith("/v1/")):
        assert service.http.request(method, path, params={"surplus": 1}).status_code == 422, (method, path)
        if (method == "POST" and path.endswith(WITHOUT_BODY)) or method in ("GET", "DELETE"):
            answer = service.http.request(method, path, json={"expires_in_seconds": 60})
            assert answer.status_code == 422 and "takes no body" in answer.text, (method, path)


def test_a_value_that_would_be_passed_over_is_refused(service, ids):
    audit = f"/v1/audits/{ids['audit_id']}"
    twice = [("ratings", ("r.csv", FILES["ratings"])), ("model", (None, "a")), ("model", (None, "b"))]
    answers = [
        service.http.get("/v1/audits?model=a&model=b"),
        service.http.get(f"{audit}/items?format=csv&limit=5"),
        service.http.post("/v1/audits", files=twice),
    ]
    assert [answer.status_code for answer in answers] == [422] * 3
    assert service.http.post(f"{audit}/share-links", json={}).status_code == 201
