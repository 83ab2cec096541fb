"""A log's whole audit, beside the DuckDB query for its coverage, Gini and click rate by group."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

ITEMS, SHOWN, DAYS, ROWS_A_USER = 50_000, 10, 20, 100
TIMED = """
import json, resource, sys, time
start, folder = time.perf_counter(), sys.argv[1]
{job}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
print(json.dumps(dict(seconds=time.perf_counter() - start, gib=peak, values=values)))
"""
OURS = """
import recaudit
files = {role: f"{folder}/{role}.parquet" for role in ("items", "users")}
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


def main(rows: int = 100_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_log(Path(folder), rows)
        ours, theirs = (
            json.loads(subprocess.check_output([sys.executable, "-c", TIMED.format(job=job), folder]))
            for job in (OURS, DUCKDB)
        )
    np.testing.assert_allclose(ours["values"], theirs["values"])
    for name, run in (("recaudit", ours), ("DuckDB", theirs)):
        print(f"{name}: {run['seconds']:.1f} s, {run['gib']:.2f} GiB")
    print(f"{rows:,} impressions: {ours['seconds'] / theirs['seconds']:.1f} times DuckDB's time")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
