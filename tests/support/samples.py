"""Small inputs with known answers."""

import numpy as np
import pandas as pd

PROFILES = [[0, 1, 2], [0, 1, 3], [0, 4], [0, 1, 5, 6, 7]]
LISTS = [[3, 4], [2, 4], [1, 2], [2, 4]]
SQUARE = np.array([[2.0, 4], [-2, 2], [-3, -1], [3, -3]])


def interactions(rows):
    """A row for each item of each user, ranked in the order given."""
    cells = [(f"u{user}", item, rank + 1) for user, row in enumerate(rows) for rank, item in enumerate(row)]
    return pd.DataFrame(cells, columns=["user_id", "item_id", "rank"])


def profiles(rows):
    return interactions(rows).drop(columns="rank")


def vectors(side, ids, values):
    frame = pd.DataFrame(np.asarray(values, float)).add_prefix("d")
    frame.insert(0, f"{side}_id", list(ids))
    return frame


def small_snapshot(seed=0, users=90, items=30, dimensions=3):
    """DataFrames by role. In three dimensions most pairs are inaccessible."""
    random = np.random.default_rng(seed)
    user_ids, item_ids = [f"u{n}" for n in range(users)], [f"i{n}" for n in range(items)]
    user_vectors, item_vectors = (
        random.normal(size=(users, dimensions)),
        random.normal(size=(items, dimensions)),
    )
    rated = np.nonzero(random.random((users, items)) < np.linspace(0.6, 0.1, items))
    stars = np.clip(np.round(3 + (user_vectors @ item_vectors.T)[rated]), 1, 5)
    genres = [
        "|".join(random.choice(["Drama", "Comedy", "Action", "Horror"], n % 2 + 1, False))
        for n in range(items)
    ]
    return {
        "ratings": pd.DataFrame(
            {"user_id": np.take(user_ids, rated[0]), "item_id": np.take(item_ids, rated[1]), "rating": stars}
        ),
        "user_embeddings": vectors("user", user_ids, user_vectors),
        "item_embeddings": vectors("item", item_ids, item_vectors),
        "users": pd.DataFrame(
            {"user_id": user_ids, "gender": np.resize(["F", "M"], users), "age": np.arange(users)}
        ),
        "items": pd.DataFrame(
            {"item_id": item_ids, "title": [f"Film {n}" for n in range(items)], "genres": genres}
        ),
    }


def as_csv(frames):
    return {role: frame.to_csv(index=False).encode() for role, frame in frames.items()}
