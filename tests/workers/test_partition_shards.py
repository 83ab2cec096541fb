"""Partitions as shards. Workers are threads here; tests/system/test_partitioned_audit.py has real ones."""

import gzip
import json
import os
import threading
import time
from datetime import timedelta

import pytest
from sqlalchemy import update

from recaudit.pipeline import audit as pipeline
from recaudit.pipeline.reporting import report as reporting
from recaudit.pipeline.splitting.step import Read
from recaudit_service.audits.shards import Shard
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import claim
from recaudit_workers.jobs import offering
from recaudit_workers.jobs.shard import run_shard_job
from recaudit_workers.runtime.lease import run_job
from recaudit_workers.runtime.sweeper import sweep_jobs
from tests.support.partitions import assert_same_report, shop
from tests.support.samples import as_csv
from tests.support.service import LocalService
from tests.workers.test_shards import assert_nothing_is_left, shards, stop_once, when_offered

pytestmark = pytest.mark.slow
FRAMES = {role: frame for role, frame in shop(0, users=100).items() if "embeddings" not in role}
OPTIONS = {"group_by": ["club"], "min_group_size": 5}


@pytest.fixture
def split(tmp_path, monkeypatch):
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "900")
    monkeypatch.setenv("RECAUDIT_THREADS", "1")
    monkeypatch.setattr("recaudit.pipeline.engines.local.estimated_rows", lambda _: 900)
    return LocalService(tmp_path)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    service = LocalService(tmp_path_factory.mktemp("whole"))
    return report_of(service, service.audit(as_csv(FRAMES), OPTIONS))


def report_of(service, audit):
    assert audit["status"] == "succeeded", audit["error"]
    return service.get(f"/v1/audits/{audit['id']}/report")


def report_after_a_stop(service):
    audit_id = service.post_audit(as_csv(FRAMES), OPTIONS).json()["id"]
    with pytest.raises(SystemExit):
        service.finish(audit_id)
    return report_of(service, service.finish(audit_id))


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
    monkeypatch.setattr(offering, "sleep", time_passes)
    assert_same_report(report_of(split, split.audit(as_csv(FRAMES), OPTIONS)), whole)
    assert shown == [{"done": 3, "total": 4}]
    assert_nothing_is_left(split)


def test_the_audits_next_worker_keeps_the_finished_partitions(whole, split, monkeypatch):
    finish, seen = reporting.finish_accessibility, []

    def stopping(*arguments):
        seen.append([(shard.id, shard.attempt) for shard in shards(split)])
        if len(seen) == 1:
            raise SystemExit
        return finish(*arguments)

    monkeypatch.setattr(reporting, "finish_accessibility", stopping)
    assert_same_report(report_after_a_stop(split), whole)
    assert seen[0] == seen[1] and len(seen[0]) >= 16
    assert_nothing_is_left(split)


def test_the_states_go_before_the_search_and_the_next_worker_needs_none(whole, split, monkeypatch, tmp_path):
    finish, stops = pipeline.finish, [SystemExit]

    def stopping(*arguments):
        deadline = time.monotonic() + 30
        while any("state-" in name for _, _, names in os.walk(tmp_path) for name in names):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        if stops:
            raise stops.pop()
        return finish(*arguments)

    monkeypatch.setattr(pipeline, "finish", stopping)
    assert_same_report(report_after_a_stop(split), whole)
    assert_nothing_is_left(split)


def test_a_changed_working_file_is_never_loaded(split, monkeypatch, tmp_path):
    def change(shard_id):
        run_job(split.backend, Shard, shard_id, run_shard_job)
        for path in tmp_path.rglob("0/state-0-1.arrow"):
            path.write_bytes(path.read_bytes().replace(b"users", b"Users"))

    when_offered(monkeypatch, change)
    audit_id = split.post_audit(as_csv(FRAMES), OPTIONS).json()["id"]
    attempts = [split.finish(audit_id) for _ in range(3)]
    assert [audit["status"] for audit in attempts] == ["queued", "queued", "failed"]
    assert attempts[-1]["error"]["code"] == "file_damaged"
    assert_nothing_is_left(split)


@pytest.mark.parametrize(
    ("files", "harm"),
    [
        ("state-*", lambda path: path.write_bytes(b"")),
        ("state-*", lambda path: path.unlink()),
        ("answer-*", lambda path: path.write_bytes(path.read_bytes()[:-100])),
        ("answer-*", lambda path: path.unlink()),
    ],
)
def test_an_audit_starts_over_if_a_power_cut_lost_working_files(
    files, harm, whole, split, monkeypatch, tmp_path
):
    stop_once(monkeypatch, pipeline, "_recounted")
    audit_id = split.post_audit(as_csv(FRAMES), OPTIONS).json()["id"]
    with pytest.raises(SystemExit):
        split.finish(audit_id)
    for path in list(tmp_path.rglob(f"3/{files}")):
        harm(path)
    assert split.finish(audit_id)["status"] == "queued"
    assert_nothing_is_left(split)
    assert_same_report(report_of(split, split.finish(audit_id)), whole)


def test_bad_input_that_a_partition_finds_fails_the_audit(split):
    error = split.audit(as_csv(FRAMES), {"group_by": ["nothing"]})["error"]
    assert (error["status"], error["code"]) == (422, "unknown_column")
    assert_nothing_is_left(split)


def audit_parts(service, frames):
    """Each role about users comes in three files, of three formats."""
    files = [("items", ("items.csv", frames["items"].to_csv(index=False)))]
    for role in frames.keys() - {"items"}:
        first, second, third = (frames[role][start::3] for start in range(3))
        files += [
            (role, (f"{role}-0.csv", first.to_csv(index=False))),
            (role, (f"{role}-1.csv.gz", gzip.compress(second.to_csv(index=False).encode(), mtime=0))),
            (role, (f"{role}-2.parquet", third.to_parquet(index=False))),
        ]
    posted = service.http.post("/v1/audits", files=files, data={"options": json.dumps(OPTIONS)})
    return service.finish(posted.raise_for_status().json()["id"])


def test_other_workers_read_the_files(split, monkeypatch, tmp_path_factory):
    with monkeypatch.context() as unsplit:
        unsplit.delenv("RECAUDIT_PARTITION_ROWS")
        service = LocalService(tmp_path_factory.mktemp("unsplit"))
        expected = report_of(service, audit_parts(service, FRAMES))
    read, readers = Read.__call__, []

    def noting(self, part, place):
        readers.append((part.role, len(part.sources), threading.current_thread() is threading.main_thread()))
        return read(self, part, place)

    monkeypatch.setattr(Read, "__call__", noting)
    when_offered(monkeypatch, lambda shard_id: run_job(split.backend, Shard, shard_id, run_shard_job))
    assert_same_report(report_of(split, audit_parts(split, FRAMES)), expected)
    assert sorted(readers) == sorted([(role, 1, False) for role in FRAMES if role != "items"] * 3)
    assert_nothing_is_left(split)


def test_a_fault_in_one_part_names_its_file_and_line(split):
    ratings = FRAMES["ratings"].astype({"rating": float})
    ratings.loc[4, "rating"] = float("inf")
    error = audit_parts(split, FRAMES | {"ratings": ratings})["error"]
    assert error["code"] == "invalid_number" and "ratings-1.csv.gz, line 3" in error["detail"]
