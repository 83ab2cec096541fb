"""Ten times the users of `list_metrics`: time should grow with them, and memory should not."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._shop import OPTIONS, run_audit, write_shop
from benchmarks.harness import Figure

BY_NAME_ONLY = True


def run(scale: float) -> Iterator[Figure]:
    jobs = []
    for users in (int(1_000_000 * scale), int(10_000_000 * scale)):
        with TemporaryDirectory() as folder:
            jobs.append(run_audit(write_shop(Path(folder), users), OPTIONS))
        yield Figure(f"{users:,} users: time", jobs[-1].seconds, "s")
        yield Figure(f"{users:,} users: peak memory", jobs[-1].peak_gib, "GiB", at_most=4)
    yield Figure("Time for ten times the users", jobs[1].seconds / jobs[0].seconds, "×", at_most=12)
