"""Audits of lists on two one-thread workers, against one such worker."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import sleep

from benchmarks._shop import OPTIONS, write_shop
from benchmarks.harness import Ratio
from benchmarks.served_audits import warm_service
from tests.support.service import Served

BY_NAME_ONLY = True
ROUNDS = 3
# Each worker loads the kernels of partitions in its first large audit.
USERS_BY_TURN = {"first": 1_000_000, "second": 1_000_000, "third": 4_000_000}


def run(scale: float) -> Iterator[Ratio]:
    sizes = {turn: int(users * scale) for turn, users in USERS_BY_TURN.items()}
    seconds: dict[tuple[str, int], list[float]] = defaultdict(list)
    reports: dict[int, dict] = {}
    with TemporaryDirectory() as folder:
        shops = {users: write_shop(Path(folder, str(users)), users) for users in set(sizes.values())}
        for workers in (2, 1) * ROUNDS:
            with warm_service(workers, threads=1, uri_prefixes=f'["{folder}"]') as service:
                for turn, users in sizes.items():
                    taken, report = _audit(service, shops[users], model=turn)
                    assert report == reports.setdefault(users, report)
                    seconds[turn, workers].append(taken)
    for turn, users in sizes.items():
        two, one = (median(seconds[turn, workers]) for workers in (2, 1))
        yield Ratio(f"{users:,} users' lists, two workers' {turn} large audit", two, "one worker", one, 1.6)


def _audit(service: Served, files: dict[str, Path], model: str) -> tuple[float, dict]:
    """The seconds from the worker's claim to the stored report, and the report."""
    inputs = {role: {"uri": str(path)} for role, path in files.items()}
    posted = service.http.post("/v1/audits", json={"inputs": inputs, "options": OPTIONS, "model": model})
    audit = posted.raise_for_status().json()
    while audit["status"] in ("queued", "running"):
        sleep(1)
        audit = service.get(f"/v1/audits/{audit['id']}")
    report = service.get(f"/v1/audits/{audit['id']}/report")
    start, end = (datetime.fromisoformat(audit[at]) for at in ("started_at", "finished_at"))
    return (end - start).total_seconds(), report
