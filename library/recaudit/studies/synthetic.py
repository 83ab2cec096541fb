"""The synthetic settings of Guo, Krauth, Jordan and Garg (2021), in which every user has two interests.

In the first, interests and items are spread evenly. In the second they gather in five topics, and a fifth of
the users pair one majority topic with a minority topic that nobody else likes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, unit_rows
from recaudit.recommenders.explicit_als import fit_explicit_als
from recaudit.scoring.pair_scores import pair_scores

TOPICS = ("Majority A", "Majority B", "Majority C", "Majority D", "Minority")
MINORITY_TOPIC = len(TOPICS) - 1
DIMENSIONS = 64
SIGNED_DIMENSIONS = 20
VECTOR_NOISE = 0.05
RATING_NOISE = 0.01
RATED_SHARE = 0.1
PENALTY = 3.0
TOPIC_USERS = 20_000
UNIFORM_USERS, UNIFORM_ITEMS, UNIFORM_RATINGS = 69_878, 10_677, 10_000_000


@dataclass(frozen=True)
class TopicWorld:
    item_topics: Ints
    item_vectors: Floats
    user_vectors: Floats
    """The true preferences: users × 2 × dimensions."""
    minority: Bools
    ratings: Sparse


def uniform_world(seed: int = 0, scale: float = 1.0) -> tuple[Floats, Floats, Sparse]:
    """True user vectors, true item vectors and ratings. At any scale a user rates as many items."""
    random = np.random.default_rng(seed)
    users, items = max(round(UNIFORM_USERS * scale), 100), max(round(UNIFORM_ITEMS * scale), 500)
    user_vectors = unit_rows(random.normal(size=(users, 2, DIMENSIONS)))
    item_vectors = unit_rows(random.normal(size=(items, DIMENSIONS)))
    cells = random.choice(users * items, UNIFORM_RATINGS * users // UNIFORM_USERS, replace=False)
    rated = np.divmod(np.sort(cells), items)
    values = pair_scores(user_vectors, item_vectors, *rated).max(axis=1)
    values += random.normal(scale=RATING_NOISE, size=len(values))
    return user_vectors, item_vectors, Sparse((values, rated), (users, items))


def topic_world(seed: int = 0, users: int = TOPIC_USERS, items: int = 500) -> TopicWorld:
    random = np.random.default_rng(seed)
    topics = unit_rows(random.normal(size=(len(TOPICS), DIMENSIONS)))
    topics[:, :SIGNED_DIMENSIONS] = np.abs(topics[:, :SIGNED_DIMENSIONS])
    topics[MINORITY_TOPIC, :SIGNED_DIMENSIONS] *= -1

    def around(chosen: Ints) -> Floats:
        return unit_rows(topics[chosen] + random.normal(scale=VECTOR_NOISE, size=(*chosen.shape, DIMENSIONS)))

    item_topics = random.integers(len(TOPICS), size=items)
    minority = np.arange(users) < users // 5
    interests = random.integers(MINORITY_TOPIC, size=(users, 2))
    interests[minority, 0] = MINORITY_TOPIC
    item_vectors, user_vectors = around(item_topics), around(interests)
    rated = np.nonzero(random.random((users, items)) < RATED_SHARE)
    values = (user_vectors @ item_vectors.T).max(axis=1)[rated]
    values += random.normal(scale=RATING_NOISE, size=len(values))
    return TopicWorld(
        item_topics, item_vectors, user_vectors, minority, Sparse((values, rated), (users, items))
    )


def single_vector_model(world: TopicWorld, seed: int = 0) -> tuple[Floats, Floats]:
    """User and item vectors by the paper's recipe, whose last step makes the items unit length."""
    users, items = fit_explicit_als(world.ratings, factors=32, regularization=PENALTY, sweeps=15, seed=seed)
    return users, unit_rows(items)


def demo_inputs(seed: int = 0, users: int = TOPIC_USERS) -> dict[str, Any]:
    """DataFrames by role, ready for `recaudit.audit`. The users' group is in the column `community`."""
    world = topic_world(seed, users)
    user_vectors, item_vectors = single_vector_model(world, seed)
    rated = world.ratings.tocoo()
    user_ids, item_ids = np.arange(users), np.arange(len(item_vectors))
    topics = np.array(TOPICS)[world.item_topics]
    titles = [f"{topic} item {item}" for item, topic in enumerate(topics)]
    return {
        "ratings": pd.DataFrame({"user_id": rated.row, "item_id": rated.col, "rating": rated.data}),
        "user_embeddings": pd.DataFrame({"user_id": user_ids, "vector": list(user_vectors)}),
        "item_embeddings": pd.DataFrame({"item_id": item_ids, "vector": list(item_vectors)}),
        "users": pd.DataFrame(
            {"user_id": user_ids, "community": np.where(world.minority, "minority", "majority")}
        ),
        "items": pd.DataFrame({"item_id": item_ids, "title": titles, "categories": topics}),
    }
