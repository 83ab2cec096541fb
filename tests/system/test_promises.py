"""What one project may not do to another, on real processes."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import numpy as np
import psutil
import pytest
from sqlalchemy import select, update

from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.platform.database import Database, now
from recaudit_service.series.tables import Derivation
from recaudit_service.tenancy.keys import SCOPES, add_key, new_secret
from tests.support.gates import GOOD, GOOD_AGAIN, POLICY, Receiver, created, post_snapshot, version
from tests.support.samples import as_csv
from tests.support.servers import wait_for
from tests.support.service import RemoteApi, Served
from tests.support.traces import files_that_hold

USER = "zoe\u0308-quillfeather"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    service = Served(tmp_path_factory.mktemp("data"), allow_private_webhooks=True, threads=1)
    service.command += ["--concurrency", "2"]
    with service:
        service.database = Database(f"sqlite:///{service.data_dir / 'recaudit.db'}")
        yield service


def project(served, name):
    api, secret = RemoteApi(served.port), new_secret()
    with served.database.write() as session:
        add_key(session, secret, name, "test", SCOPES)
    api.http.headers["Authorization"] = f"Bearer {secret}"
    return api


def test_a_receiver_that_hangs_delays_no_other(served):
    slow, other = project(served, "slow"), project(served, "other")
    with Receiver() as silent, Receiver() as prompt:
        silent.server.server_activate()
        hanging = f"/v1/webhooks/{created(slow, '/v1/webhooks', url=silent.url)['id']}"
        sound = f"/v1/webhooks/{created(other, '/v1/webhooks', url=prompt.start().url)['id']}"
        queued = slow.http.post(f"{hanging}/test").json()

        def stuck():
            return slow.get(f"{hanging}/deliveries")["data"][0]

        wait_for(lambda: stuck()["next_attempt_at"] != queued["next_attempt_at"])
        other.http.post(f"{sound}/test")
        wait_for(lambda: prompt.requests)
        assert stuck()["attempts"] == []


def test_the_scheduler_starts_the_monitors_after_one_that_raises(served):
    api = project(served, "monitored")
    post_snapshot(api, GOOD)
    bad, good = (created(api, "/v1/monitors", model="feed", cron="0 0 29 2 *")["id"] for _ in range(2))
    with served.database.write() as session:
        session.execute(update(Monitor).filter_by(id=bad).values(options={"k": "many"}))
        session.execute(update(Monitor).values(next_run_at=now() - timedelta(days=1)))
    wait_for(lambda: api.get(f"/v1/monitors/{good}/runs")["data"])
    assert api.finish(api.get(f"/v1/monitors/{good}/runs")["data"][0]["audit"])["status"] == "succeeded"
    assert "no longer valid" in api.get("/v1/alerts")["data"][0]["message"]
    failed, again = api.get(f"/v1/monitors/{bad}/runs")["data"][0], api.get(f"/v1/monitors/{bad}")
    pause = datetime.fromisoformat(again["next_run_at"]) - datetime.fromisoformat(failed["created_at"])
    assert round(pause / timedelta(minutes=1)) == 15


def test_workers_compare_judge_and_draw_once_for_many_requests(served):
    api = project(served, "compared")
    old, new = api.audit(GOOD, model="a"), api.audit(GOOD_AGAIN, model="b")
    address, baseline = f"/v1/audits/{new['id']}", {"baseline": old["id"]}
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda _: api.get(f"{address}/comparison", **baseline), range(12)))
    assert answers == [answers[0]] * 12 and answers[0]["shared_users"] == 120
    policy = {"rules": [{"metric": "coverage", "min": 1.5}]}
    assert api.http.post(f"{address}/verdict", params=baseline, json=policy).json()["verdict"] == "fail"
    assert all("<svg" in api.http.get(f"{address}/report.html").text for _ in range(2))
    with served.database.read() as session:
        assert session.scalars(select(Derivation.attempt).filter_by(audit_id=new["id"])).all() == [1, 1, 1]


def erase(api, user_id):
    erasure = api.http.post("/v1/erasures", json={"user_ids": [user_id]}).headers["Location"]
    wait_for(lambda: api.get(erasure)["status"] == "succeeded")


def test_no_file_of_a_running_service_holds_an_erased_id(served):
    api = project(served, "erased")
    named = as_csv({role: frame.replace({"u7": USER}) for role, frame in version().items()})
    api.audit(named, {"group_by": ["gender"], "policy": POLICY}, version=USER)
    served.database.engine.dispose()
    assert "recaudit.db-wal" in files_that_hold(served.data_dir, USER)
    erase(api, USER)
    assert files_that_hold(served.data_dir, USER) == []


@pytest.mark.soak
def test_a_small_audit_and_an_erasure_pass_another_projects_long_audits(served, tmp_path):
    busy, small = project(served, "busy"), project(served, "small")
    np.save(path := tmp_path / "items.npy", np.random.default_rng(0).normal(size=(2000, 64)))
    options = {"accessibility": {"items": 2000}}
    long = [
        f"/v1/audits/{busy.post_audit({'item_embeddings': path}, options).json()['id']}" for _ in range(2)
    ]

    def both_run():
        return all(busy.get(address)["status"] == "running" for address in long)

    wait_for(both_run)
    assert small.audit(GOOD)["status"] == "succeeded"
    erase(small, "u10")
    assert both_run()
    for address in long:
        busy.http.post(f"{address}/cancel")

    children = psutil.Process(served.process.pid).children(recursive=True)
    served.process.terminate()
    assert psutil.wait_procs(children, timeout=15)[1] == [] or all(
        child.status() == psutil.STATUS_ZOMBIE for child in children if child.is_running()
    )
