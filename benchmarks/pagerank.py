"""Personalised PageRank for every user of MovieLens, beside NetworkX for a sample of them."""

from collections.abc import Iterator

import networkx as nx
import numpy as np
from scipy import sparse

from benchmarks.harness import Figure, Ratio, medians, real_data
from recaudit.data.profiles import profiles_of
from recaudit.inputs.formats.sources import as_sources
from recaudit.pipeline.options import parse_options
from recaudit.pipeline.reading import read_whole
from recaudit.recommenders.graph import walk_of
from recaudit.recommenders.interface import Training
from recaudit.recommenders.registry import train

DAMPING = 0.85


def run(scale: float) -> Iterator[Ratio | Figure]:
    folder, options = real_data("ml-latest-small"), parse_options({"recommender": "personalized_pagerank"})
    sources = as_sources({"ratings": folder / "ratings.csv", "items": folder / "movies.csv"})
    dataset, partition = read_whole(sources, options)
    snapshot = dataset.snapshot_of(partition)
    profiles = profiles_of(snapshot.ratings, snapshot.explicit, snapshot.catalog, None)
    training, users = Training(snapshot, profiles, options), len(snapshot.user_ids)
    walk, sample = walk_of(training, DAMPING), max(1, round(10 * scale))
    graph = nx.from_scipy_sparse_array(sparse.block_array([[None, walk.edges], [walk.edges.T, None]]))

    def peer(user: int, **precision: float) -> dict[int, float]:
        return nx.pagerank(graph, DAMPING, {user: 1}, **precision)

    # NetworkX is timed at its default tolerance, which is far looser than ours, and makes no lists.
    ours, theirs = medians(lambda: train(training).rank(options.k), lambda: list(map(peer, range(sample))))
    yield Ratio(
        "Personalised PageRank, a user of ml-latest-small", ours / users, "NetworkX", theirs / sample, 50
    )

    converged = [list(peer(user, tol=1e-16, max_iter=1000).values()) for user in range(sample)]
    gap = np.abs(np.array(converged)[:, walk.edges.shape[0] :] - walk.personal(slice(0, sample))).max()
    yield Figure("Personalised PageRank, largest difference from NetworkX's scores", gap, "", at_most=1e-9)
