"""A project with a row of every kind, for tests that call every route.

Only the scheduler sends webhooks, and no `uri` prefix is allowed, so such a service connects to nothing.
"""

from datetime import UTC, datetime, timedelta

from tests.support.pages import Visitor
from tests.support.probed import answers
from tests.support.samples import as_csv, small_snapshot

MODEL = "secret-model"
POLICY = {"rules": [{"metric": "coverage", "min": 1.5}]}
MONITOR = {"model": MODEL, "cron": "0 6 * * *"}
WAIVER = {"metric": "gini", "reason": "Known.", "until": str(datetime.now(UTC) + timedelta(days=30))}
WEBHOOK = {"url": "http://127.0.0.1/never-sent"}
FILES = as_csv({role: frame for role, frame in small_snapshot().items() if "embeddings" not in role})


def furnish(service):
    """Returns a real value for each path parameter. The service must allow private webhooks."""

    def send(method, path, **request):
        return service.http.request(method, f"/v1/{path}", **request).raise_for_status().json()

    webhook = send("POST", "webhooks", json=WEBHOOK)
    files = FILES | {"probes": answers(None, max_questions=100).to_csv(index=False).encode()}
    options = {"policy": POLICY, "ignore_own_model": True, "probe_stand_in": True}
    first, audit = (service.audit(files, options, model=MODEL) for _ in range(2))
    send("PUT", f"models/{MODEL}/policy", json=POLICY)
    send("PUT", f"models/{MODEL}/baseline", json={"audit": first["id"]})
    upload = Visitor(service, service.key).submit("/upload", {"ratings": ("ratings.csv", FILES["ratings"])})
    return {
        "draft_id": upload.url.path.removeprefix("/upload/"),
        "audit_id": audit["id"],
        "snapshot_id": audit["snapshot"],
        "name": MODEL,
        "waiver_id": send("POST", f"models/{MODEL}/waivers", json=WAIVER)["id"],
        "link_id": send("POST", f"audits/{audit['id']}/share-links")["id"],
        "file_id": send("POST", "files", content=FILES["ratings"])["id"],
        "monitor_id": send("POST", "monitors", json=MONITOR)["id"],
        "webhook_id": webhook["id"],
        "alert_id": send("GET", "alerts")["data"][0]["id"],
        "benchmark_id": send(
            "POST", "benchmarks", json={"snapshot": audit["snapshot"], "recommenders": ["random"]}
        )["id"],
        "erasure_id": send("POST", "erasures", json={"user_ids": ["nobody"]})["id"],
    }
