"""Records what a release writes and answers, on generated data, in `releases/NAME`.

Run it with the release's own code first on the path. It uses only commands, routes and public names,
and is of the newest release: an earlier one was recorded by the script of its own time.

    git archive NAME | tar -x -C OLD
    PYTHONPATH=OLD/library:OLD/service:OLD/workers:OLD .venv/bin/python tests/compat/record_release.py NAME
"""

import gzip
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx
import numpy as np
import pandas as pd
from sqlalchemy import create_engine, text

import recaudit
from tests.support.cluster import Cluster
from tests.support.gates import Receiver
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import Postgres, find_program, wait_for

MODEL = "films"
POLICY = {
    "rules": [
        {"metric": "stereotyping", "each": "gender", "max": 0.9, "max_worsening": 0.9},
        {"metric": "coverage", "min": 0.1},
        {"metric": "gini", "max": 0.01, "severity": "warn"},
    ]
}
OPTIONS = {
    "k": 5,
    "holdout_share": 0.2,
    "group_by": ["gender", {"column": "age", "bins": [0, 10, 90]}],
    "read": {"ratings": {"separator": ","}},
    "accessibility": {"sets": [["i1", "i2", "i3"]]},
    "remedies": [{"name": "category_calibration", "strengths": [0.5], "candidates": 20}],
}
CHANGE_POLICY = {"rules": [{"metric": "novelty", "each": "gender", "max_worsening": 100}]}
BY_GENDER = {"k": 5, "group_by": ["gender"], "policy": CHANGE_POLICY}
WEEK = {"start": "2026-03-01T00:00:00Z", "end": "2026-03-08T00:00:00Z"}
KINDS = {
    "log": BY_GENDER | {"window": WEEK, "split_by": "market"},
    "arms": BY_GENDER | {"experiment": {"column": "arm", "control": "a"}},
    "segments": BY_GENDER | {"split_by": "market"},
    "partitions": BY_GENDER,
}
"""The options of each other kind of audit. Each is a model of its own."""
LISTS = ("audits", "snapshots", "files", "models", "monitors", "webhooks", "alerts", "benchmarks", "erasures")
OF_MODEL = ("", "/policy", "/baseline", "/history", "/history?metric=stereotyping&each=gender")
OF_TEAM = ("/policy/versions", "/waivers")
OF_AUDIT = ("", "/report", "/pairs?limit=20", "/items", "/users?limit=20")


def version(number):
    """The same ratings, with other user vectors."""
    return small_snapshot() | {"user_embeddings": small_snapshot(number)["user_embeddings"]}


def inputs_of(kind):
    """Lists served in two markets: as a log, or as a snapshot."""
    frames = small_snapshot(users=160, items=20)
    users = frames["users"].assign(market=np.resize(["SE", "SE", "NO", "NO"], 160))
    beside = {"ratings": frames["ratings"], "items": frames["items"], "users": users}
    random, rows = np.random.default_rng(0), []
    for request, user in enumerate([*range(160), *range(0, 160, 3)]):
        time = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=30 * request)
        for position, item in enumerate(random.choice(20, 5, replace=False), 1):
            rows.append((request, f"u{user}", f"i{item}", position, time, int(random.random() < 0.2)))
    log = pd.DataFrame(rows, columns=["request_id", "user_id", "item_id", "position", "timestamp", "clicked"])
    if kind in ("log", "arms"):
        users["arm"] = np.resize(["a"] * 4 + ["b"] * 4, 160)
        return beside | {"impressions": log}
    return beside | {"recommendations": log.loc[log.request_id < 160, ["user_id", "item_id", "position"]]}


def send(service, method, path, **request):
    return service.http.request(method, f"/v1/{path}", **request).raise_for_status().json()


def uploaded(service, frames):
    return {
        role: {"file": send(service, "POST", f"files?name={role}.csv", content=content)["id"]}
        for role, content in as_csv(frames).items()
    }


def audit_request(service, number):
    inputs = uploaded(service, version(number))
    return {"model": MODEL, "version": f"v{number}", "inputs": inputs, "options": OPTIONS}


