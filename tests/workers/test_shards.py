"""Two workers are threads here; tests/system/test_sharded_audit.py has real ones."""

import io
import threading
from datetime import timedelta

import pandas as pd
import pytest
from sqlalchemy import select, update

from recaudit.accessibility.solvers.exact import ExactSolver
from recaudit.core.errors import InputError
from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import claim
from recaudit_workers.jobs import audit as audit_job
from recaudit_workers.jobs import offering
from recaudit_workers.jobs.housekeeping import tidy_storage
from recaudit_workers.jobs.shard import run_shard_job
from recaudit_workers.jobs.shard_engine import ShardEngine
from recaudit_workers.jobs.stages import load
from recaudit_workers.runtime.lease import run_job
from recaudit_workers.runtime.sweeper import sweep_jobs
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService

FILES = as_csv(small_snapshot(users=60, items=30, dimensions=5))
PAIR_SHARDS = 5


@pytest.fixture
def sharded(tmp_path):
    return LocalService(tmp_path, shard_seconds=1e-9)


def shards(service):
    with service.backend.database.read() as session:
        return session.scalars(select(Shard).order_by(Shard.id)).all()


def results(service, audit):
    assert audit["status"] == "succeeded", audit["error"]
    path = f"/v1/audits/{audit['id']}"
    tables = [
        pd.read_parquet(io.BytesIO(service.http.get(f"{path}/{name}?format=parquet").content)).to_json(
            double_precision=15
        )
        for name in ("pairs", "items", "users")
    ]
    return service.get(f"{path}/report"), tables


@pytest.fixture(scope="module")
def unsharded(tmp_path_factory):
    service = LocalService(tmp_path_factory.mktemp("unsharded"))
    return results(service, service.audit(FILES))


def when_offered(monkeypatch, action):
    """Runs `action(shard id)` as another worker would, on getting each shard's message."""

    def deliver(backend, kind, *shard_ids):
        for shard_id in shard_ids:
            thread = threading.Thread(target=action, args=[shard_id])
            thread.start()
            thread.join()
        return True

    monkeypatch.setattr(offering, "publish", deliver)


def count_solved(monkeypatch, fail_at=None, error=SystemExit):
    sizes, solve = [], ExactSolver.solve

    def counted(self, part, tick):
        sizes.append(len(part["pairs"]))
        if len(sizes) == fail_at:
            raise error
        return solve(self, part, tick)

    monkeypatch.setattr(ExactSolver, "solve", counted)
    return sizes


def assert_nothing_is_left(service):
    assert not shards(service)
    assert not [key for key in service.backend.storage.sizes("audits") if "/shards/" in key]


def test_one_worker_alone_does_all_shards_and_gets_the_same_results(sharded, unsharded, monkeypatch):
    solved = count_solved(monkeypatch)
    assert results(sharded, sharded.audit(FILES)) == unsharded
    assert len(solved) == PAIR_SHARDS
    assert_nothing_is_left(sharded)


@pytest.mark.slow
def test_shards_of_users_and_of_pairs_done_elsewhere_give_the_same_results(tmp_path, monkeypatch):
    frames = small_snapshot(users=4500, items=30, dimensions=5)
    frames["ratings"] = frames["ratings"][::10]
    files, options = as_csv(frames), {"accessibility": {"items": 20, "rivals": "catalog"}}
    whole, service, stages = (
        LocalService(tmp_path / "whole"),
        LocalService(tmp_path, shard_seconds=1e-9),
        set(),
    )

    def solve(shard_id):
        run_job(service.backend, Shard, shard_id, run_shard_job)
        done = {shard.stage_key for shard in shards(service) if shard.status == "succeeded"}
        stages.update((load(service.backend.storage, key).step.name, key) for key in done)

    expected = results(whole, whole.audit(files, options))
    when_offered(monkeypatch, solve)
    assert results(service, service.audit(files, options)) == expected
    assert sorted(solver for solver, _ in stages) == ["ExactSolver", "ExactSolver", "Ranker", "Ranker"]
    assert_nothing_is_left(service)


