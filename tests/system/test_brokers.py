"""Real workers on a Redis that uses TLS or fails over, in an environment meant for another Celery app."""

import pytest
import redis

from recaudit_service.platform.broker import QUEUE
from recaudit_service.platform.settings import Settings
from recaudit_service.wiring import connect
from tests.support.cluster import Cluster
from tests.support.proxies import Authority, TcpProxy
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import Redis, free_port, wait_for

FILES = as_csv(small_snapshot())


def redis_with_tls(port, certificate):
    files = ("--tls-cert-file", certificate, "--tls-key-file", certificate)
    return Redis("--tls-port", port, "--tls-auth-clients", "no", *files)


@pytest.mark.parametrize(
    ("name", "trusted", "query", "accepted"),
    [
        ("127.0.0.1", True, "", True),
        ("127.0.0.1", False, "", False),
        ("another.example", True, "", False),
        ("127.0.0.1", False, "?ssl_check_hostname=false", False),
        ("127.0.0.1", False, "?ssl_cert_reqs=none", True),
    ],
    ids=["trusted", "unknown authority", "wrong name", "another option", "turned off"],
)
def test_a_certificate_is_verified(tmp_path, name, trusted, query, accepted):
    authority, port = Authority(tmp_path), free_port()
    settings = Settings(
        data_dir=tmp_path,
        broker_url=f"rediss://127.0.0.1:{port}/0{query}",
        broker_ca_file=authority.file if trusted else None,
    )
    with redis_with_tls(port, authority.issue(name)) as server:
        broker = connect(settings).broker
        assert broker.nudge("task", "job") == accepted
        assert broker.waiting() == (1 if accepted else None)
        assert redis.Redis.from_url(server.url).llen(QUEUE) == accepted


def test_a_worker_keeps_to_its_own_redis_through_tls_and_a_failover(tmp_path, redis_server):
    authority, ports = Authority(tmp_path), (free_port(), free_port())
    certificate, foreign = authority.issue("127.0.0.1"), redis_server.url
    names = ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND")
    for_another_app = {f"CELERY_{name}": foreign for name in names}
    for_another_app |= {"BROKER_URL": foreign, "CELERY_WORKER_QUEUES": "mail", "CELERY_CONFIG_MODULE": "shop"}
    with (
        redis_with_tls(ports[0], certificate) as first,
        redis_with_tls(ports[1], certificate) as second,
        TcpProxy(ports[0]) as primary,
        Cluster(
            tmp_path,
            for_another_app,
            data_dir=tmp_path / "data",
            broker_url=f"rediss://127.0.0.1:{primary.port}/0",
            broker_ca_file=authority.file,
        ) as cluster,
    ):
        bystander = redis.Redis.from_url(foreign)
        connections = bystander.info()["total_connections_received"]
        cluster.migrate()
        # With no scheduler, only the API's own message can start an audit.
        cluster.start("api", "worker")
        wait_for(lambda: cluster.get("/readyz")["down"] == ["scheduler"], ignoring=Exception)
        assert cluster.audit(FILES)["status"] == "succeeded"

        # Until the name follows, every new connection reaches a replica too.
        demoted = redis.Redis.from_url(first.url)
        demoted.replicaof("127.0.0.1", second.port)
        wait_for(lambda: "errorstat_READONLY" in demoted.info("errorstats"), 30)
        primary.upstream = ports[1]
        audit_id = cluster.post_audit(FILES).json()["id"]
        wait_for(lambda: cluster.get(f"/v1/audits/{audit_id}")["status"] == "succeeded", 60)
        assert cluster.processes["worker"].poll() is None
        assert bystander.info()["total_connections_received"] == connections
