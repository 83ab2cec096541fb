"""Default audits of embeddings and ratings, from files to numbers, beside the first release's library.

Each runs in a new process, so its start is timed too.
"""

import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks._shop import run_audit
from benchmarks.harness import RELEASE, Figure, Ratio, released_library
from benchmarks.served_audits import write_grown_snapshot

BY_NAME_ONLY = True


def run(scale: float) -> Iterator[Ratio | Figure]:
    with released_library() as release:
        for users, items, repeats in ((10_000, 10_000, 3), (int(1_000_000 * scale), 100_000, 1)):
            with TemporaryDirectory() as folder:
                files = write_grown_snapshot(Path(folder), users, items)
                if repeats > 1:  # Both compile their kernels.
                    run_audit(files, {}, RECAUDIT_PARTITION_ROWS="400000")
                    run_audit(files, {}, **release)
                rounds = [(run_audit(files, {}), run_audit(files, {}, **release)) for _ in range(repeats)]
            ours, theirs = zip(*rounds, strict=True)
            for name in ("coverage", "gini", "delta_gap", "accessibility_exact"):
                np.testing.assert_allclose(ours[0].values[name], theirs[0].values[name], 1e-6, err_msg=name)
            seconds, released = (statistics.median(job.seconds for job in jobs) for jobs in (ours, theirs))
            peer = f"{RELEASE}, {theirs[0].peak_gib:.1f} GiB"
            yield Ratio(f"{users:,} users and {items:,} items", seconds, peer, released, 1)
            yield Figure("Peak memory", ours[0].peak_gib, "GiB", at_most=4)
