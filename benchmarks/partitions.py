"""Ten times the users of `list_metrics`: time should grow with them, and memory should not."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._shop import OPTIONS, run_audit, write_shop
from benchmarks.harness import Figure

BY_NAME_ONLY = True


def run(scale: float) -> Iterator[Figure]:
    seconds = []
    for users, runs in ((int(1_000_000 * scale), 3), (int(10_000_000 * scale), 1)):
        with TemporaryDirectory() as folder:
            files = write_shop(Path(folder), users)
            jobs = [run_audit(files, OPTIONS) for _ in range(runs)]
        seconds.append(statistics.median(job.seconds for job in jobs))
        yield Figure(f"{users:,} users: time", seconds[-1], "s")
        yield Figure(f"{users:,} users: peak memory", max(job.peak_gib for job in jobs), "GiB", at_most=4)
    yield Figure("Time for ten times the users", seconds[1] / seconds[0], "×", at_most=12)
