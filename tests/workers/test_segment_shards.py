"""Logs and segments in the service, whose partitions are shards."""

import pandas as pd
import pytest

from recaudit import audit
from recaudit.report.schema import Report
from recaudit_workers.jobs import offering
from tests.library.logs.test_logs import BESIDE, armed, values
from tests.library.pipeline.test_segments import OPTIONS, SPLIT, two_markets
from tests.service.lifecycle.test_erasures import erase, keys_that_hold
from tests.support.samples import as_csv
from tests.support.service import LocalService
from tests.workers.test_partition_shards import report_of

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
    monkeypatch.setattr("recaudit.pipeline.audit.estimated_rows", lambda _: 10**4)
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
