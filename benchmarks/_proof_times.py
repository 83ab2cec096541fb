"""Times one job of `proofs` in a process of its own."""

import sys
import time

import numpy as np

import recaudit
from recaudit.accessibility.solvers.exact import ExactSolver


def verdicts(file: str) -> float:
    """Seconds for the file's pairs. The set-up is left out, as it is nothing beside all pairs."""
    saved = np.load(file)
    solver, pairs = ExactSolver(saved["items"]), saved["pairs"]
    solver.settle_items(np.unique(pairs))
    solver.solve({"pairs": pairs[: len(pairs) // 4]})  # Loads the kernels.
    start = time.perf_counter()
    exact = solver.solve({"pairs": pairs})["exact"]
    seconds = time.perf_counter() - start
    np.save(f"{file}.npy", exact)
    return seconds


def audit(file: str) -> float:
    saved, start = np.load(file), time.perf_counter()
    recaudit.audit(item_embeddings=saved["items"], user_embeddings=saved.get("users"))
    return time.perf_counter() - start


if __name__ == "__main__":
    print({"verdicts": verdicts, "audit": audit}[sys.argv[1]](sys.argv[2]))