def audit_other_kinds(service):
    """Returns each kind's request and audit."""
    kinds = {}
    for kind, options in KINDS.items():
        if kind == "partitions":
            service.kill("worker")
            service.start("worker", partition_rows=600)
        request = {"model": kind, "inputs": uploaded(service, inputs_of(kind)), "options": options}
        audit = service.finish(send(service, "POST", "audits", json=request | {"version": "v0"})["id"])
        assert audit["status"] == "succeeded", audit
        kinds[kind] = {"request": request, "audit": audit["id"]}
    return kinds


def decide(service, audits):
    """What a team puts on record: waivers, a second policy, an acceptance and a withdrawn link."""
    until = (datetime.now(UTC) + timedelta(days=360)).isoformat()
    waivers = f"models/{MODEL}/waivers"
    terms = {"reason": "A reranker is due.", "until": until}
    send(service, "POST", waivers, json=terms | {"metric": "stereotyping", "group": {"gender": "F"}})
    withdrawn = send(service, "POST", waivers, json=terms | {"metric": "coverage", "limit": 0.05})
    service.http.delete(f"/v1/{waivers}/{withdrawn['id']}?reason=Mended").raise_for_status()
    send(service, "PUT", f"models/{MODEL}/policy?reason=Looser", json={"rules": POLICY["rules"][:2]})
    send(service, "PUT", f"models/{MODEL}/policy?reason=As before", json=POLICY)
    send(service, "POST", f"audits/{audits[0]}/accept", json={"reason": "It was meant."})
    links = f"audits/{audits[0]}/share-links"
    service.http.delete(f"/v1/{links}/{send(service, 'POST', links)['id']}").raise_for_status()


def furnish(service, hook):
    """Finished work of every kind."""
    webhook = send(service, "POST", "webhooks", json={"url": hook})
    send(service, "PUT", f"models/{MODEL}/policy", json=POLICY)
    audits = []
    for number in (0, 1):
        audits.append(send(service, "POST", "audits", json=audit_request(service, number))["id"])
        assert service.finish(audits[-1])["status"] == "succeeded"
    decide(service, audits)
    send(service, "PUT", f"models/{MODEL}/baseline", json={"audit": audits[0]})
    monitor = send(service, "POST", "monitors", json={"model": MODEL, "cron": "@daily", "options": OPTIONS})
    snapshot = send(service, "GET", f"audits/{audits[0]}")["snapshot"]
    benchmark = send(service, "POST", "benchmarks", json={"snapshot": snapshot, "recommenders": ["random"]})
    for entry in benchmark["entries"]:
        service.finish(entry["audit"])
    erasure = send(service, "POST", "erasures", json={"user_ids": ["nobody"]})["id"]
    wait_for(lambda: send(service, "GET", f"erasures/{erasure}")["status"] == "succeeded")
    link = send(service, "POST", f"audits/{audits[1]}/share-links")
    kinds = audit_other_kinds(service)
    every_audit = [*audits, *(kind["audit"] for kind in kinds.values())]
    paths = [
        *LISTS,
        "events",
        *(f"models/{MODEL}{part}" for part in OF_MODEL + OF_TEAM),
        *(f"audits/{audit}{part}" for audit in every_audit for part in OF_AUDIT),
        *(f"audits/{audit}/share-links" for audit in audits),
        *(f"audits/{audit}/certificate?item=i1&item=i2" for audit in audits),
        f"audits/{audits[1]}/comparison",
        f"monitors/{monitor['id']}",
        f"benchmarks/{benchmark['id']}",
        f"webhooks/{webhook['id']}/deliveries",
    ]
    return paths, {
        "key": service.key,
        "audits": audits,
        "kinds": kinds,
        "monitor": monitor["id"],
        "webhook": webhook,
        "link": link | {"url": link["url"].removeprefix(service.url)},
    }


