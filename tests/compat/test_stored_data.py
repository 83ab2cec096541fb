"""What a release stored opens, gives its old answers, and carries on."""

import gzip
import json
import re
import shutil
import subprocess
from datetime import datetime, timedelta

import pytest
import standardwebhooks
from sqlalchemy import select, update

import recaudit
from recaudit_service.audits.shards import Shard
from recaudit_service.monitoring.webhooks.delivery import deliver_webhooks
from recaudit_service.monitoring.webhooks.tables import Webhook
from recaudit_service.pages import sharing
from recaudit_workers.jobs.shard import run_shard_job
from recaudit_workers.runtime.lease import run_job
from recaudit_workers.runtime.sweeper import sweep_jobs
from tests.support.gates import Receiver
from tests.support.servers import find_program
from tests.support.service import LocalService


def assert_holds(new, old, place=""):
    """Everything in `old` is in `new`, which may have more fields."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place}.{key} is gone"
            assert_holds(new[key], value, f"{place}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for number, value in enumerate(old):
            assert_holds(new[number], value, f"{place}[{number}]")
    else:
        assert new == (pytest.approx(old, rel=1e-6, abs=2e-6) if isinstance(old, float) else old), place


def numbers_of(report):
    """What a new audit must share with the release's audit of the same files. Sentences may improve."""

    def by_row(rows, *fields):
        return {f"{row['name']} {row['group']}": {field: row[field] for field in fields} for row in rows}

    # The release let rounding put a mix of exactly 0.5 in the bin below, so only sums are compared.
    bins = report["stereotyping"]["mix_bins"]
    sums = [sum(each["users"] * each.get(mix, 1) for each in bins) for mix in (None, "liked_mix", "list_mix")]
    return {
        "verdict": report["verdict"],
        "data": report["data"],
        "metrics": by_row(report["metrics"], "value", "interval", "n"),
        "baseline": report["comparison"]["baseline"],
        "changes": by_row(report["comparison"]["changes"], "status", "paired", "change", "interval"),
        "rules": {f"{rule['metric']} {rule['kind']}": rule["result"] for rule in report["rules"]},
        "stereotyping": report["stereotyping"] | {"mix_bins": sums},
        "popularity": report["popularity"],
        "remedies": [[each["fairness"], each["accuracy"]] for each in report["remedies"]["results"]],
        "pairs": {name: report["accessibility"][name] for name in ("by_similarity", "by_category", "pairs")},
    }


@pytest.fixture(params=["sqlite", "postgresql"])
def upgraded(request, release, tmp_path):
    """Today's service on a release's database and storage. `facts` is what that release answered."""
    shutil.unpack_archive(release / f"{request.param}.zip", tmp_path)
    url = ""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        restore = [find_program("psql"), "--set=ON_ERROR_STOP=1", "--file", tmp_path / "dump.sql", url]
        subprocess.run(restore, check=True, capture_output=True)
    service = LocalService(tmp_path, database_url=url, allow_private_webhooks=True)
    service.facts = json.loads(gzip.decompress((tmp_path / "facts.json.gz").read_bytes()))
    service.http = service.client(service.facts["key"])
    yield service
    service.backend.database.engine.dispose()


@pytest.mark.slow
def test_every_old_answer_is_given_to_the_old_key(upgraded):
    for path, answer in upgraded.facts["answers"].items():
        assert_holds(upgraded.http.get(f"/v1/{path}").raise_for_status().json(), answer, path)
    for audit in upgraded.facts["audits"]:
        assert "Stereotyping" in upgraded.http.get(f"/v1/audits/{audit}/report.html").text

    def families(text):
        return set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))

    assert families(upgraded.facts["gauges"]) <= families(upgraded.http.get("/metrics").text)


@pytest.mark.slow
def test_queued_work_ends_as_it_would_have_and_is_compared_with_the_old_baseline(upgraded):
    facts, backend = upgraded.facts, upgraded.backend
    with backend.database.read() as session:
        shards = session.scalars(select(Shard.id).filter_by(status="queued")).all()
    for shard in shards:
        run_job(backend, Shard, shard, run_shard_job)
    with backend.database.read() as session:
        assert {session.get(Shard, shard).status for shard in shards} == {"succeeded"}

    sweep_jobs(backend)
    assert upgraded.finish(facts["sharded"])["status"] == "succeeded"
    assert upgraded.finish(facts["queued"])["status"] == "succeeded"
    report = upgraded.get(f"/v1/audits/{facts['queued']}/report")
    assert report["comparison"]["baseline"] == facts["audits"][0]
    assert_holds(numbers_of(report), numbers_of(facts["queued_report"]))


def test_a_retry_across_the_upgrade_finds_its_audit(upgraded):
    answer = upgraded.http.post("/v1/audits", **upgraded.facts["retry"])
    assert (answer.status_code, answer.json().get("id")) == (202, upgraded.facts["queued"])


def test_a_stored_report_is_judged_again_with_its_small_groups_left_out(upgraded):
    policy = {"rules": [{"metric": "stereotyping", "each": "age", "max": 5}]}
    judged = upgraded.http.post(f"/v1/audits/{upgraded.facts['audits'][0]}/verdict", json=policy).json()
    assert [check["result"] for check in judged["rules"][0]["checks"]] == ["not_judged", "pass"]


def test_the_share_link_opens_until_it_expires(upgraded, monkeypatch):
    link = upgraded.facts["link"]
    for hours, status in ((-1, 200), (1, 410)):
        time = datetime.fromisoformat(link["expires_at"]) + timedelta(hours=hours)
        monkeypatch.setattr(sharing, "now", lambda time=time: time)
        assert upgraded.client().get(link["url"]).status_code == status


def test_the_monitor_runs_and_waiting_messages_are_signed_with_the_old_secret(upgraded):
    facts = upgraded.facts
    run = upgraded.http.post(f"/v1/monitors/{facts['monitor']}/run").raise_for_status().json()
    assert run["status"] == "succeeded" and run["audit"]
    with Receiver().start() as receiver:
        with upgraded.backend.database.write() as session:
            session.execute(update(Webhook).values(url=receiver.url))
        deliver_webhooks(upgraded.backend)
    verifier = standardwebhooks.Webhook(facts["webhook"]["secret"])
    events = {verifier.verify(body, headers)["type"] for _, headers, body in receiver.requests}
    assert events >= {"audit.finished", "alert.firing"}


def test_an_output_folder_opens_and_serves_as_a_baseline(release, tmp_path):
    shutil.unpack_archive(release / "output_dir.zip", tmp_path)
    saved = (tmp_path / "baseline" / "report.json").read_text(encoding="utf-8")
    assert_holds(recaudit.Report.model_validate_json(saved).model_dump(mode="json"), json.loads(saved))
    report = recaudit.audit(
        **{path.stem: path for path in tmp_path.glob("*.csv")},
        options=json.loads((tmp_path / "options.json").read_text()),
        baseline=tmp_path / "baseline",
    )
    expected = json.loads((tmp_path / "expected.json").read_text(encoding="utf-8"))
    assert_holds(numbers_of(report.model_dump(mode="json")), numbers_of(expected))
    assert all(type(getattr(report, name)) is dict for name in ("data", "accessibility", "provenance"))
