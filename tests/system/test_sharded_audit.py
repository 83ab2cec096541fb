import numpy as np
import pandas as pd
import psutil
import pytest
from sqlalchemy import select

import recaudit
from recaudit_service.audits.shards import Shard
from recaudit_service.platform.database import Database
from tests.support.servers import wait_for
from tests.support.service import Served


@pytest.mark.soak
def test_two_real_workers_share_an_audit_and_outlive_a_kill(tmp_path):
    path = tmp_path / "items.npy"
    np.save(path, np.random.default_rng(0).normal(size=(400, 24)))
    expected = recaudit.audit(item_embeddings=path, output_dir=tmp_path / "expected")
    service = Served(tmp_path / "data", shard_seconds=0.2, lease_seconds=5, threads=1)
    service.command += ["--concurrency", "2"]
    with service:
        database = Database(f"sqlite:///{service.data_dir / 'recaudit.db'}")
        audit_id = service.post_audit({"item_embeddings": path}).json()["id"]

        def shared():
            with database.read() as session:
                statuses = session.scalars(select(Shard.status)).all()
            return statuses.count("running") == 2 and "succeeded" in statuses

        wait_for(shared, 200)
        for process in psutil.Process(service.process.pid).children(recursive=True):
            if "spawn_main" in " ".join(process.cmdline()):
                process.kill()
        assert service.finish(audit_id)["status"] == "succeeded"
        report = service.get(f"/v1/audits/{audit_id}/report")
        (tmp_path / "pairs").write_bytes(
            service.http.get(f"/v1/audits/{audit_id}/pairs?format=parquet").content
        )
    assert recaudit.Report.model_validate(report).metrics == expected.metrics
    assert report["accessibility"] == expected.accessibility
    assert pd.read_parquet(tmp_path / "pairs").equals(pd.read_parquet(tmp_path / "expected/pairs.parquet"))