@pytest.mark.slow
def test_a_lost_shard_is_redone_alone(any_service, unsharded, monkeypatch):
    sharded = any_service
    sharded.backend.settings.shard_seconds = 1e-9
    backend, solved, attempts = sharded.backend, count_solved(monkeypatch), []

    def lose_the_second(shard_id):
        if shard_id != shards(sharded)[1].id:
            run_job(backend, Shard, shard_id, run_shard_job)
        else:
            claim(backend, Shard, shard_id)

    def time_passes(_):
        with backend.database.write() as session:
            session.execute(update(Shard).values(lease_expires_at=now() - timedelta(seconds=1)))
        sweep_jobs(backend)
        attempts.append([shard.lost_attempts for shard in shards(sharded)])

    when_offered(monkeypatch, lose_the_second)
    monkeypatch.setattr(offering, "sleep", time_passes)
    assert results(sharded, sharded.audit(FILES)) == unsharded
    assert attempts == [[0, 1, 0, 0, 0]] and len(solved) == PAIR_SHARDS


def test_the_next_worker_keeps_the_shards_that_were_finished(sharded, unsharded, monkeypatch):
    solved, audit_id = count_solved(monkeypatch, fail_at=4), sharded.post_audit(FILES).json()["id"]
    with pytest.raises(SystemExit):
        sharded.finish(audit_id)
    assert [shard.status for shard in shards(sharded)] == ["succeeded"] * 3 + ["queued"] * 2
    assert results(sharded, sharded.finish(audit_id)) == unsharded
    assert len(solved) == PAIR_SHARDS + 1


def stop_once(monkeypatch, owner, name):
    original, stops = getattr(owner, name), [SystemExit]

    def stopping(*arguments):
        if stops:
            raise stops.pop()
        return original(*arguments)

    monkeypatch.setattr(owner, name, stopping)


def test_a_worker_lost_while_judging_costs_no_shard(sharded, unsharded, monkeypatch):
    solved, audit_id = count_solved(monkeypatch), sharded.post_audit(FILES).json()["id"]
    stop_once(monkeypatch, audit_job, "conclude_audit")
    with pytest.raises(SystemExit):
        sharded.finish(audit_id)
    assert results(sharded, sharded.finish(audit_id)) == unsharded
    assert len(solved) == PAIR_SHARDS
    assert_nothing_is_left(sharded)


@pytest.mark.parametrize(
    ("stop", "status"),
    [((audit_job, "conclude_audit"), "cancelled"), ((ShardEngine, "clear"), "succeeded")],
)
def test_the_scheduler_removes_the_shards_of_an_audit_that_ended_with_no_worker(
    stop, status, sharded, unsharded, monkeypatch
):
    audit_id = sharded.post_audit(FILES).json()["id"]
    stop_once(monkeypatch, *stop)
    with pytest.raises(SystemExit):
        sharded.finish(audit_id)
    sharded.http.post(f"/v1/audits/{audit_id}/cancel")
    assert len(shards(sharded)) == PAIR_SHARDS
    with sharded.backend.database.write() as session:
        session.execute(update(Audit).values(finished_at=now() - timedelta(hours=1)))
    tidy_storage(sharded.backend)
    assert_nothing_is_left(sharded)
    audit = sharded.get(f"/v1/audits/{audit_id}")
    assert audit["status"] == status
    assert status == "cancelled" or results(sharded, audit) == unsharded


def test_a_failed_shard_fails_its_audit_with_the_cause(sharded, monkeypatch):
    count_solved(monkeypatch, fail_at=2, error=InputError("unsettled_geometry", "Too close."))
    audit = sharded.audit(FILES)
    assert (audit["status"], audit["error"]["detail"]) == ("failed", "Too close.")
    assert_nothing_is_left(sharded)


@pytest.mark.slow
def test_cancelling_stops_the_shards_and_removes_them(sharded, monkeypatch):
    solved, audit_id = count_solved(monkeypatch), sharded.post_audit(FILES).json()["id"]

    def cancel_and_run(shard_id):
        sharded.http.post(f"/v1/audits/{audit_id}/cancel")
        run_job(sharded.backend, Shard, shard_id, run_shard_job)

    when_offered(monkeypatch, cancel_and_run)
    assert sharded.finish(audit_id)["status"] == "cancelled"
    assert not solved
    assert_nothing_is_left(sharded)
