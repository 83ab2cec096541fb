"""What a release stored opens, gives its old answers, and carries on."""

import gzip
import json
import re
import shutil
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import pytest
import standardwebhooks
from sqlalchemy import update

import recaudit
from recaudit_service.monitoring.webhooks.delivery import deliver_webhooks
from recaudit_service.monitoring.webhooks.tables import Webhook
from recaudit_service.pages import sharing
from recaudit_service.platform import database
from recaudit_workers.runtime.sweeper import sweep_jobs
from tests.support.decisions import opened
from tests.support.gates import Receiver
from tests.support.servers import find_program
from tests.support.service import LocalService

with_other_kinds = pytest.mark.parametrize(
    "release", [Path(__file__).parent / "releases/cbaa24c"], ids=["cbaa24c"], indirect=True
)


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
        # The releases gave exposure_ratio no interval.
        rows = [row | {"interval": None} if row["name"] == "exposure_ratio" else row for row in rows]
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


def assert_nothing_changed(report):
    """It is of the same files as its baseline, which the release audited."""
    comparison = report["comparison"]
    assert comparison["shared_users"] == 160 and comparison["blind_spots"] == []
    novelty = [each for each in comparison["changes"] if each["name"] == "novelty"]
    assert novelty and any(each["paired"] for each in novelty)
    assert [each["change"] for each in novelty if each["status"] == "compared"] == [
        pytest.approx(0, abs=1e-6) for each in novelty if each["status"] != "small_group"
    ]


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
def test_every_old_answer_is_given_to_the_old_key(upgraded, monkeypatch):
    class Recorded(datetime):
        """Links, waivers and schedules are answered by the clock."""

        @classmethod
        def now(cls, zone):
            return datetime.fromisoformat(upgraded.facts["link"]["expires_at"]) - timedelta(days=7, hours=-1)

    monkeypatch.setattr(database, "datetime", Recorded)
    for path, answer in upgraded.facts["answers"].items():
        given = upgraded.http.get(f"/v1/{path}").raise_for_status().json()
        if path == "events":  # `LocalService` has made a key of its own.
            given["data"] = [each for each in given["data"] if each["details"].get("name") != "test"]
        assert_holds(given, answer, path)
    for audit in upgraded.facts["audits"]:
        assert "Stereotyping" in upgraded.http.get(f"/v1/audits/{audit}/report.html").text

    def families(text):
        return set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))

    assert families(upgraded.facts["gauges"]) <= families(upgraded.http.get("/metrics").text)


@pytest.mark.slow
def test_queued_work_ends_as_it_would_have_and_is_compared_with_the_old_baseline(upgraded, monkeypatch):
    # The recorded versions have random vectors, whose figures would now be withheld.
    monkeypatch.setattr("recaudit.gate.doubts.DOUBTS", {})
    facts, backend = upgraded.facts, upgraded.backend
    sweep_jobs(backend)
    assert upgraded.finish(facts["sharded"])["status"] == "succeeded"
    assert upgraded.finish(facts["queued"])["status"] == "succeeded"
    report = upgraded.get(f"/v1/audits/{facts['queued']}/report")
    assert report["comparison"]["baseline"] == facts["audits"][0]
    assert_holds(numbers_of(report), numbers_of(facts["queued_report"]))


@pytest.mark.slow
@with_other_kinds
def test_a_log_arms_segments_and_a_split_audit_are_drawn_and_serve_as_baselines(upgraded):
    for kind in upgraded.facts["kinds"].values():
        assert "Stereotyping" in upgraded.http.get(f"/v1/audits/{kind['audit']}/report.html").text
        sent = upgraded.http.post("/v1/audits", json=kind["request"] | {"baseline": kind["audit"]})
        audit = upgraded.finish(sent.raise_for_status().json()["id"])
        assert_nothing_changed(upgraded.get(f"/v1/audits/{audit['id']}/report"))


@pytest.mark.slow
def test_the_evidence_holds_every_old_audit(upgraded):
    files = opened(upgraded.http.get("/v1/models/films/evidence").raise_for_status().content)
    assert {f"reports/{audit}.json" for audit in upgraded.facts["audits"]} <= set(files)


def test_a_stored_report_is_judged_again_with_its_small_groups_left_out(upgraded):
    policy = {"rules": [{"metric": "stereotyping", "each": "age", "max": 5}]}
    judged = upgraded.http.post(f"/v1/audits/{upgraded.facts['audits'][0]}/verdict", json=policy).json()
    assert [check["result"] for check in judged["rules"][0]["checks"]] == ["not_judged", "pass"]


def test_the_share_link_opens_until_it_expires(upgraded, monkeypatch):
    link = upgraded.facts["link"]
    # A link with no row could not be withdrawn, so those no longer open.
    for hours, status in ((-1, 200), (1, 410)) if "id" in link else [(-1, 403)]:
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
        # The recorded vectors are random, and their holdout is split from the ratings.
        options=json.loads((tmp_path / "options.json").read_text())
        | {"accept_doubts": ["scores_at_chance", "model_saw_holdout"]},
        baseline=tmp_path / "baseline",
    )
    expected = json.loads((tmp_path / "expected.json").read_text(encoding="utf-8"))
    # The baseline's accuracy stands beside a warning that is now a doubt.
    for change in expected["comparison"]["changes"]:
        if change["name"] in ("precision", "recall", "ndcg", "hit_rate"):
            change.update(status="incomparable", paired=False, change=None, interval=None)
    assert_holds(numbers_of(report.model_dump(mode="json")), numbers_of(expected))
    assert all(type(getattr(report, name)) is dict for name in ("data", "accessibility", "provenance"))


@pytest.mark.slow
@with_other_kinds
def test_the_output_folders_of_a_log_arms_segments_and_a_split_audit_open_whole(release, tmp_path):
    shutil.unpack_archive(release / "output_dir.zip", tmp_path)
    for folder in (tmp_path / kind for kind in ("log", "arms", "segments", "partitions")):
        saved = (folder / "baseline" / "report.json").read_text(encoding="utf-8")
        assert_holds(recaudit.Report.model_validate_json(saved).model_dump(mode="json"), json.loads(saved))
        report = recaudit.audit(
            **{path.stem: path for path in folder.glob("*.csv")},
            options=json.loads((folder / "options.json").read_text()),
            baseline=folder / "baseline",
        )
        assert_nothing_changed(report.model_dump(mode="json"))
