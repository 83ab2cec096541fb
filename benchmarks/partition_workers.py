"""One audit of lists on two one-thread workers, against one such worker."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import sleep

from benchmarks._shop import OPTIONS, write_shop
from benchmarks.harness import Ratio
from benchmarks.served_audits import warm_service

ROUNDS = 3


def run(scale: float) -> Iterator[Ratio]:
    users, reports = int(1_000_000 * scale), []
    seconds: dict[tuple[str, int], list[float]] = {}
    with TemporaryDirectory() as folder:
        inputs = {role: {"uri": str(path)} for role, path in write_shop(Path(folder), users).items()}
        for workers in (2, 1) * ROUNDS:
            with warm_service(workers, threads=1, uri_prefixes=f'["{folder}"]') as service:
                # Each worker loads the kernels of partitions in its first large audit.
                for turn in ("first", "second"):
                    body = {"inputs": inputs, "options": OPTIONS, "model": turn}
                    audit = service.http.post("/v1/audits", json=body).raise_for_status().json()
                    while audit["status"] in ("queued", "running"):
                        sleep(1)
                        audit = service.get(f"/v1/audits/{audit['id']}")
                    reports.append(service.get(f"/v1/audits/{audit['id']}/report"))
                    start, end = (datetime.fromisoformat(audit[at]) for at in ("started_at", "finished_at"))
                    seconds.setdefault((turn, workers), []).append((end - start).total_seconds())
    assert all(report == reports[0] for report in reports)
    for turn in ("first", "second"):
        two, one = (median(seconds[turn, workers]) for workers in (2, 1))
        yield Ratio(f"{users:,} users' lists, two workers' {turn} such audit", two, "one worker", one, 1.6)
