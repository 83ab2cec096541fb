"""A log's whole audit, beside the DuckDB query for its coverage, Gini and click rate by group.

Each runs in a new process, so its start is timed too.
"""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks._shop import Job, run_job
from benchmarks.harness import Figure, Ratio

BY_NAME_ONLY = True
ROWS, ITEMS, SHOWN, DAYS, ROWS_A_USER = 100_000_000, 50_000, 10, 20, 100
RATED = 50
REPEATS, MOST_TIMES_DUCKDB, MOST_GIB = 3, 2, 4
PROGRAM = """
import json, sys
folder = sys.argv[1]
{job}
print(json.dumps(dict(zip(["coverage", "gini", "click_rate"], values))))
"""
OURS = """
import recaudit
from pathlib import Path
files = {path.stem: path for path in Path(folder).glob("*.parquet")}
report = recaudit.audit(impressions=f"{folder}/log", **files, options={"group_by": ["band"]})
values = [report.metric(*row).value for row in (["coverage"], ["gini"], ["click_rate", {"band": "0"}])]
"""
DUCKDB = """
import duckdb
duckdb.sql("SET enable_progress_bar = false")
names = ("log/*/*", "users", "items")
log, users, items = (duckdb.read_parquet(f"{folder}/{name}.parquet") for name in names)
values = list(duckdb.sql('''
    WITH counts AS (SELECT item_id, count(*) AS n FROM log GROUP BY item_id),
    ranked AS (SELECT coalesce(n, 0) AS n, row_number() OVER (ORDER BY coalesce(n, 0)) AS i,
               count(*) OVER () AS m
               FROM items LEFT JOIN counts USING (item_id))
    SELECT avg((n > 0)::INT), sum((2 * i - m - 1) * n) / ((max(m) - 1) * sum(n))
    FROM ranked''').fetchall()[0])
query = "SELECT avg(clicked::INT) FROM log JOIN users USING (user_id) GROUP BY band ORDER BY band"
values.append(duckdb.sql(query).fetchall()[0][0])
"""


def write_log(folder: Path, rows: int) -> None:
    random, users, lists = np.random.default_rng(0), rows // ROWS_A_USER, rows // DAYS // SHOWN
    folder.mkdir()
    parquet.write_table(pa.table({"item_id": np.arange(ITEMS)}), folder / "items.parquet")
    parquet.write_table(
        pa.table({"user_id": np.arange(users), "band": np.arange(users) % 5}), folder / "users.parquet"
    )
    for day in range(DAYS):
        firsts = (ITEMS * 0.9 * random.random(lists) ** 3).astype(np.int32)
        columns = {
            "request_id": (day * lists + np.arange(lists)).repeat(SHOWN),
            "user_id": random.integers(users, size=lists).repeat(SHOWN),
            "position": np.tile(np.arange(SHOWN, dtype=np.int8), lists),
            "item_id": (
                firsts[:, None] + random.integers(1, 99, (lists, SHOWN), np.int32).cumsum(axis=1)
            ).ravel(),
            "clicked": random.random(lists * SHOWN, np.float32) < 0.03,
        }
        (part := folder / "log" / f"date=2026-03-{day + 1:02}").mkdir(parents=True)
        parquet.write_table(pa.table(columns), part / "part-0.parquet")


def write_ratings(path: Path, users: int) -> None:
    random = np.random.default_rng(1)
    steps = random.integers(1, 99, (users, RATED), np.int32).cumsum(axis=1)
    items = (ITEMS * 0.9 * random.random((users, 1)) ** 3).astype(np.int32) + steps
    stars = random.integers(1, 6, items.size, np.int8)
    parquet.write_table(
        pa.table({"user_id": np.arange(users).repeat(RATED), "item_id": items.ravel(), "rating": stars}), path
    )


def _job(job: str, folder: Path, **environment: str) -> Job:
    return run_job([sys.executable, "-c", PROGRAM.format(job=job), folder], **environment)


def run(scale: float) -> Iterator[Ratio | Figure]:
    rows = int(ROWS * scale)
    with TemporaryDirectory() as folder:
        write_log(warm := Path(folder, "warm"), 20_000)
        _job(OURS, warm, RECAUDIT_PARTITION_ROWS="10000")
        write_log(log := Path(folder, "full"), rows)
        ours, theirs = zip(*((_job(OURS, log), _job(DUCKDB, log)) for _ in range(REPEATS)), strict=True)
        write_ratings(log / "ratings.parquet", rows // ROWS_A_USER)
        with_ratings = _job(OURS, log)
    for name, value in theirs[0].values.items():
        np.testing.assert_allclose(ours[0].values[name], value, err_msg=name)
    seconds, peer_seconds = (statistics.median(job.seconds for job in jobs) for jobs in (ours, theirs))
    work = f"{rows:,} impressions of {rows // ROWS_A_USER:,} users, files to report"
    yield Ratio(work, seconds, "DuckDB, three metrics", peer_seconds, 1 / MOST_TIMES_DUCKDB)
    yield Figure("Peak memory", max(job.peak_gib for job in ours), "GiB", at_most=MOST_GIB)
    work = f"The same with {rows // ROWS_A_USER * RATED:,} ratings"
    yield Figure(work, with_ratings.seconds, "s")
    yield Figure("Peak memory", with_ratings.peak_gib, "GiB", at_most=MOST_GIB)
