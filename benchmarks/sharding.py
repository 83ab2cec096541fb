"""One large audit on two one-thread workers, against one such worker, three times in turn."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Ratio
from benchmarks.served_audits import timed_audit, warm_service, write_grown_snapshot


def run(scale: float) -> Iterator[Ratio]:
    users, pool, runs = int(200_000 * scale), int(1000 * scale**0.5), []
    with TemporaryDirectory() as folder:
        files = write_grown_snapshot(Path(folder), users, 100_000)
        for workers in (2, 1) * max(1, round(3 * scale)):
            with warm_service(workers, threads=1) as service:
                runs.append(timed_audit(service, files, {"accessibility": {"items": pool}}))
    two, one = (statistics.median(run.seconds for run in runs[turn::2]) for turn in (0, 1))
    work = f"{users:,} users × 100,000 items and a pool of {pool:,}, two workers"
    yield Ratio(work, two, "one worker", one, 1.7)
    differing = {part for run in runs for part in run.report if run.report[part] != runs[0].report[part]}
    assert not differing, differing
