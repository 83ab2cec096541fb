import pytest

from recaudit_service.monitoring.monitors.tables import MonitorRun
from recaudit_workers.jobs.monitor import run_monitor_job
from recaudit_workers.runtime.lease import run_job
from tests.support.gates import created
from tests.support.pages import Visitor, text_of
from tests.support.probed import ITEMS, USERS, answers, in_turns, larger_only, report_on
from tests.support.service import LocalService

MINOR = "minor_interest_served"


def lines(model):
    return answers(model, users=USERS).to_json(orient="records", lines=True).encode()


def test_the_api_gates_on_probes_and_gives_their_table(service):
    files, options = {"items": ITEMS.to_csv(index=False).encode()}, {"policy": "starter"}
    service.audit(files | {"probes": lines(in_turns)}, options, model="feed")
    audit = service.audit(files | {"probes": lines(larger_only)}, options, model="feed")
    address = f"/v1/audits/{audit['id']}"
    report = service.get(f"{address}/report")
    assert (
        report["verdict"] == "fail"
        and report["probes"] == report_on(answers(larger_only, users=USERS)).probes
    )
    assert all(change["paired"] for change in report["comparison"]["changes"])
    lost = service.get(f"{address}/probes", metric=MINOR, max_value=0)["data"]
    assert len(lost) == 96 and lost[0]["list_titles"][0] == f"Book {lost[0]['list'][0]}"
    assert service.http.get(f"{address}/probes?format=csv").text.startswith('"probe","metric"')


@pytest.mark.slow
def test_probes_alone_go_through_the_upload_page(service):
    visitor = Visitor(service, service.key)
    review = visitor.submit("/upload", {"probes": ("answers.jsonl", lines(larger_only))}, model="feed")
    assert "Probes Understood" in text_of(review.text)
    page = visitor.submit(review.url.path, action="start", model="feed")
    assert service.finish(page.url.path.removeprefix("/audits/"))["status"] == "succeeded"
    assert "What went in, and what came out" in visitor.read(page.url)
    assert "Smaller interest served" in visitor.read("/models/feed")


@pytest.mark.slow
def test_a_monitor_reads_new_answers_and_alerts(tmp_path):
    (folder := tmp_path / "exports").mkdir()
    service = LocalService(tmp_path / "data", uri_prefixes=[str(folder)])
    inputs = {"probes": {"uri": f"file://{folder}/probes.jsonl"}}
    monitor = created(service, "/v1/monitors", model="feed", cron="@daily", policy="starter", inputs=inputs)
    address = f"/v1/monitors/{monitor['id']}"
    for model in (in_turns, larger_only):
        (folder / "probes.jsonl").write_bytes(lines(model))
        run_job(
            service.backend, MonitorRun, service.http.post(f"{address}/run").json()["id"], run_monitor_job
        )
        audit = service.finish(service.get(f"{address}/runs")["data"][0]["audit"])
    assert audit["verdict"] == "fail" and MINOR in str(service.get("/v1/alerts", state="firing")["data"])
