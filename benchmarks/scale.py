"""A default audit of 1M users, 100,000 items and 50M ratings, and one of a tenth of each, on one worker."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure
from benchmarks.served_audits import timed_audit, warm_service, write_grown_snapshot
from recaudit.core.kernels.threads import thread_count

BY_NAME_ONLY = True


def run(scale: float) -> Iterator[Figure]:
    for share in (scale / 10, scale):
        users, items = int(1_000_000 * share), int(100_000 * share)
        with TemporaryDirectory() as folder:
            files = write_grown_snapshot(Path(folder), users, items)
            with warm_service(threads=thread_count()) as service:
                done = timed_audit(service, files)
        size = f"{users:,} users, {items:,} items, {done.report['data']['ratings']:,} ratings"
        yield Figure(f"{size}: time", done.seconds, "s")
        yield Figure(f"{size}: peak memory", done.peak_gib, "GiB", at_most=6)
        for stage, seconds in done.stages.items():
            if stage not in ("queued", "succeeded"):
                yield Figure(f"Of which {stage}", round(seconds), "s")
