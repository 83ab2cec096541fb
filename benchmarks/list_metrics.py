"""The whole job, from Parquet files to numbers, against RecTools, RePlay and one DuckDB query.

Each runs in a new process, so its start is timed too. The peers compute less and check nothing.
"""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks._shop import OPTIONS, Job, run_audit, run_job, write_shop
from benchmarks.harness import ROOT, Figure, MissingInputError, Ratio

PEERS = {
    "RecTools": ("rectools_job", 3),
    "RePlay": ("replay_job", 3),
    "One DuckDB query": ("duckdb_job", None),
}
ROUNDS = 3


def run(scale: float) -> Iterator[Ratio | Figure]:
    users, python = int(1_000_000 * scale), ROOT / ".venv-peers/bin/python"
    if not python.exists():
        raise MissingInputError("run `make bench`, which installs the peers")
    with TemporaryDirectory() as folder:
        files, ours, theirs = write_shop(Path(folder), users), [], {peer: list[Job]() for peer in PEERS}
        run_audit(write_shop(Path(folder, "warm"), 2000), OPTIONS, RECAUDIT_PARTITION_ROWS="50000")
        # All take turns, so that a slow spell of the machine falls on each.
        for _ in range(ROUNDS):
            ours.append(run_audit(files, OPTIONS))
            for peer, (script, target) in PEERS.items():
                command = [python if target else sys.executable, ROOT / f"benchmarks/peers/{script}.py"]
                theirs[peer].append(run_job([*command, folder]))
    values = ours[0].values
    work = f"{users:,} users, files to {values['rows']} rows"
    for peer, jobs in theirs.items():
        found, peak = jobs[0].values, max(job.peak_gib for job in jobs)
        # Each treats unrated items in its own way, and only the full data have none.
        for name in found.keys() & values.keys() - ({"coverage", "novelty"} if scale < 1 else set()):
            np.testing.assert_allclose(found[name], values[name], rtol=1e-4, err_msg=f"{peer}: {name}")
        yield Ratio(work, _seconds(ours), f"{peer}, {peak:.1f} GiB", _seconds(jobs), PEERS[peer][1])
    yield Figure("Peak memory", max(job.peak_gib for job in ours), "GiB")


def _seconds(jobs: list[Job]) -> float:
    return statistics.median(job.seconds for job in jobs)
