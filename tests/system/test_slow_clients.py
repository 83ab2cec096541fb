"""One client, however slow or wrong, does not hurt the others."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPResponse
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.cluster import Cluster
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import wait_for
from tests.support.service import KEY, Served

STALL_SECONDS = 2
AUTHORIZED = f"Host: api\r\nAuthorization: Bearer {KEY}\r\n"
LONG = "Content-Length: 100000\r\n\r\n"
FORM = (
    f"Content-Type: multipart/form-data; boundary=b\r\n{LONG}"
    '--b\r\nContent-Disposition: form-data; name="ratings"; filename="r.csv"\r\n\r\nuser_id'
)
UPLOADS = {
    "raw": f"POST /v1/files HTTP/1.1\r\n{AUTHORIZED}{LONG}user_id",
    "chunked": f"POST /v1/files HTTP/1.1\r\n{AUTHORIZED}Transfer-Encoding: chunked\r\n\r\nff\r\nuser_id",
    "form": f"POST /v1/audits HTTP/1.1\r\n{AUTHORIZED}{FORM}",
    "json": f"POST /v1/audits HTTP/1.1\r\n{AUTHORIZED}Content-Type: application/json\r\n{LONG}{{",
    "sign-in": "POST /sign-in HTTP/1.1\r\nHost: api\r\nContent-Type: application/x-www-form-urlencoded\r\n"
    "Content-Length: 100\r\n\r\nkey=",
}
OTHER_STALLS = {
    "silent": "",
    "half a head": "GET /v1/audits HTTP/1.1\r\nHo",
    "refused": f"POST /v1/files HTTP/1.1\r\nHost: api\r\n{LONG}user_id",
    "never closes": "GET /healthz HTTP/1.1\r\nHost: api\r\nConnection: close\r\n\r\n",
}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """`recaudit api`, with little patience."""
    folder = tmp_path_factory.mktemp("api")
    with Cluster(folder, data_dir=folder / "data", stall_seconds=STALL_SECONDS) as cluster:
        cluster.migrate()
        cluster.start("api")
        wait_for(lambda: cluster.http.get("/healthz"), ignoring=httpx.TransportError)
        yield cluster


def begin(service, text):
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=30)
    connection.sendall(text.encode())
    return closing(connection)


def answer(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, response.getheader("Content-Type"), response.read()


def assert_others_are_served(service):
    """Each on a new connection, which the server's main loop must accept."""
    for path in ("/healthz", "/readyz", "/v1/audits") * 3:
        response = service.http.get(path, headers={"Connection": "close"}, timeout=20)
        assert response.status_code == 200


def test_serve_runs_an_audit_beside_hundreds_of_stalled_clients(tmp_path):
    with Served(tmp_path, stall_seconds=3600) as service, ExitStack() as stalled:
        for text in [*UPLOADS.values(), *OTHER_STALLS.values()] * 40:
            stalled.enter_context(begin(service, text))
        wait_for(lambda: len(list(tmp_path.glob("storage/scratch/*/files/*.upload"))) == 80, 30)
        assert_others_are_served(service)
        assert service.audit(as_csv(small_snapshot()))["status"] == "succeeded"


def test_stalled_uploads_get_408_and_leave_nothing_while_others_are_served(api):
    files = api.get("/v1/files")
    with ExitStack() as stalled:
        uploads = [stalled.enter_context(begin(api, text)) for text in [*UPLOADS.values()] * 40]
        assert_others_are_served(api)
        for connection in uploads:
            status, _, body = answer(connection)
            assert (status, json.loads(body)["code"]) == (408, "request_timeout")
        # The server is now closing 200 connections whose clients do not answer.
        assert_others_are_served(api)
    assert api.get("/v1/files") == files
    assert not list(api.folder.glob("data/storage/scratch/*"))


def test_an_upload_that_keeps_moving_may_take_longer_than_a_stall(api):
    with begin(api, f"POST /v1/files HTTP/1.1\r\n{AUTHORIZED}Content-Length: 10\r\n\r\n") as connection:
        for digit in b"0123456789":
            time.sleep(STALL_SECONDS / 5)
            connection.sendall(bytes([digit]))
        status, _, body = answer(connection)
    assert (status, json.loads(body)["size"]) == (201, 10)


