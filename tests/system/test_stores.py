"""A real API on a PostgreSQL that freezes or fails over, and on storage that refuses it."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psycopg
import pytest
from sqlalchemy import text

from recaudit_service.platform.database import Database
from recaudit_service.platform.postgres import postgres_address
from tests.support.cluster import Cluster
from tests.support.proxies import S3Rights
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import S3, Postgres, find_program, free_port, wait_for
from tests.support.service import LocalService

FILES = as_csv(small_snapshot())


@contextmanager
def api_on(folder, environment=None, **settings):
    with Cluster(folder, environment, data_dir=folder / "data", **settings) as cluster:
        cluster.migrate()
        cluster.start("api")
        wait_for(lambda: cluster.http.get("/healthz"), ignoring=httpx.TransportError)
        yield cluster


def refusal(response):
    return response.status_code, response.json().get("code")


@pytest.fixture(scope="module")
def servers():
    with Postgres() as first, Postgres() as second:
        yield first, second


@pytest.fixture(scope="module")
def api(tmp_path_factory, servers):
    """Its address lists a host that is down, and then two that are up."""
    ports = (free_port(), *(server.port for server in servers))
    url = f"postgresql://postgres@{','.join(f'127.0.0.1:{port}' for port in ports)}/postgres"
    with api_on(tmp_path_factory.mktemp("api"), database_url=url) as cluster:
        yield cluster


def set_read_only(server, value):
    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        connection.execute("SELECT pg_reload_conf()")


def test_a_frozen_database_gets_503_and_the_api_recovers(api, servers):
    first, second = servers
    with ThreadPoolExecutor(40) as pool:
        list(pool.map(lambda _: api.get("/v1/audits"), range(40)))
        with psycopg.connect(first.url("postgres")) as own:
            clients = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
            assert own.execute(clients).fetchone()[0] <= 2 * 12
        with first.frozen(), second.frozen():
            answers = [pool.submit(api.http.get, "/v1/audits", timeout=60) for _ in range(20)]
            readiness = pool.submit(api.http.get, "/readyz", timeout=60)
            assert api.http.get("/healthz", timeout=2.5).status_code == 200
            assert {refusal(answer.result()) for answer in answers} == {(503, "database_unavailable")}
            assert refusal(readiness.result()) == (503, "not_ready")
    wait_for(lambda: all(api.http.get("/v1/audits").is_success for _ in range(10)), 30)


def test_a_slow_statement_may_finish_but_not_wait_for_a_frozen_server(servers, monkeypatch):
    monkeypatch.setattr("recaudit_service.platform.postgres.QUIET_SECONDS", 0.3)
    database = Database(servers[0].url("postgres") + "?connect_timeout=2")
    with pytest.raises(Exception, match="stopped answering"), database.read() as session:
        session.execute(text("SELECT pg_sleep(1)"))
        with servers[0].frozen():
            session.execute(text("SELECT 1"))


def test_the_api_follows_a_failover_to_the_host_that_takes_writes(api, servers):
    first, second = servers
    known = api.http.post("/v1/files", content=b"before").json()
    dump = subprocess.check_output([find_program("pg_dump"), first.url("postgres")])
    subprocess.run(
        [find_program("psql"), second.url("postgres")], input=dump, capture_output=True, check=True
    )
    set_read_only(second, "on")
    set_read_only(first, "on")
    wait_for(lambda: api.http.get("/readyz").status_code == 503, 30)
    assert refusal(api.http.post("/v1/files", content=b"between")) == (503, "database_unavailable")
    set_read_only(second, "off")
    wait_for(lambda: api.http.post("/v1/files", content=b"after").status_code == 201, 30)
    with psycopg.connect(second.url("postgres")) as connection:
        assert len(connection.execute("SELECT id FROM files WHERE id != %s", [known["id"]]).fetchall()) == 1


@pytest.mark.parametrize(
    ("url", "host", "port", "password"),
    [
        ("postgresql://me:a,b@one:1,two:2/db", "one,two", "1,2", "a,b"),
        ("postgres://me@[::1]:1,two/db?sslmode=require", "::1,two", "1,", None),
        ("postgresql+psycopg://me:a,b/c@one:1/db", "one", "1", "a,b/c"),
        ("postgresql://me@/db?host=one:1&host=two:2", "one,two", "1,2", None),
        ("postgresql://me@/db?host=one,two&port=1,2", "one,two", "1,2", None),
    ],
)
def test_each_way_to_name_hosts_reaches_the_driver(url, host, port, password):
    address = postgres_address(url)
    _, given = address.get_dialect()().create_connect_args(address)
    assert (given["host"], str(given["port"]), given.get("password")) == (host, port, password)
    assert given["dbname"] == "db" and ("target_session_attrs" in given) == ("," in host)


@pytest.fixture(scope="module")
def on_s3(tmp_path_factory):
    """An API with a finished audit, and the rights that it has on its bucket."""
    folder = tmp_path_factory.mktemp("s3")
    with S3() as s3, S3Rights(s3.port) as rights, pytest.MonkeyPatch.context() as patch:
        endpoint = f"http://127.0.0.1:{rights.port}"
        environment = s3.environment | {"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint}
        for name, value in environment.items():
            patch.setenv(name, value)
        bucket, exports = s3.new_bucket(), s3.new_bucket()
        s3.put(f"{exports}/ratings.csv", FILES["ratings"])
        with api_on(folder, storage_url=bucket, uri_prefixes=f'["{exports}"]') as api:
            api.exports, api.audit_id = exports, api.post_audit(FILES).json()["id"]
            worker = LocalService(folder / "data", storage_url=bucket)
            assert worker.finish(api.audit_id)["status"] == "succeeded"
            yield api, rights


@pytest.fixture
def rights(on_s3):
    yield on_s3[1]
    on_s3[1].denied = ()


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE"])
def test_the_api_is_not_ready_without_each_right_on_s3(on_s3, rights, method):
    api = on_s3[0]
    assert api.http.get("/readyz").status_code == 200
    rights.denied = (method,)
    assert "storage" in api.http.get("/readyz").json()["detail"]


def test_a_refused_read_of_results_gets_503(on_s3, rights):
    api = on_s3[0]
    tables = [
        f"{table}?format={form}"
        for table in ("pairs", "items", "users")
        for form in ("json", "csv", "parquet")
    ]
    rights.denied = ("GET",)
    for part in (*tables, "certificate?item=i1&item=i2"):
        response = api.http.get(f"/v1/audits/{api.audit_id}/{part}")
        assert refusal(response) == (503, "storage_unavailable"), part


def test_a_refused_read_of_a_source_is_the_callers_to_mend(on_s3, rights):
    api = on_s3[0]
    rights.denied = ("GET",)
    response = api.http.post(
        "/v1/audits", json={"inputs": {"ratings": {"uri": f"{api.exports}/ratings.csv"}}}
    )
    assert refusal(response) == (422, "unreadable_uri")


def test_a_folder_that_refuses_the_service_gets_503_and_is_not_ready(tmp_path):
    worker = LocalService(tmp_path / "data")
    audit_id = worker.audit(FILES)["id"]
    with Cluster(tmp_path, data_dir=tmp_path / "data") as api:
        if os.geteuid() == 0:
            # Root would pass over any mode.
            api.prefix = [find_program("setpriv"), "--bounding-set=-dac_override,-dac_read_search"]
        api.start("api")
        wait_for(lambda: api.http.get("/readyz").is_success, ignoring=httpx.TransportError)

        for folder in tmp_path.glob("data/storage/files/*"):
            folder.chmod(0o555)
            assert "storage" in api.http.get("/readyz").json()["detail"]
            assert refusal(api.http.post("/v1/files", content=b"new")) == (503, "storage_unavailable")
            folder.chmod(0o755)
        assert api.http.post("/v1/files", content=b"new").status_code == 201

        for table in tmp_path.glob("data/storage/audits/**/*.parquet"):
            table.chmod(0)
        assert refusal(api.http.get(f"/v1/audits/{audit_id}/items")) == (503, "storage_unavailable")
