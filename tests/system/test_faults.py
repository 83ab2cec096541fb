"""No accepted work is lost, doubled or changed, whatever fails. `make soak` runs this with 1,000 audits."""

import json
import os
from collections import Counter
from itertools import cycle

import pytest
from sqlalchemy import func, select

from recaudit_service.audits.reports.tables import StoredMetric, StoredReport
from recaudit_service.platform.settings import Settings
from recaudit_service.uploads.files.tables import File
from recaudit_service.wiring import connect
from tests.support.cluster import Cluster
from tests.support.gates import Receiver, created
from tests.support.servers import Postgres, wait_for
from tests.support.service import LocalService, Served
from tests.support.storm import OPTIONS, SNAPSHOTS, Storm, new_model
from tests.support.traces import files_that_hold

AUDITS = int(os.environ.get("RECAUDIT_SOAK_AUDITS", 12))
# Kills are aimed at running jobs, so one audit can be hit more often than it would be by chance.
SETTINGS = {
    "lease_seconds": 3,
    "sweep_seconds": 1,
    "max_attempts": 10,
    "shard_seconds": 1e-6,
    "partition_rows": 700,
}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    service = LocalService(tmp_path_factory.mktemp("undisturbed"))
    with pytest.MonkeyPatch.context() as patch:
        # Sums over other partitions would differ in their last digits.
        patch.setenv("RECAUDIT_PARTITION_ROWS", str(SETTINGS["partition_rows"]))
        audits = [service.audit(files, OPTIONS, model=new_model()) for files in SNAPSHOTS]
    return [results_of(service, audit["id"]) for audit in audits]


def results_of(service, audit_id):
    parts = ("report", "pairs?format=csv", "items?format=csv", "users?format=csv")
    return [service.http.get(f"/v1/audits/{audit_id}/{part}").raise_for_status().text for part in parts]


@pytest.mark.timeout(600 + 6 * AUDITS)
def test_no_audit_run_erasure_or_message_is_lost_or_doubled(tmp_path, redis_server, undisturbed):
    with Postgres() as postgres, Receiver().start() as receiver:
        stores = {
            "database_url": postgres.new_database(),
            "broker_url": redis_server.url,
            "storage_url": str(tmp_path / "storage"),
        }
        reach = {"uri_prefixes": json.dumps([str(tmp_path / "exports")]), "allow_private_webhooks": True}
        with Cluster(tmp_path, **stores, **reach, **SETTINGS) as cluster:
            cluster.migrate()
            cluster.start("api", "worker", "worker-2", "scheduler", "scheduler-2")
            cluster.wait_until_ready()
            webhook = created(cluster, "/v1/webhooks", url=receiver.url, events=["audit.finished"])
            storm = Storm(cluster, postgres, redis_server, connect(Settings(**stores)))
            faults = (Storm.FAULTS + Storm.SOAK_FAULTS * (AUDITS > 12)) * (1 + AUDITS // 125)
            # Five steps against thirteen faults, so that in a long run each meets each.
            steps = cycle(
                [
                    storm.add_a_leaver,
                    storm.add_a_monitor,
                    storm.erase_the_leavers,
                    storm.add_a_monitor,
                    storm.post,
                ]
            )
            for done, fault in enumerate(faults, 1):
                storm.post(-(-AUDITS * done // len(faults)) - len(storm.accepted))
                next(steps)()
                fault(storm)
            storm.erase_the_leavers()
            wait_for(storm.is_calm, 300 + 3 * AUDITS)

            attempts = Counter(audit.attempt for audit in storm.audits())
            work = f"{len(storm.monitors)} monitors, {len(storm.erasures)} erasures"
            print(f"{len(faults)} faults, {work}; audits by attempts: {attempts}")
            assert len(storm.accepted) >= AUDITS and max(attempts) > 1
            assert "Started shd_" in cluster.log("worker") + cluster.log("worker-2")
            check_audits(storm, storm.accepted | audits_of_monitors(storm), undisturbed)
            check_erasures(storm)
            check_messages(storm, webhook, receiver)
            check_storage(storm)


def audits_of_monitors(storm):
    """Each came due once, and does so again now with the same files."""
    storm.make_due()
    wait_for(storm.is_calm, 300)
    audits = {}
    for monitor_id, variant in storm.monitors.items():
        again, first = storm.cluster.get(f"/v1/monitors/{monitor_id}/runs")["data"]
        assert (first["status"], again["unchanged"], again["audit"]) == ("succeeded", True, first["audit"])
        audits[first["audit"]] = variant
    return audits


def check_audits(storm, expected, undisturbed):
    statuses = {audit.id: audit.status for audit in storm.audits()}
    with storm.backend.database.read() as session:
        reported = set(session.scalars(select(StoredReport.audit_id)))
        rows = dict(
            session.execute(select(StoredMetric.audit_id, func.count()).group_by(StoredMetric.audit_id)).all()
        )
    assert reported == {audit_id for audit_id, status in statuses.items() if status == "succeeded"}
    assert statuses.keys() == {*expected, *storm.leavers.values()}
    for audit_id, variant in expected.items():
        assert statuses[audit_id] == "succeeded", storm.cluster.get(f"/v1/audits/{audit_id}")
        assert results_of(storm.cluster, audit_id) == undisturbed[variant]
        assert rows[audit_id] == len(json.loads(undisturbed[variant][0])["metrics"])


def check_erasures(storm):
    for erasure_id, audit_id in zip(storm.erasures, storm.leavers.values(), strict=True):
        erasure = storm.cluster.get(f"/v1/erasures/{erasure_id}")
        assert erasure["status"] == "succeeded", erasure
        audit = storm.cluster.get(f"/v1/audits/{audit_id}")
        assert audit["status"] == "succeeded" or audit["error"]["code"] == "input_removed", audit


def check_messages(storm, webhook, receiver):
    """A message may come twice, but only under one id."""
    deliveries = f"/v1/webhooks/{webhook['id']}/deliveries"
    wait_for(lambda: not storm.cluster.get(deliveries, status="pending")["data"], 300)
    told = {headers["webhook-id"]: json.loads(body)["data"]["id"] for _, headers, body in receiver.requests}
    assert sorted(told.values()) == sorted(audit.id for audit in storm.audits())


def check_storage(storm):
    """What killed processes left behind is cleared away, and so is every erased user."""
    with storm.backend.database.read() as session:
        files = session.scalars(select(File)).all()
    assert len(files) == len({content for files in SNAPSHOTS for content in files.values()})
    owners = {audit.output_key for audit in storm.audits()} | {file.storage_key for file in files}

    def strays():
        keys = storm.backend.storage.sizes("")
        return [key for key in keys if not {key, key.rpartition("/")[0]} & owners]

    wait_for(lambda: not strays(), 60)
    assert files_that_hold(storm.cluster.folder / "storage", "leaver-") == []
    assert storm.cluster.run("verify").returncode == 0


@pytest.mark.soak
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
