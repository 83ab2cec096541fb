"""The whole job, from Parquet files to numbers, against RecTools, RePlay and one DuckDB query.

Each runs in a new process, so its start is timed too. The peers compute less and check nothing.
"""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks._shop import OPTIONS, run_audit, run_job, write_shop
from benchmarks.harness import ROOT, Figure, MissingInputError, Ratio

PEERS = {
    "RecTools": ("rectools_job", 3),
    "RePlay": ("replay_job", 3),
    "One DuckDB query": ("duckdb_job", None),
}


def run(scale: float) -> Iterator[Ratio | Figure]:
    users, python = int(1_000_000 * scale), ROOT / ".venv-peers/bin/python"
    if not python.exists():
        raise MissingInputError("run `make bench`, which installs the peers")
    with TemporaryDirectory() as folder:
        files, ours, theirs = write_shop(Path(folder), users), [], {}
        run_audit(write_shop(Path(folder, "warm"), 2000), OPTIONS, RECAUDIT_PARTITION_ROWS="50000")
        for peer, (script, target) in PEERS.items():
            ours.append(run_audit(files, OPTIONS))
            theirs[peer] = run_job(
                [python if target else sys.executable, ROOT / f"benchmarks/peers/{script}.py", folder]
            )
    seconds, values = statistics.median(job.seconds for job in ours), ours[0].values
    work = f"{users:,} users, files to {values['rows']} rows"
    for peer, job in theirs.items():
        # Each treats unrated items in its own way, and only the full data have none.
        for name in job.values.keys() & values.keys() - ({"coverage", "novelty"} if scale < 1 else set()):
            np.testing.assert_allclose(job.values[name], values[name], rtol=1e-4, err_msg=f"{peer}: {name}")
        yield Ratio(work, seconds, f"{peer}, {job.peak_gib:.1f} GiB", job.seconds, PEERS[peer][1])
    yield Figure("Peak memory", max(job.peak_gib for job in ours), "GiB")
