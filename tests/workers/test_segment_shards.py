"""Logs and segments in the service, whose partitions are shards."""

import json

import pandas as pd
import pytest

from recaudit import audit
from recaudit.report.schema import Report
from recaudit_service.audits.shards import Shard
from recaudit_workers.jobs import offering
from recaudit_workers.jobs.shard import run_shard_job
from recaudit_workers.jobs.stages import load
from recaudit_workers.runtime.lease import run_job
from tests.library.logs.test_logs import BESIDE, armed, days, values
from tests.library.pipeline.test_segments import OPTIONS, SPLIT, two_markets
from tests.service.lifecycle.test_erasures import erase, keys_that_hold
from tests.support.samples import as_csv
from tests.support.service import LocalService
from tests.workers.test_partition_shards import report_of
from tests.workers.test_shards import shards, when_offered

pytestmark = pytest.mark.slow


def log_in_arms():
    options = {"split_by": "market", "experiment": {"column": "arm", "control": "old"}, "group_by": ["age"]}
    return BESIDE | {"impressions": armed(0)}, options


def snapshot_in_markets():
    return two_markets("lists"), OPTIONS | SPLIT


@pytest.mark.parametrize("case", [log_in_arms, snapshot_in_markets])
def test_shards_give_the_values_of_one_partition(case, tmp_path, monkeypatch):
    (inputs, options), offered = case(), []
    expected = values(audit(**inputs, options=options))
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "5000")
    monkeypatch.setenv("RECAUDIT_THREADS", "1")
    monkeypatch.setattr("recaudit.pipeline.engines.local.estimated_rows", lambda _: 5000)
    monkeypatch.setattr(offering, "publish", lambda backend, kind, *shard_ids: not offered.extend(shard_ids))
    service = LocalService(tmp_path)
    report = Report.model_validate(report_of(service, service.audit(as_csv(inputs), options)))
    assert values(report) == pytest.approx(expected)
    assert len(offered) >= 8


def test_history_and_erasure_work_on_segments(tmp_path):
    inputs, user = two_markets("lists"), "user-1014"
    lists = inputs["recommendations"]
    inputs["recommendations"] = pd.concat([lists.assign(market="DE"), lists[::2].assign(market="SE")])
    for frame in inputs.values():
        if "user_id" in frame:
            frame["user_id"] = "user-" + frame.user_id.astype(str)
    service = LocalService(tmp_path)
    done = service.audit(as_csv(inputs), OPTIONS | SPLIT, model="shop", version="1")
    coverage = Report.model_validate(report_of(service, done)).metric("coverage", {"market": "SE"}).value
    history = service.get("/v1/models/shop/history", metric="coverage", group="market=SE")["data"]
    assert [point["value"] for point in history] == [coverage]
    assert any(key.endswith("users.parquet") for key in keys_that_hold(service, user))
    assert erase(service, user)["user_rows_removed"] == [done["id"]]
    assert keys_that_hold(service, user) == []


def test_several_workers_read_a_log(tmp_path, monkeypatch):
    log, options, readers = days(3), {"split_by": "market"}, []
    expected = values(audit(impressions=log, **BESIDE, options=options))
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "5000")
    service = LocalService(tmp_path)

    def work_elsewhere(shard_id):
        stage = load(service.backend.storage, (shard := shards(service)[-1]).stage_key)
        if shard.step == "Read" and stage.step.purpose == "split":
            readers[:] = [each.part.role for each in stage.inputs]
        run_job(service.backend, Shard, shard_id, run_shard_job)

    when_offered(monkeypatch, work_elsewhere)
    files = [(role, (f"{role}.csv", frame.to_csv(index=False))) for role, frame in BESIDE.items()]
    files += [
        ("impressions", (f"{day}.csv", rows.to_csv(index=False)))
        for day, rows in log.groupby(log.timestamp.dt.day)
    ]
    posted = service.http.post("/v1/audits", files=files, data={"options": json.dumps(options)})
    report = report_of(service, service.finish(posted.raise_for_status().json()["id"]))
    assert values(Report.model_validate(report)) == pytest.approx(expected)
    assert readers.count("impressions") == 3 and {"ratings", "users"} <= set(readers)
