"""Real workers and real Spark executors, of which one is killed."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from sqlalchemy import select

import recaudit
from recaudit.pipeline.splitting.step import Read
from recaudit.report.schema import Report
from recaudit_service.audits.shards import Shard
from recaudit_service.platform.database import Database
from tests.library.logs.test_logs import BESIDE, days, values
from tests.support.partitions import assert_same_audit, assert_same_report, shop
from tests.support.servers import wait_for
from tests.support.service import Served

pytestmark = [pytest.mark.server, pytest.mark.slow]
OPTIONS = {"group_by": ["club"], "accessibility": {"items": 6}}


@pytest.fixture
def java(monkeypatch):
    if not (shutil.which("java") or os.environ.get("CI")):
        pytest.skip("Needs Java")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    # Jobs this short end before Java's optimising compiler pays for itself.
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


@pytest.fixture
def files(tmp_path):
    frames = {role: frame for role, frame in shop(0).items() if role != "recommendations"}
    for role, frame in frames.items():
        frame.to_parquet(tmp_path / f"{role}.parquet", index=False)
    paths = {role: tmp_path / f"{role}.parquet" for role in frames}
    recaudit.audit(**paths, options=OPTIONS, output_dir=tmp_path / "whole")
    return paths


def expected_report(tmp_path):
    return json.loads((tmp_path / "whole/report.json").read_text())


@pytest.mark.soak
def test_two_workers_share_the_partitions_and_outlive_a_kill(files, tmp_path):
    service = Served(tmp_path / "data", partition_rows=3000, lease_seconds=3, threads=1)
    service.command += ["--concurrency", "2"]
    with service:
        database = Database(f"sqlite:///{service.data_dir / 'recaudit.db'}")
        audit_id = service.post_audit(files, OPTIONS).json()["id"]

        def shared():
            with database.read() as session:
                statuses = session.scalars(select(Shard.status)).all()
            return statuses.count("running") == 2 and "succeeded" in statuses

        wait_for(shared, 200)
        children = psutil.Process(service.process.pid).children(recursive=True)
        next(process for process in children if "spawn_main" in " ".join(process.cmdline())).kill()
        assert service.finish(audit_id)["status"] == "succeeded"
        assert_same_report(service.get(f"/v1/audits/{audit_id}/report"), expected_report(tmp_path))
        wait_for(
            lambda: "shards" not in (name for _, names, _ in os.walk(service.data_dir) for name in names)
        )


@pytest.mark.usefixtures("java")
def test_executors_read_and_give_the_same_audit_though_one_is_killed(files, tmp_path, monkeypatch):
    from pyspark.sql import SparkSession

    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "20000")
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", False)
    builder = builder.config("spark.executorEnv.PYTHONPATH", os.pathsep.join(sys.path))
    builder = builder.config("spark.io.encryption.enabled", True).config("spark.driver.maxResultSize", "200k")
    killed = []

    def read_elsewhere(self, part, place):
        raise AssertionError(f"The driver read {part.role}")

    def kill_an_executor(stage, fraction):
        if stage == "measuring" and not killed:
            children = psutil.Process(spark.sparkContext._gateway.proc.pid).children(recursive=True)
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    killed.extend([child] * ("CoarseGrainedExecutorBackend" in " ".join(child.cmdline())))
            killed[0].kill()

    with builder.getOrCreate() as spark:
        monkeypatch.setattr(Read, "__call__", read_elsewhere)
        frames = {role: spark.read.parquet(str(path)) for role, path in files.items() if role != "holdout"}
        frames["ratings"] = frames["ratings"].repartition(2)
        recaudit.audit(
            **files | frames, options=OPTIONS, output_dir=tmp_path / "spark", progress=kill_an_executor
        )
        assert not spark.sparkContext._jsc.getPersistentRDDs()
        blank = frames["ratings"].selectExpr("nullif(user_id, 1007) AS user_id", "item_id")
        with pytest.raises(recaudit.InputError, match="the id is blank"):
            recaudit.audit(ratings=blank, item_embeddings=files["item_embeddings"])
    assert killed
    reports = [json.loads((tmp_path / side / "report.json").read_text()) for side in ("spark", "whole")]
    for role in frames:
        for section in ("inputs", "reading"):
            ours, theirs = (report["provenance"][section] for report in reports)
            assert section == "inputs" or ours[role]["rows_kept"] == theirs[role]["rows_kept"]
            ours[role] = theirs[role]
    (tmp_path / "spark/report.json").write_text(json.dumps(reports[0]))
    assert_same_audit(tmp_path / "spark", tmp_path / "whole")


ON_CONNECT = """
import json, sys, pyarrow.parquet, recaudit
from pyspark.sql import SparkSession
folder = sys.argv[1]
builder = SparkSession.builder.remote("local[2]").config("spark.driver.maxResultSize", "200k")
with builder.getOrCreate() as spark:
    inputs = {role: f"{folder}/{role}.parquet" for role in ("items", "ratings")}
    inputs["users"] = pyarrow.parquet.read_table(f"{folder}/users.parquet")
    log = spark.read.parquet(f"{folder}/impressions.parquet")
    recaudit.audit(impressions=log, **inputs, options=json.loads(sys.argv[2]), output_dir=f"{folder}/connect")
"""


@pytest.mark.usefixtures("java")
def test_spark_connect_audits_a_log_though_little_may_reach_the_driver(tmp_path, monkeypatch):
    """A DataFrame, files and a table in memory, in a new process since one has one kind of session."""
    inputs = BESIDE | {"impressions": days(2).astype({"timestamp": "datetime64[us, UTC]"})}
    options = {"split_by": "market", "group_by": ["age"], "window": {"last": "1d"}}
    for role, frame in inputs.items():
        frame.to_parquet(tmp_path / f"{role}.parquet", index=False)
    expected = values(recaudit.audit(**inputs, options=options))
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "15000")
    subprocess.run([sys.executable, "-c", ON_CONNECT, tmp_path, json.dumps(options)], check=True, timeout=400)
    report = Report.model_validate_json((tmp_path / "connect/report.json").read_text())
    assert values(report) == pytest.approx(expected)


@pytest.mark.usefixtures("java")
@pytest.mark.soak
def test_a_worker_drives_spark(files, tmp_path):
    with Served(tmp_path / "data", spark_url="local[1]") as service:
        audit = service.audit(files, OPTIONS)
        assert audit["status"] == "succeeded", audit["error"]
        assert_same_report(service.get(f"/v1/audits/{audit['id']}/report"), expected_report(tmp_path))
        assert any(
            "java" in one.name() for one in psutil.Process(service.process.pid).children(recursive=True)
        )


@pytest.mark.parametrize(
    ("lacking", "advice"),
    [
        ("sys.modules['pyspark'] = None", ".[spark]"),
        ("os.environ['JAVA_HOME'] = os.devnull", "Install Java"),
    ],
)
def test_without_the_extra_or_java_the_error_says_what_to_install(lacking, advice, files):
    program = f"import os, sys; {lacking}; from recaudit_service.cli import main; main()"
    flags = ["audit", "--ratings", files["ratings"], "--spark", "local[1]"]
    done = subprocess.run(
        [sys.executable, "-c", program, *flags], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 2 and advice in done.stderr and "Traceback" not in done.stderr
