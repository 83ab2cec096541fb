"""Prints the seconds that FAISS takes for the top 10 of each user in an .npz file."""

import sys
import time

import faiss
import numpy as np

with np.load(sys.argv[1]) as saved:
    users, items = saved["users"], saved["items"]
start = time.perf_counter()
index = faiss.IndexFlatIP(items.shape[1])
index.add(items)
index.search(users, 10)
print(time.perf_counter() - start)
