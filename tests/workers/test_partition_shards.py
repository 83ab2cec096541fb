"""Partitions as shards. Workers are threads here; tests/system/test_partitioned_audit.py has real ones."""

import threading
from datetime import timedelta

import pytest
from sqlalchemy import update

from recaudit.pipeline import merge
from recaudit_service.audits.shards import Shard
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import claim
from recaudit_workers.jobs import partitions
from recaudit_workers.jobs.shard import run_shard_job
from recaudit_workers.runtime.lease import run_job
from recaudit_workers.runtime.sweeper import sweep_jobs
from tests.support.partitions import assert_same_report, shop
from tests.support.samples import as_csv
from tests.support.service import LocalService
from tests.workers.test_shards import assert_nothing_is_left, shards

pytestmark = pytest.mark.slow
FRAMES = {role: frame for role, frame in shop(0, users=100).items() if "embeddings" not in role}
OPTIONS = {"group_by": ["club"], "min_group_size": 5}


@pytest.fixture
def split(tmp_path, monkeypatch):
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "900")
    monkeypatch.setenv("RECAUDIT_THREADS", "1")
    monkeypatch.setattr("recaudit.pipeline.audit.estimated_rows", lambda _: 10**4)
    return LocalService(tmp_path)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    service = LocalService(tmp_path_factory.mktemp("whole"))
    return report_of(service, service.audit(as_csv(FRAMES), OPTIONS))


def report_of(service, audit):
    assert audit["status"] == "succeeded", audit["error"]
    return service.get(f"/v1/audits/{audit['id']}/report")


def when_offered(monkeypatch, action):
    def deliver(backend, kind, shard_id):
        thread = threading.Thread(target=action, args=[shard_id])
        thread.start()
        thread.join()
        return True

    monkeypatch.setattr(partitions, "publish", deliver)


def test_a_lost_partition_is_redone_alone_and_progress_counts_partitions(whole, split, monkeypatch):
    backend, lost, shown = split.backend, [], []

    def lose_one(shard_id):
        if lost or len({shard.folder for shard in shards(split)}) < 3:
            run_job(backend, Shard, shard_id, run_shard_job)
        else:
            lost.append(claim(backend, Shard, shard_id).id)

    def time_passes(_):
        shown.append(split.get(f"/v1/audits/{shards(split)[0].audit_id}")["progress"]["partitions"])
        with backend.database.write() as session:
            session.execute(update(Shard).values(lease_expires_at=now() - timedelta(seconds=1)))
        sweep_jobs(backend)
        assert [shard.id for shard in shards(split) if shard.lost_attempts] == lost

    when_offered(monkeypatch, lose_one)
    monkeypatch.setattr(partitions, "sleep", time_passes)
    assert_same_report(report_of(split, split.audit(as_csv(FRAMES), OPTIONS)), whole)
    assert shown == [{"done": 3, "total": 4}]
    assert_nothing_is_left(split)


def test_the_audits_next_worker_keeps_the_finished_partitions(whole, split, monkeypatch):
    finish, seen = merge.finish_accessibility, []

    def stop_once(*arguments):
        seen.append([(shard.id, shard.attempt) for shard in shards(split)])
        if len(seen) == 1:
            raise SystemExit
        return finish(*arguments)

    monkeypatch.setattr(merge, "finish_accessibility", stop_once)
    audit_id = split.post_audit(as_csv(FRAMES), OPTIONS).json()["id"]
    with pytest.raises(SystemExit):
        split.finish(audit_id)
    assert_same_report(report_of(split, split.finish(audit_id)), whole)
    assert seen[0] == seen[1] and len(seen[0]) >= 16
    assert_nothing_is_left(split)


def test_a_changed_working_file_is_never_loaded(split, monkeypatch, tmp_path):
    def change(_):
        for path in tmp_path.rglob("rows-1/0"):
            path.write_bytes(path.read_bytes() + b".")

    when_offered(monkeypatch, change)
    assert split.audit(as_csv(FRAMES), OPTIONS)["error"]["code"] == "file_damaged"
    assert_nothing_is_left(split)


def test_bad_input_that_a_partition_finds_fails_the_audit(split):
    error = split.audit(as_csv(FRAMES), {"group_by": ["nothing"]})["error"]
    assert (error["status"], error["code"]) == (422, "unknown_column")
    assert_nothing_is_left(split)
