"""A default audit of 1M users' embeddings and ratings, from files to numbers, in a new process."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._shop import run_audit
from benchmarks.harness import Figure
from benchmarks.served_audits import write_grown_snapshot

BY_NAME_ONLY = True
ITEMS = 100_000


def run(scale: float) -> Iterator[Figure]:
    users = int(1_000_000 * scale)
    with TemporaryDirectory() as folder:
        job = run_audit(write_grown_snapshot(Path(folder), users, ITEMS), {})
    yield Figure(f"{users:,} users and {ITEMS:,} items", job.seconds, "s")
    yield Figure("Peak memory", job.peak_gib, "GiB", at_most=4)
