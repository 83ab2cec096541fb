"""Prints, as JSON, ΔGAP, novelty and precision of the Parquet files in a folder, by one DuckDB query."""

import json
import os
import sys

import duckdb

QUERY = """
WITH popularity AS (
    SELECT item_id, count(*) / (SELECT count(*) FROM 'users/*.parquet') AS share
    FROM 'ratings/*.parquet' GROUP BY item_id
), profiles AS (
    SELECT user_id, avg(share) AS rated
    FROM 'ratings/*.parquet' JOIN popularity USING (item_id) GROUP BY user_id
), lists AS (
    SELECT user_id, avg(share) AS listed, avg(-log2(share)) AS novelty, count(held.item_id) / 10 AS hits
    FROM 'recommendations/*.parquet' LEFT JOIN popularity USING (item_id)
    LEFT JOIN 'holdout/*.parquet' AS held USING (user_id, item_id) GROUP BY user_id
)
SELECT avg(listed) / avg(rated) - 1, avg(novelty), avg(hits)
FROM profiles JOIN lists USING (user_id) JOIN 'users/*.parquet' USING (user_id)
GROUP BY ROLLUP (country) ORDER BY country NULLS FIRST
"""

os.chdir(sys.argv[1])
duckdb.sql("SET enable_progress_bar = false")
print(
    json.dumps(dict(zip(("delta_gap", "novelty", "precision"), duckdb.sql(QUERY).fetchall()[0], strict=True)))
)