def test_a_refused_upload_does_not_cost_its_client_the_next_request(api):
    for _ in range(10):
        refusal = api.http.post("/v1/files?unknown=1", content=bytes(2**22))
        assert (refusal.status_code, refusal.headers["Connection"]) == (422, "close")
        assert api.http.post("/v1/files", content=b"small").headers["Connection"] == "keep-alive"


def test_headers_must_be_whole_in_time_however_they_trickle(api):
    with begin(api, "GET /healthz HTTP/1.1\r\nX: ") as connection, pytest.raises(ConnectionError):
        for _ in range(300):
            time.sleep(0.1)
            connection.sendall(b"x")


def test_clients_that_do_not_read_hold_up_nobody(api):
    # More answers than the kernel's buffers take.
    requests = "GET /docs/js/swagger-ui-bundle.js HTTP/1.1\r\nHost: api\r\n\r\n" * 10
    assert len(api.http.get("/docs/js/swagger-ui-bundle.js").content) > 10**6
    with ExitStack() as stalled:
        for _ in range(40):
            stalled.enter_context(begin(api, requests))
        assert_others_are_served(api)


def test_parallel_requests_far_beyond_the_turns_all_end_well(api):
    with ThreadPoolExecutor(60) as pool:
        answers = pool.map(lambda n: api.http.post("/v1/files", content=b"%d" % n * 10**5), range(60))
    assert {each.status_code for each in answers} == {201}


@pytest.mark.parametrize(
    ("head", "status", "code"),
    [
        (f"GET /v1/audits?model={'x' * 9000} HTTP/1.1\r\n", 414, "uri_too_long"),
        (f"GET /v1/audits HTTP/1.1\r\nX: {'x' * 9000}\r\n", 431, "headers_too_large"),
        ("GET /v1/audits HTTP/1.1\r\nNo colon\r\n", 400, "bad_request"),
        ("nonsense\r\n", 400, "bad_request"),
    ],
    ids=["long line", "long header", "broken header", "not HTTP"],
)
def test_what_the_server_itself_refuses_gets_a_problem_document(api, head, status, code):
    with begin(api, f"{head}Host: api\r\n\r\n") as connection:
        got, media_type, body = answer(connection)
    assert (got, media_type, json.loads(body)["code"]) == (status, "application/problem+json", code)


NAMES = dict.fromkeys((f"n{number:x}" for number in range(200_000)), 1)


def peak_memory(api):
    statuses = [
        Path(f"/proc/{child.pid}/status") for child in psutil.Process(api.processes["api"].pid).children()
    ]
    return sum(1024 * int(status.read_text().partition("VmHWM:")[2].split()[0]) for status in statuses)


@pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("audits", {"inputs": {"ratings": {"rows": [1] * 10**6}}}),
        ("audits", {"inputs": {"ratings": [1] * 10**6}}),
        ("audits", {"inputs": {"ratings": NAMES}}),
        ("audits", {"inputs": NAMES}),
        ("audits", {"labels": dict.fromkeys(NAMES)}),
        ("audits", {"options": {"group_by": [None] * 400_000}}),
        ("erasures", {"user_ids": [None] * 400_000}),
        ("webhooks", {"events": [1] * 10**6}),
    ],
    ids=["rows", "sources", "names", "roles", "labels", "options", "user ids", "events"],
)
def test_two_megabytes_of_faults_take_little_memory(api, path, body):
    before = peak_memory(api)
    response = api.http.post(f"/v1/{path}", json=body)
    assert response.status_code == 422 and len(response.text) < 3000
    assert peak_memory(api) - before < 80 * 2**20


@pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")
def test_an_upload_is_not_held_in_memory(api):
    before = peak_memory(api)
    response = api.http.post("/v1/files", content=(bytes(2**20) for _ in range(128)))
    assert response.json()["size"] == 2**27 and peak_memory(api) - before < 32 * 2**20