def interrupt_a_sharded_audit(service, database_url):
    """Leaves an audit whose worker died while some of its shards were queued."""
    engine = create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))

    def queued_shards():
        with engine.connect() as connection:
            return connection.scalar(text("SELECT count(*) FROM shards WHERE status = 'queued'"))

    service.start("worker", shard_seconds=1e-9, lease_seconds=10)
    audit = send(service, "POST", "audits", json=audit_request(service, 2))["id"]
    wait_for(queued_shards, pause=0.001)
    service.signal("worker", signal.SIGKILL)
    service.kill("worker")
    assert queued_shards()
    return audit


def record_service(folder, target, postgres=None):
    data, saved = folder / "data", folder / "saved"
    url = postgres.new_database() if postgres else f"sqlite:///{data / 'recaudit.db'}"
    settings = {"data_dir": data, "database_url": url, "allow_private_webhooks": True}
    with Cluster(folder, **settings) as service, Receiver() as receiver:
        service.migrate()
        # With no scheduler, the webhook's messages stay in the outbox.
        service.start("api", "worker")
        wait_for(lambda: service.http.get("/healthz"), ignoring=httpx.TransportError)
        paths, facts = furnish(service, receiver.url)
        service.kill("worker")
        facts["sharded"] = interrupt_a_sharded_audit(service, url)
        request = audit_request(service, 3) | {"options": OPTIONS | {"policy": POLICY}}
        facts["queued"] = send(service, "POST", "audits", json=request)["id"]
        facts["answers"] = {path: send(service, "GET", path) for path in paths}
        facts["gauges"] = service.http.get("/metrics").text

        shutil.copytree(data / "storage", saved / "storage", ignore=shutil.ignore_patterns("scratch"))
        if postgres:
            dump = [find_program("pg_dump"), "--no-owner", "--file", saved / "dump.sql", url]
            subprocess.run(dump, check=True)
        else:
            with closing(sqlite3.connect(data / "recaudit.db")) as live:
                live.execute("VACUUM INTO ?", [str(saved / "recaudit.db")])

        service.start("worker", "scheduler")
        for audit in (facts["sharded"], facts["queued"]):
            service.finish(audit)
        facts["queued_report"] = send(service, "GET", f"audits/{facts['queued']}/report")
    (saved / "facts.json.gz").write_bytes(gzip.compress(json.dumps(facts).encode()))
    shutil.make_archive(str(target), "zip", saved)


def record_output_dir(folder, target):
    options = OPTIONS | {"policy": POLICY}
    for role, content in as_csv(version(1)).items():
        (folder / f"{role}.csv").write_bytes(content)
    recaudit.audit(**version(0), options=options, output_dir=folder / "baseline")
    inputs = {path.stem: path for path in folder.glob("*.csv")}
    report = recaudit.audit(**inputs, options=options, baseline=folder / "baseline")
    for kind, own in KINDS.items():
        (folder / kind).mkdir()
        for role, content in as_csv(inputs_of(kind)).items():
            (folder / kind / f"{role}.csv").write_bytes(content)
        (folder / kind / "options.json").write_text(json.dumps(own))
        with patch.dict("os.environ", {"RECAUDIT_PARTITION_ROWS": "600"} if kind == "partitions" else {}):
            files = {path.stem: path for path in (folder / kind).glob("*.csv")}
            recaudit.audit(**files, options=own, output_dir=folder / kind / "baseline")
    (folder / "options.json").write_text(json.dumps(options))
    (folder / "expected.json").write_text(report.model_dump_json())
    shutil.make_archive(str(target), "zip", folder)


def record_docs(target):
    """The pages that programs follow."""
    root = Path(recaudit.__file__).parents[2]
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
            if page.name != "development.md":
                archive.writestr(page.name, page.read_bytes())


def main(name):
    target = Path(__file__).parent / "releases" / name
    target.mkdir(parents=True, exist_ok=True)
    record_docs(target / "docs.zip")
    with TemporaryDirectory() as folder:
        record_output_dir(Path(folder), target / "output_dir")
    with TemporaryDirectory() as folder:
        record_service(Path(folder), target / "sqlite")
    with TemporaryDirectory() as folder, Postgres() as postgres:
        record_service(Path(folder), target / "postgresql", postgres)


if __name__ == "__main__":
    main(sys.argv[1])
