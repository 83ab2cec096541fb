"""One version's story from failure to remedy, through real processes."""

import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import pandas as pd
import pytest

import recaudit
from tests.support.decisions import FEED, opened
from tests.support.gates import Receiver, created
from tests.support.samples import as_csv
from tests.support.servers import wait_for
from tests.support.service import RECAUDIT, Served

pytestmark = pytest.mark.server
POLICY = "rules:\n  - {metric: stereotyping, max: 0.6}\n"
OPTIONS = {"k": 4, "remedies": ["category_calibration"]}


def narrow_model():
    """Each user likes two genres equally, and the model shows them one."""
    random, users, items = np.random.default_rng(0), np.arange(100), np.arange(60)
    likes = [
        (f"u{user}", f"i{5 * place + (user + side) % 5}")
        for user in users
        for side in (0, 1)
        for place in random.choice(12, 4, replace=False)
    ]

    def table(column, ids, vectors):
        noisy = pd.DataFrame(vectors + random.normal(0, 0.03, vectors.shape)).add_prefix("f")
        return pd.concat([pd.DataFrame({column: ids}), noisy], axis=1)

    genre, item_ids = np.eye(5), [f"i{item}" for item in items]
    tastes = genre[users % 5] + 0.6 * genre[(users + 1) % 5]
    return {
        "ratings": pd.DataFrame(likes, columns=["user_id", "item_id"]),
        "items": pd.DataFrame({"item_id": item_ids, "genres": [f"g{item % 5}" for item in items]}),
        "user_embeddings": table("user_id", [f"u{user}" for user in users], tastes),
        "item_embeddings": table("item_id", item_ids, genre[items % 5]),
    }


@pytest.mark.soak
def test_a_failure_is_waived_shipped_alerted_remedied_and_on_record(tmp_path):
    inputs = narrow_model()
    with Receiver().start() as receiver, Served(tmp_path, allow_private_webhooks=True) as service:

        def command(*words):
            return subprocess.check_output([*RECAUDIT, *words], env=service.environment, text=True).strip()

        def send(frames, version):
            return service.audit(as_csv(frames), OPTIONS, model="feed", version=version)

        key = command("keys", "create", "--name", "Reviewer", "--scope", "read", "--scope", "approve")
        command("projects", "set", "default", "--require-approval")
        headers = {"Authorization": f"Bearer {key}"}
        reviewer = httpx.Client(base_url=service.url, headers=headers, timeout=120, trust_env=False)
        reviewer.put(f"{FEED}/policy", content=POLICY).raise_for_status()
        created(service, "/v1/webhooks", url=receiver.url, events=["alert.firing"])

        failed = send(inputs, "v1")
        assert failed["verdict"] == "fail"
        until = datetime.now(UTC) + timedelta(days=7)
        terms = {"metric": "stereotyping", "reason": "The launch cannot wait.", "until": until.isoformat()}
        assert service.http.post(f"{FEED}/waivers", json=terms).status_code == 403
        reviewer.post(f"{FEED}/waivers", json=terms).raise_for_status()
        assert send(inputs, "v1")["verdict"] == "pass"

        # The week goes by. The scheduler does the rest.
        with closing(sqlite3.connect(tmp_path / "recaudit.db", timeout=30)) as database, database:
            database.execute("UPDATE waivers SET until = strftime('%Y-%m-%d %H:%M:%f000', 'now')")
        wait_for(lambda: "waiver_ended" in [each["data"]["kind"] for each in receiver.payloads()])
        cheapest = service.get(f"/v1/audits/{failed['id']}/report")["remedies"]["cheapest"]
        lists = recaudit.rerank(
            remedy=cheapest["remedy"], strength=cheapest["strength"], options=OPTIONS, **inputs
        )
        fixed = send(inputs | {"recommendations": lists}, "v2")
        assert fixed["verdict"] == "pass"
        files = opened(reviewer.get(f"{FEED}/evidence").content)

    reports = [files[f"reports/{audit['id']}.json"] for audit in files["audits.json"]]
    assert [(each["verdict"], len(each["waivers"])) for each in reports] == [
        ("fail", 0),
        ("pass", 1),
        ("pass", 0),
    ]
    assert [(each["kind"], each["state"]) for each in files["alerts.json"]] == [
        ("policy_failed", "resolved"),
        ("waiver_ended", "resolved"),
    ]
    story = [(each["type"], each["key_name"]) for each in files["events.json"] if each["model"]]
    assert story == [("policy.set", "Reviewer"), ("waiver.created", "Reviewer"), ("waiver.expired", None)]
    assert "project.changed" in [each["type"] for each in files["events.json"]]
    assert files["policies.json"][0]["text"] == POLICY and files["waivers.json"][0]["state"] == "expired"
    assert terms["reason"] in files["index.html"]
