"""The same users and files as 100 segments and as one."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks._shop import run_audit, write_shop
from benchmarks.harness import Figure, Ratio

BY_NAME_ONLY = True
SEGMENTS, ROUNDS, MOST_TIMES_ONE = 100, 3, 2


def in_segments(files: dict[str, Path], count: int) -> dict[str, Path]:
    users, path = pd.read_parquet(files["users"]), files["users"].with_name(f"users-{count}.parquet")
    users.assign(market=np.char.add("m", (users.user_id % count).to_numpy().astype(str))).to_parquet(path)
    return files | {"users": path}


def run(scale: float) -> Iterator[Ratio | Figure]:
    users, options = int(250_000 * scale), {"split_by": "market"}
    with TemporaryDirectory() as folder:
        files = write_shop(Path(folder), users)
        many, one = in_segments(files, SEGMENTS), in_segments(files, 1)
        run_audit(one, options)
        rounds = [(run_audit(many, options), run_audit(one, options)) for _ in range(ROUNDS)]
    ours, alone = (statistics.median(job.seconds for job in jobs) for jobs in zip(*rounds, strict=True))
    work = f"{SEGMENTS} segments of {users:,} users in all, {rounds[0][0].values['rows']:,} rows"
    yield Ratio(work, ours, "One segment", alone, 1 / MOST_TIMES_ONE)
    yield Figure("Peak memory", rounds[0][0].peak_gib, "GiB")
