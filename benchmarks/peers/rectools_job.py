"""Prints, as JSON, six overall metrics by RecTools of the Parquet files in a folder."""

import json
import sys

import pandas as pd
from rectools import metrics

ratings, lists, holdout, items = (
    pd.read_parquet(f"{sys.argv[1]}/{role}") for role in ("ratings", "recommendations", "holdout", "items")
)
wanted = {
    "precision": metrics.Precision(10),
    "recall": metrics.Recall(10),
    "ndcg": metrics.NDCG(10, divide_by_achievable=True),
    "coverage": metrics.CatalogCoverage(10, normalize=True),
    "novelty": metrics.MeanInvUserFreq(10),
    "popularity": metrics.AvgRecPopularity(10),
}
print(json.dumps(metrics.calc_metrics(wanted, lists, holdout, ratings, items["item_id"])))
