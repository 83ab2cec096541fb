"""The API's answers as audits pile up, and under many clients."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import psycopg

from benchmarks._service import production_api
from benchmarks.harness import Figure, medians
from recaudit_service.platform.database import Base
from tests.support.cluster import Cluster
from tests.support.samples import LISTS, PROFILES, as_csv, interactions, profiles

FEW, MANY, CLIENTS = 1_000, 100_000, 50
AUDIT_ID, SNAPSHOT_ID = ("'aud_0' || lpad(to_hex(copy), 25, '0')", "'snp_0' || lpad(to_hex(copy), 25, '0')")
VERSION = {
    "data_as_of": "data_as_of - interval '20 years' + copy * interval '1 hour'",
    "version": "copy::text",
}
COPIES = {
    "snapshots": {"id": SNAPSHOT_ID} | VERSION,
    "audits": {"id": AUDIT_ID, "snapshot_id": SNAPSHOT_ID} | VERSION,
    "reports": {"audit_id": AUDIT_ID},
    "metrics": {"audit_id": AUDIT_ID},
}


def run(scale: float) -> Iterator[Figure]:
    many = max(FEW, int(MANY * scale))
    with production_api() as (small, small_local), production_api() as (large, large_local):
        paths = []
        for local, count in ((small_local, FEW), (large_local, many)):
            audit = local.audit(
                as_csv({"ratings": profiles(PROFILES), "recommendations": interactions(LISTS)})
            )
            _copy_the_audit(local.backend.settings.database_url, count - 1)
            paths.append(_paths(audit["id"]))
        for work in paths[0]:
            calls = [partial(api.get, own[work]) for api, own in zip((small, large), paths, strict=True)]
            with_few, with_many = medians(*calls, repeats=25)
            detail = f"{1000 * with_many:.0f} ms with {many:,} stored audits, over its time with {FEW:,}"
            yield Figure(f"{work}: {detail}", with_many / with_few, "×", at_most=2)
        seconds = max(2, 10 * scale)
        mixed = [f"/v1/audits/{audit['id']}", f"/v1/audits/{audit['id']}/report", "/v1/audits?limit=20"]
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(_client, large, mixed, seconds) for _ in range(CLIENTS)]
        waits = [wait for client in clients for wait in client.result()]
        load = f"{CLIENTS} clients asking for a status, a report and 20 audits in turn"
        yield Figure(load, len(waits) / seconds, "requests/s")
        yield Figure(f"{load}, p99", 1000 * statistics.quantiles(waits, n=100)[-1], "ms")


def _paths(audit_id: str) -> dict[str, str]:
    return {
        "Listing audits": "/v1/audits",
        "Listing a model's succeeded audits": "/v1/audits?model=default&status=succeeded",
        "A metric's history": "/v1/models/default/history?metric=gini",
        "Fetching a report": f"/v1/audits/{audit_id}/report",
    }


def _copy_the_audit(url: str, copies: int) -> None:
    """Makes earlier versions of the one model, each with its snapshot, report and metric rows."""
    with psycopg.connect(url, autocommit=True) as connection:
        # Skips the checks of foreign keys, which would take most of the time.
        connection.execute("SET session_replication_role = replica")
        for table, changed in COPIES.items():
            names = [column.name for column in Base.metadata.tables[table].columns]
            values = ", ".join(changed.get(name, f"{table}.{name}") for name in names)
            series = "generate_series(1, %s) AS copies(copy)"
            insert = f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} FROM {series}, {table}"
            connection.execute(insert, [copies])
        connection.execute("ANALYZE")


def _client(api: Cluster, paths: list[str], seconds: float) -> list[float]:
    """Each request's seconds. http.client is used because it leaves the most CPU to the server."""
    waits: list[float] = []
    end = time.perf_counter() + seconds
    with closing(HTTPConnection("127.0.0.1", api.port)) as connection:
        while (start := time.perf_counter()) < end:
            connection.request(
                "GET", paths[len(waits) % len(paths)], headers={"Authorization": f"Bearer {api.key}"}
            )
            response = connection.getresponse()
            body = response.read()
            assert response.status == 200, body
            waits.append(time.perf_counter() - start)
    return waits
