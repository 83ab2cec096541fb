"""One audit of lists on two one-thread workers, against one such worker."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep

from benchmarks._shop import OPTIONS, write_shop
from benchmarks.harness import Ratio, in_turns
from benchmarks.served_audits import warm_service


def run(scale: float) -> Iterator[Ratio]:
    users, reports = int(1_000_000 * scale), []
    with TemporaryDirectory() as folder:
        inputs = {role: {"uri": str(path)} for role, path in write_shop(Path(folder), users).items()}

        def seconds_on(workers: int) -> float:
            with warm_service(workers, threads=1, uri_prefixes=f'["{folder}"]') as service:
                posted = service.http.post(
                    "/v1/audits", json={"inputs": inputs, "options": OPTIONS, "model": "shop"}
                )
                audit = posted.raise_for_status().json()
                while audit["status"] in ("queued", "running"):
                    sleep(1)
                    audit = service.get(f"/v1/audits/{audit['id']}")
                reports.append(service.get(f"/v1/audits/{audit['id']}/report"))
            started, finished = (
                datetime.fromisoformat(audit[time]) for time in ("started_at", "finished_at")
            )
            return (finished - started).total_seconds()

        two, one = in_turns(lambda: seconds_on(2), lambda: seconds_on(1))
    assert all(report == reports[0] for report in reports)
    yield Ratio(f"{users:,} users' lists, two workers", two, "one worker", one, 1.6)
