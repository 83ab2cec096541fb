"""The Compose stack's commands on PostgreSQL, Redis and S3. No two processes share a folder."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
import psycopg
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cluster import Cluster
from tests.support.samples import as_csv, small_snapshot, vectors
from tests.support.servers import S3, Redis, wait_for

SNAPSHOT = small_snapshot()
for frame in SNAPSHOT.values():
    if "user_id" in frame:
        frame["user_id"] = "person-" + frame["user_id"]
FILES = as_csv(SNAPSHOT)
# A million margins in 200 dimensions take far longer than any test waits.
ENDLESS = as_csv(
    {"item_embeddings": vectors("item", range(1400), np.random.default_rng(0).normal(size=(1400, 200)))}
)
EVERY_PAIR = {"accessibility": {"items": "all"}}


@pytest.fixture(scope="module")
def broker():
    with Redis() as server:
        yield server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, broker):
    with S3() as s3:
        stores = {
            "database_url": postgres.new_database(),
            "broker_url": broker.url,
            "storage_url": s3.new_bucket(),
        }
        with Cluster(
            tmp_path_factory.mktemp("cluster"),
            s3.environment,
            drain_seconds=0.5,
            shard_seconds=10**9,
            **stores,
        ) as cluster:
            cluster.migrate()
            cluster.start("api", "worker", "scheduler")
            cluster.wait_until_ready()
            yield cluster


def samples(cluster):
    families = text_string_to_metric_families(cluster.http.get("/metrics").text)
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_an_audit_passes_through_s3_and_leaves_no_local_copy(cluster):
    audit = cluster.audit(FILES, {"k": 3})
    assert audit["status"] == "succeeded", audit
    address = f"/v1/audits/{audit['id']}"
    assert len(cluster.get(f"{address}/users", user="person-u7")["data"][0]["items"]) == 3
    assert cluster.http.get(f"{address}/pairs?format=parquet").content.startswith(b"PAR1")
    assert "accessible" in cluster.get(f"{address}/certificate", item=["i1", "i2"])
    wait_for(lambda: not list(cluster.folder.glob("*/recaudit-*/tmp*")))
    assert not list(cluster.folder.glob("*/recaudit-data"))
    assert cluster.run("verify").returncode == 0


def test_logs_are_json_with_ids_and_hold_no_key_or_user(cluster):
    audit_id = cluster.post_audit(FILES, headers={"X-Request-Id": "deploy-17"}).json()["id"]
    cluster.finish(audit_id)
    cluster.get(f"/v1/audits/{audit_id}/users", user="person-u7")
    cluster.http.get(f"/v1/{cluster.key}/person-u7")
    posted = [event for event in cluster.events("api") if event.get("request_id") == "deploy-17"]
    assert [(event["route"], event["status"], event["audit_id"]) for event in posted] == [
        ("/v1/audits", 202, audit_id)
    ]
    assert audit_id in {event.get("audit_id") for event in cluster.events("worker")}
    for name in ("api", "worker", "scheduler"):
        assert cluster.key not in cluster.log(name) and "person-" not in cluster.log(name)
    assert len(cluster.events("api")) == len(cluster.log("api").splitlines())


def test_metrics_add_up_requests_across_processes_and_time_stages(cluster):
    counted = ("recaudit_http_request_seconds_count", "GET", "/v1/files", "200")
    before = samples(cluster).get(counted, 0)
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda _: cluster.get("/v1/files"), range(30)))
    assert samples(cluster)[counted] == before + 30
    cluster.audit(FILES)
    wait_for(lambda: samples(cluster).get(("recaudit_stage_seconds_sum", "accessibility")))


def test_twenty_parallel_posts_with_one_key_make_one_audit(cluster):
    files = as_csv(small_snapshot(seed=20))
    with ThreadPoolExecutor(20) as pool:
        posts = [
            pool.submit(cluster.post_audit, files, headers={"Idempotency-Key": "once"}, model="twenty")
            for _ in range(20)
        ]
    assert {post.result().status_code for post in posts} == {202}
    (audit_id,) = {post.result().json()["id"] for post in posts}
    assert [audit["id"] for audit in cluster.get("/v1/audits", model="twenty")["data"]] == [audit_id]
    assert len(cluster.get("/v1/snapshots", model="twenty")["data"]) == 1
    assert cluster.finish(audit_id)["status"] == "succeeded"


def test_an_upload_that_is_cut_off_is_not_stored(cluster):
    head = f"POST /v1/files?name=cut HTTP/1.1\r\nHost: api\r\nAuthorization: Bearer {cluster.key}\r\n"
    with closing(socket.create_connection(("127.0.0.1", cluster.port))) as connection:
        connection.sendall(f"{head}Content-Length: 1000\r\n\r\nuser_id,item_id\n1,2\n".encode())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12) == b"HTTP/1.1 400"
    assert "cut" not in {file["name"] for file in cluster.get("/v1/files")["data"]}


def test_the_api_removes_what_a_killed_process_left_on_its_host(cluster):
    left = cluster.folder / "api" / f"recaudit-{os.getuid()}" / "tmp-left"
    left.mkdir(parents=True)
    (left / "lock").touch()
    os.utime(left, (0, 0))
    wait_for(lambda: not left.exists())


def test_an_audit_posted_while_redis_is_down_runs_later(cluster, broker):
    broker.stop()
    response = cluster.post_audit(FILES)
    assert response.status_code == 202
    assert cluster.get("/readyz") == {"status": "degraded", "down": ["broker"]}
    readings = samples(cluster)
    assert readings["recaudit_jobs_queued", "audit"] == 1
    assert readings["recaudit_oldest_queued_job_seconds", "audit"] > 0
    broker.start()
    assert cluster.finish(response.json()["id"])["status"] == "succeeded"


def test_a_worker_that_loses_redis_between_taking_and_starting_a_job_takes_the_next(cluster, broker):
    # A message is acknowledged when the pool starts on it, so a frozen pool holds that moment back.
    pool = psutil.Process(cluster.processes["worker"].pid).children()
    assert cluster.audit(FILES)["status"] == "succeeded"
    client = redis.Redis.from_url(broker.url)
    wait_for(lambda: client.info("clients")["blocked_clients"])
    for child in pool:
        child.suspend()
    client.config_resetstat()
    audit_id = cluster.post_audit(FILES).json()["id"]
    wait_for(lambda: "cmdstat_lpush" in client.info("commandstats"))
    wait_for(lambda: not client.info("clients")["blocked_clients"])
    broker.stop()
    for child in pool:
        child.resume()
    wait_for(lambda: cluster.get(f"/v1/audits/{audit_id}")["status"] == "succeeded", 60)
    broker.start()
    audit_id = cluster.post_audit(FILES).json()["id"]
    wait_for(lambda: cluster.get(f"/v1/audits/{audit_id}")["status"] == "succeeded", 60)


def test_the_health_check_finds_this_hosts_worker(cluster):
    assert cluster.run("health", "worker").returncode == 0


# These two stop processes that the others need, so they come last.


def test_sigterm_hands_an_audit_back_and_a_time_limit_then_ends_it(cluster):
    audit_id = cluster.post_audit(ENDLESS, EVERY_PAIR).json()["id"]
    wait_for(lambda: cluster.get(f"/v1/audits/{audit_id}")["progress"]["stage"] == "accessibility")
    cluster.processes["worker"].send_signal(signal.SIGTERM)
    assert cluster.processes["worker"].wait(120) == 0
    with psycopg.connect(cluster.environment["RECAUDIT_DATABASE_URL"]) as connection:
        state = connection.execute("SELECT status, lost_attempts FROM audits WHERE id = %s", [audit_id])
        assert state.fetchone() == ("queued", 0)

    cluster.start("worker", max_job_seconds=1)
    audit = cluster.finish(audit_id)
    assert (audit["status"], audit["error"]["code"]) == ("failed", "time_limit_exceeded")


def test_sigterm_lets_the_api_finish_an_upload(cluster):
    head = f"POST /v1/files HTTP/1.1\r\nHost: api\r\nAuthorization: Bearer {cluster.key}\r\n"
    with closing(socket.create_connection(("127.0.0.1", cluster.port))) as connection:
        connection.sendall(f"{head}Content-Length: 4\r\n\r\nab".encode())
        wait_for(lambda: list(cluster.folder.glob("api/**/*.upload")))
        cluster.processes["api"].send_signal(signal.SIGTERM)
        connection.sendall(b"cd")
        assert connection.recv(12) == b"HTTP/1.1 201"
    assert cluster.processes["api"].wait(120) == 0
