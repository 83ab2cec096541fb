"""Proofs against whole catalogues, beside HiGHS. All pairs are timed by a sample."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from benchmarks.embeddings import trained
from benchmarks.exact import _separable
from benchmarks.harness import ROOT, Figure, Ratio, in_turns, real_data, seconds_of
from recaudit.accessibility.pool import numbered_pairs, pair_count
from recaudit.core.arrays import unit_rows
from recaudit.core.cores import thread_count
from recaudit.core.kernels.threads import single_threaded_blas

BY_NAME_ONLY = True
HIGHS_PAIRS = 5


def run(scale: float) -> Iterator[Ratio | Figure]:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "vectors.npz")
        unit = unit_rows(np.random.default_rng(0).normal(size=(10_677, 32)))
        for name, vectors, sampled in (
            ("ml-latest-small, implicit ALS, d = 64", _films(), 4000),
            ("goodbooks, implicit ALS, d = 64", trained("implicit ALS", 64)[1], 12_000),
            ("goodbooks, explicit ALS, d = 64", trained("explicit ALS", 64)[1], 12_000),
            ("10,677 random unit vectors, d = 32", unit, 100_000),
        ):
            yield from _verdicts(name, vectors, max(HIGHS_PAIRS, int(sampled * scale)), file)

        users, items = trained("implicit ALS", 64)
        np.savez(file, items=items, users=users)
        bare, installed = ({"NUMBA_CACHE_DIR": f"{scratch}/{name}"} for name in ("bare", "installed"))
        cold, warm = (_time("audit", file, bare) for _ in range(2))
        subprocess.run(
            [sys.executable, "-m", "recaudit.pipeline.warming"], env=os.environ | installed, check=True
        )
        yield Figure("An audit of goodbooks' vectors in a new process", warm, "s")
        first = _time("audit", file, installed)
        yield Figure("The first after `make install`", first, "s", at_most=round(2 * warm, 1))
        yield Figure(
            "The first after `pip install`, with no kernel compiled", cold, "s", at_most=round(2 * warm, 1)
        )

        np.savez(file, items=_texts(int(20_000 * scale), 1024))
        ours = _time("audit", file, {})
        yield Figure("Default audit of 20,000 generated text embeddings, d = 1,024", ours, "s", at_most=30)


def _verdicts(name: str, vectors: np.ndarray, sampled: int, file: Path) -> Iterator[Ratio | Figure]:
    total = pair_count(len(vectors))
    pairs = numbered_pairs(np.random.default_rng(1).choice(total, sampled, replace=False), len(vectors))
    np.savez(file, items=vectors, pairs=pairs)
    (ours,) = in_turns(lambda: _time("verdicts", file, {}) * total / sampled)
    found = np.load(f"{file}.npy")
    by_peer = []
    seconds = seconds_of(lambda: by_peer.extend(_separable(vectors, pair) for pair in pairs[:HIGHS_PAIRS]))
    # It uses one core, so it is credited with perfect scaling.
    yield Ratio(f"All pairs of {name}", ours, "HiGHS", seconds * total / HIGHS_PAIRS / thread_count())
    yield Figure(
        f"Of {HIGHS_PAIRS}, unlike HiGHS's", int((found[:HIGHS_PAIRS] != by_peer).sum()), "pairs", at_most=0
    )


def _time(job: str, file: Path, settings: dict[str, str]) -> float:
    command = [sys.executable, str(ROOT / "benchmarks/_proof_times.py"), job, str(file)]
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONSAFEPATH": "1"} | settings))


def _films() -> np.ndarray:
    """It has 16 items a user, so many items have the same raters and nearly the same vector."""
    table = pd.read_csv(real_data("ml-latest-small") / "ratings.csv")
    places = tuple(pd.factorize(table[column])[0] for column in ("userId", "movieId"))
    with single_threaded_blas():
        model = AlternatingLeastSquares(factors=64, random_state=0)
        model.fit(sparse.csr_matrix((np.ones(len(table), np.float32), places)), show_progress=False)
    return model.item_factors


def _texts(count: int, dimensions: int) -> np.ndarray:
    """Like text embeddings: unit length, with a shared offset, topics, and variances that fall as 1/n."""
    random, spreads = np.random.default_rng(0), np.arange(1, dimensions + 1) ** -0.5
    topics = 0.7 * random.normal(size=(50, dimensions)) + 2 * random.normal(size=dimensions)
    vectors = topics[random.integers(50, size=count)] + random.normal(size=(count, dimensions))
    return unit_rows(vectors * spreads).astype(np.float32)
