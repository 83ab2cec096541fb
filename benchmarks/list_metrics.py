"""Coverage, GAP and novelty against RecTools, each from its own form of the data, on one thread."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

from benchmarks.embeddings import grown_users
from benchmarks.harness import Ratio, medians, one_thread, run_peer
from recaudit.data.profiles import profiles_of
from recaudit.metrics.audience import UserBlock
from recaudit.metrics.families.exposure import item_exposure, spread_rows
from recaudit.metrics.registry import METRICS
from recaudit.metrics.summaries import per_user_values

ITEMS = 100_000


def run(scale: float) -> Iterator[Ratio]:
    count = int(1_000_000 * scale)
    ratings = grown_users("random", count, ITEMS, 1)[1]
    # Each user is shown ten items that the user before rated.
    lists = np.roll(ratings.indices.reshape(count, -1)[:, ::5], 1, axis=0)

    def measure() -> list[float]:
        profiles = profiles_of(ratings, False, np.ones(ITEMS, bool), None)
        snapshot = SimpleNamespace(item_ids=range(ITEMS))
        users = UserBlock(SimpleNamespace(snapshot=snapshot, profiles=profiles), lists, slice(None), 10)
        values = per_user_values(
            [METRICS[name] for name in ("delta_gap", "long_tail_share", "novelty")], users
        )
        coverage = spread_rows(item_exposure(lists, ITEMS)[0], "standard")[0].value
        return [coverage, values["gap_recommended"].mean(), values["novelty"].mean()]

    with one_thread(), TemporaryDirectory() as folder:
        path, (raters, rated) = Path(folder, "data.npz"), ratings.nonzero()
        np.savez(path, lists=lists, raters=raters, rated=rated, items=ITEMS)
        peers = [json.loads(run_peer("rectools_metrics", path)) for _ in range(3)]
        (seconds,) = medians(measure)
    np.testing.assert_allclose(measure(), peers[0]["values"], rtol=1e-6)
    peer_seconds = statistics.median(peer["seconds"] for peer in peers)
    yield Ratio(f"Coverage, GAP and novelty, {count:,} lists", seconds, "RecTools", peer_seconds, 10)
