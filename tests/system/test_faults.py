"""No accepted audit is lost or changed, whatever fails. `make soak` runs this with 200 audits."""

import json
import os
import signal
import socket
import uuid
from collections import Counter
from contextlib import closing

import httpx
import psutil
import pytest
import redis
from sqlalchemy import func, select

from recaudit_service.audits.reports.tables import StoredMetric, StoredReport
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.jobs import UNFINISHED
from recaudit_service.platform.settings import Settings
from recaudit_service.uploads.files.tables import File
from recaudit_service.wiring import connect
from tests.support.cluster import Cluster
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import Postgres, wait_for
from tests.support.service import LocalService, Served

AUDITS = int(os.environ.get("RECAUDIT_SOAK_AUDITS", 14))
# The last has enough pairs to be split into shards.
SNAPSHOTS = [as_csv(small_snapshot(seed, items=items)) for seed, items in enumerate([12, 12, 30])]
OPTIONS = {"k": 3, "group_by": ["gender"]}
# Kills are aimed at running jobs, so one audit can be hit more often than it would be by chance.
SETTINGS = {"lease_seconds": 3, "sweep_seconds": 1, "max_attempts": 10, "shard_seconds": 1e-6}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    service = LocalService(tmp_path_factory.mktemp("undisturbed"))
    return [
        results_of(service, service.audit(files, OPTIONS, model=new_model())["id"]) for files in SNAPSHOTS
    ]


def new_model():
    """A model's first report has no comparison, which would depend on the order in which audits end."""
    return uuid.uuid4().hex


def results_of(service, audit_id):
    parts = ("report", "pairs?format=csv", "items?format=csv", "users?format=csv")
    return [service.http.get(f"/v1/audits/{audit_id}/{part}").raise_for_status().text for part in parts]


class Storm:
    """Posts audits while it breaks things. Each fault is a method."""

    def __init__(self, cluster, postgres, broker, backend):
        self.cluster, self.postgres, self.broker, self.backend = cluster, postgres, broker, backend
        self.accepted = {}

    def post(self, count=1):
        for _ in range(count):
            variant = len(self.accepted) % len(SNAPSHOTS)
            response = self.cluster.post_audit(SNAPSHOTS[variant], OPTIONS, model=new_model())
            assert response.status_code == 202, response.text
            self.accepted[response.json()["id"]] = variant

    def audits(self, *conditions):
        with self.backend.database.read() as session:
            return session.scalars(select(Audit).where(*conditions)).all()

    def catch_at_work(self):
        """Freezes a worker while it holds an audit, and returns its name and the audit."""

        def caught():
            if not self.audits(Audit.status.in_(UNFINISHED)):
                self.post()
            for name in ("worker", "worker-2"):
                if self._holding(name):
                    self.cluster.signal(name, signal.SIGSTOP)
                    if audit := self._holding(name):
                        return name, audit
                    self.cluster.signal(name, signal.SIGCONT)
            return None

        return wait_for(caught, pause=0.02)

    def _holding(self, name):
        starts = [event for event in self.cluster.events(name) if event["event"].startswith("Started aud_")]
        for start in starts[-1:]:
            held = (
                Audit.id == start["audit_id"],
                Audit.attempt == start["attempt"],
                Audit.status == "running",
            )
            return next(iter(self.audits(*held)), None)
        return None

    def kill_a_worker(self):
        name, _ = self.catch_at_work()
        self.cluster.kill(name)
        (self.cluster.folder / f"{name}.log").unlink()
        self.cluster.start(name)
        # It exits if its first check finds the database down, and nothing here would start it again.
        wait_for(lambda: "celery" in psutil.Process(self.cluster.processes[name].pid).cmdline())

    def freeze_a_worker_past_its_lease(self):
        name, audit = self.catch_at_work()
        wait_for(lambda: self.audits(Audit.id == audit.id, Audit.status == "succeeded"))
        self.cluster.signal(name, signal.SIGCONT)

    def flush_redis(self):
        self.post()
        redis.Redis.from_url(self.broker.url).flushall()

    def freeze_redis(self):
        self.broker.process.send_signal(signal.SIGSTOP)
        self.post(2)
        self.broker.process.send_signal(signal.SIGCONT)

    def restart_redis(self):
        self.broker.stop()
        self.post()
        self.broker.start()

    def restart_postgresql(self):
        name, _ = self.catch_at_work()
        self.postgres.stop()
        self.cluster.signal(name, signal.SIGCONT)
        assert self.cluster.post_audit(SNAPSHOTS[0]).json()["code"] == "database_unavailable"
        self.postgres.start()

    def kill_the_api_in_an_upload(self):
        head = f"POST /v1/files HTTP/1.1\r\nHost: api\r\nAuthorization: Bearer {self.cluster.key}\r\n"
        with closing(socket.create_connection(("127.0.0.1", self.cluster.port))) as connection:
            connection.sendall(f"{head}Content-Length: {2**23}\r\n\r\n".encode() + bytes(2**22))
            scratch = self.backend.storage.scratch_root
            wait_for(lambda: any(path.stat().st_size for path in scratch.rglob("upload")), ignoring=OSError)
            self.cluster.kill("api")
        self.cluster.start("api")
        wait_for(lambda: self.cluster.http.get("/healthz"), ignoring=httpx.TransportError)

    FAULTS = (
        kill_the_api_in_an_upload,
        kill_a_worker,
        flush_redis,
        freeze_redis,
        restart_redis,
        restart_postgresql,
        freeze_a_worker_past_its_lease,
    )


