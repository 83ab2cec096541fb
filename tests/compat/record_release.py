"""Records what a release writes and answers, on generated data, in `releases/NAME`.

Run it with the release's own code first on the path. It uses only commands, routes and public names.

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
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from sqlalchemy import create_engine, text
from surface import surface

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
LISTS = ("audits", "snapshots", "files", "models", "monitors", "webhooks", "alerts", "benchmarks", "erasures")
OF_MODEL = ("", "/policy", "/baseline", "/history", "/history?metric=stereotyping&each=gender")
OF_AUDIT = ("", "/report", "/pairs?limit=20", "/items", "/users?limit=20", "/certificate?item=i1&item=i2")


def version(number):
    """The same ratings, with other user vectors."""
    return small_snapshot() | {"user_embeddings": small_snapshot(number)["user_embeddings"]}


def send(service, method, path, **request):
    return service.http.request(method, f"/v1/{path}", **request).raise_for_status().json()


def audit_request(service, number):
    files = as_csv(version(number))
    inputs = {
        role: {"file": send(service, "POST", f"files?name={role}.csv", content=content)["id"]}
        for role, content in files.items()
    }
    return {"model": MODEL, "version": f"v{number}", "inputs": inputs, "options": OPTIONS}


def furnish(service, hook):
    """Finished work of every kind."""
    webhook = send(service, "POST", "webhooks", json={"url": hook})
    send(service, "PUT", f"models/{MODEL}/policy", json=POLICY)
    audits = []
    for number in (0, 1):
        audits.append(send(service, "POST", "audits", json=audit_request(service, number))["id"])
        assert service.finish(audits[-1])["status"] == "succeeded"
    send(service, "PUT", f"models/{MODEL}/baseline", json={"audit": audits[0]})
    monitor = send(service, "POST", "monitors", json={"model": MODEL, "cron": "@daily", "options": OPTIONS})
    snapshot = send(service, "GET", f"audits/{audits[0]}")["snapshot"]
    benchmark = send(service, "POST", "benchmarks", json={"snapshot": snapshot, "recommenders": ["random"]})
    for entry in benchmark["entries"]:
        service.finish(entry["audit"])
    erasure = send(service, "POST", "erasures", json={"user_ids": ["nobody"]})["id"]
    wait_for(lambda: send(service, "GET", f"erasures/{erasure}")["status"] == "succeeded")
    link = send(service, "POST", f"audits/{audits[1]}/share-links")
    paths = [
        *LISTS,
        *(f"models/{MODEL}{part}" for part in OF_MODEL),
        *(f"audits/{audit}{part}" for audit in audits for part in OF_AUDIT),
        f"audits/{audits[1]}/comparison",
        f"monitors/{monitor['id']}",
        f"benchmarks/{benchmark['id']}",
        f"webhooks/{webhook['id']}/deliveries",
    ]
    return paths, {
        "key": service.key,
        "audits": audits,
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
        request = audit_request(service, 3)
        request["options"] = OPTIONS | {"policy": POLICY}
        facts["retry"] = {"json": request, "headers": {"Idempotency-Key": "sent-before-the-upgrade"}}
        facts["queued"] = send(service, "POST", "audits", **facts["retry"])["id"]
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
        service.finish(facts["queued"])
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
    (folder / "options.json").write_text(json.dumps(options))
    (folder / "expected.json").write_text(report.model_dump_json())
    shutil.make_archive(str(target), "zip", folder)


def record_library(target):
    """The client, with all that it may import."""
    package = Path(recaudit.__file__).parent
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted([*package.rglob("*.py"), *package.rglob("*.yaml")]):
            archive.write(path, path.relative_to(package.parent))


def main(name):
    target = Path(__file__).parent / "releases" / name
    target.mkdir(parents=True, exist_ok=True)
    (target / "surface.txt").write_text("\n".join(sorted(surface())) + "\n", encoding="utf-8")
    record_library(target / "library.zip")
    with TemporaryDirectory() as folder:
        record_output_dir(Path(folder), target / "output_dir")
    with TemporaryDirectory() as folder:
        record_service(Path(folder), target / "sqlite")
    with TemporaryDirectory() as folder, Postgres() as postgres:
        record_service(Path(folder), target / "postgresql", postgres)


if __name__ == "__main__":
    main(sys.argv[1])
