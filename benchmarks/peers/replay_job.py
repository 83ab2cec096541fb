"""Prints, as JSON, five overall metrics by RePlay, on Polars, of the Parquet files in a folder."""

import json
import sys

import polars as pl
from replay.metrics import NDCG, Coverage, OfflineMetrics, Precision, Recall, Surprisal

ratings, lists, holdout = (
    pl.read_parquet(f"{sys.argv[1]}/{role}/*.parquet") for role in ("ratings", "recommendations", "holdout")
)
wanted = [metric(10) for metric in (Precision, Recall, NDCG, Coverage, Surprisal)]
values = OfflineMetrics(wanted, query_column="user_id")(
    lists.with_columns(rating=-pl.col("rank")), holdout, ratings
)
print(json.dumps({name.removesuffix("@10").lower(): value for name, value in values.items()}))