@pytest.mark.timeout(600 + 6 * AUDITS)
def test_every_accepted_audit_gets_one_undisturbed_report(tmp_path, redis_server, undisturbed):
    with Postgres() as postgres:
        stores = {
            "database_url": postgres.new_database(),
            "broker_url": redis_server.url,
            "storage_url": str(tmp_path / "storage"),
        }
        with Cluster(tmp_path, **stores, **SETTINGS) as cluster:
            cluster.migrate()
            cluster.start("api", "worker", "worker-2", "scheduler")
            cluster.wait_until_ready()
            storm = Storm(cluster, postgres, redis_server, connect(Settings(**stores)))
            faults = Storm.FAULTS * (1 + AUDITS // 100)
            for done, fault in enumerate(faults, 1):
                storm.post(-(-AUDITS * done // len(faults)) - len(storm.accepted))
                fault(storm)
            wait_for(lambda: not storm.audits(Audit.status.in_(UNFINISHED)), 300 + 3 * AUDITS)

            audits = storm.audits()
            print(f"{len(faults)} faults; audits by attempts: {Counter(audit.attempt for audit in audits)}")
            assert {audit.id: audit.status for audit in audits} == dict.fromkeys(storm.accepted, "succeeded")
            assert len(audits) >= AUDITS and any(audit.attempt > 1 for audit in audits)
            assert "Started shd_" in cluster.log("worker") + cluster.log("worker-2")
            for audit_id, variant in storm.accepted.items():
                assert results_of(cluster, audit_id) == undisturbed[variant]
            with storm.backend.database.read() as session:
                assert session.scalar(select(func.count(StoredReport.audit_id))) == len(audits)
                metrics = sum(
                    len(json.loads(undisturbed[variant][0])["metrics"]) for variant in storm.accepted.values()
                )
                assert session.scalar(select(func.count(StoredMetric.audit_id))) == metrics
                files = session.scalars(select(File)).all()
            assert len(files) == len({content for files in SNAPSHOTS for content in files.values()})

            # What killed processes left behind is cleared away.
            owners = {audit.output_key for audit in audits} | {file.storage_key for file in files}

            def strays():
                keys = storm.backend.storage.sizes("")
                return [key for key in keys if not {key, key.rpartition("/")[0]} & owners]

            wait_for(lambda: not strays(), 60)


def test_the_embedded_service_survives_a_kill_of_all_its_processes(tmp_path, undisturbed):
    with Served(tmp_path, republish_seconds=1, **SETTINGS) as service:
        audit_ids = [
            service.post_audit(files, OPTIONS, model=new_model()).json()["id"] for files in SNAPSHOTS
        ]
        wait_for(lambda: service.get(f"/v1/audits/{audit_ids[0]}")["status"] != "queued", pause=0.02)
        service.kill()
        service.start()
        assert [service.finish(audit_id)["status"] for audit_id in audit_ids] == ["succeeded"] * 3
        assert [results_of(service, audit_id) for audit_id in audit_ids] == undisturbed
