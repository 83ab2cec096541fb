"""Whether anything got slower than the last release, from files to numbers. Each job is a new process."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks._shop import OPTIONS, run_audit, write_shop
from benchmarks.default_audit import write_goodbooks
from benchmarks.harness import RELEASE, Ratio, released_library

BY_NAME_ONLY = True
ROUNDS = 3


def run(scale: float) -> Iterator[Ratio]:
    users = int(1_000_000 * scale)
    with TemporaryDirectory() as folder, released_library() as release:
        books, small = write_goodbooks(Path(folder), "implicit ALS"), write_shop(Path(folder, "warm"), 2000)
        for code in ({}, release):  # Both compile their kernels.
            run_audit(small, OPTIONS, RECAUDIT_PARTITION_ROWS="50000", **code)
            run_audit(books, {}, **code)
        proofs = {"accessibility": {"items": 300, "rivals": "catalog", "levels": ["exact"], "margins": False}}
        for work, files, options in (
            (f"Lists of {users:,} users", write_shop(Path(folder, "shop"), users), OPTIONS),
            ("Default audit of goodbooks", books, {}),
            ("Proofs for 300 books against all", {"item_embeddings": books["item_embeddings"]}, proofs),
        ):
            rounds = [[run_audit(files, options, **code) for code in ({}, release)] for _ in range(ROUNDS)]
            ours, theirs = zip(*rounds, strict=True)
            del theirs[0].values["rows"]  # A later release has more metrics.
            for name, value in theirs[0].values.items():
                np.testing.assert_allclose(ours[0].values[name] or 0, value or 0, 1e-9, err_msg=name)
            seconds, released = (statistics.median(job.seconds for job in jobs) for jobs in (ours, theirs))
            work += f", {ours[0].peak_gib:.1f} GiB"
            yield Ratio(work, seconds, f"{RELEASE}, {theirs[0].peak_gib:.1f} GiB", released, 1)
