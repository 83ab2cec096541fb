"""Prints, as JSON, RecTools' coverage, GAP and novelty of the lists in an .npz file, and its seconds."""

import json
import sys
import time

import numpy as np
import pandas as pd
from rectools.metrics import AvgRecPopularity, CatalogCoverage, MeanInvUserFreq

with np.load(sys.argv[1]) as saved:
    lists, catalog = saved["lists"], np.arange(saved["items"])
    ratings = pd.DataFrame({"user_id": saved["raters"], "item_id": saved["rated"]})
users, ranks = np.indices(lists.shape)
shown = pd.DataFrame({"user_id": users.ravel(), "item_id": lists.ravel(), "rank": ranks.ravel() + 1})
start = time.perf_counter()
values = [
    CatalogCoverage(10, normalize=True).calc(shown, catalog),
    AvgRecPopularity(10).calc(shown, ratings) / len(lists),
    MeanInvUserFreq(10).calc(shown, ratings),
]
print(json.dumps({"seconds": time.perf_counter() - start, "values": values}))
