"""Untidy inputs with every role, and the comparison of two audits that were partitioned differently."""

import json

import numpy as np
import pandas as pd
from scipy import sparse

ITEMS, GENRES = 60, ["Drama", "Comedy", "Horror", "Jazz"]


def shop(seed, users=300):
    """Each input lacks some users, ratings repeat, ranks tie, and labels are spelled in two ways."""
    random = np.random.default_rng(seed)
    ids, club = np.arange(users) * 7 + 1000, random.integers(3, size=users)
    tastes = random.normal(size=(users, 4)) + 2 * np.eye(4)[club]
    traits = random.normal(size=(ITEMS, 4)) / 2 + np.eye(4)[np.arange(ITEMS) % 4]
    best = np.argsort(-(tastes @ traits.T + random.gumbel(size=(users, ITEMS))))

    def rows(first, most):
        user = np.repeat(np.arange(users), sizes := random.integers(users < 10, most, size=users))
        place = np.arange(len(user)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return pd.DataFrame(
            {"user_id": ids[user], "item_id": best[user, first + place], "rank": place // 1.2}
        )

    def shuffled(frame):
        return frame.sample(frac=1, random_state=seed).reset_index(drop=True)

    ratings = rows(0, 25).drop(columns="rank")
    ratings = shuffled(pd.concat([ratings, ratings[::9]]))
    ratings["rating"], ratings["timestamp"] = (
        random.integers(1, 6, len(ratings)),
        random.integers(9, size=len(ratings)),
    )
    clubs = np.array(["Red", "Blue", None, "RED"])[
        np.where((club == 0) & (random.random(users) < 0.3), 3, club)
    ]
    genres = [GENRES[n % 4] + ("|Jazz" if n % 5 == 0 else "") for n in range(ITEMS)]
    return {
        "ratings": ratings,
        "holdout": shuffled(rows(20, 5).drop(columns="rank")),
        "recommendations": shuffled(rows(15, 30)),
        "users": pd.DataFrame({"user_id": ids, "club": clubs, "age": random.integers(10, 90, users)})[1:],
        "items": pd.DataFrame({"item_id": range(ITEMS), "genres": genres})[:-2],
        "user_embeddings": pd.DataFrame({"user_id": ids, "vector": [[*row, 1.0] for row in tastes]})[:-1],
        "item_embeddings": pd.DataFrame(
            {"item_id": range(ITEMS), "vector": [[*row, row[0]] for row in traits]}
        ),
    }


def random_case(seed, folder):
    """Inputs in some format, options, and the rows of a partition."""
    random, inputs = np.random.default_rng(seed), shop(seed)
    options = {
        "group_by": ["club", {"column": "age", "bins": [18, 40, 80]}, ["club", "@activity"]],
        "min_group_size": 5,
        "k": 5,
        "accessibility": {"items": 6},
    }
    chances = {
        "sample_users": 60,
        "remedies": [{"name": name, "strengths": [0.5]} for name in ("multi_vector", "category_calibration")],
        "similarity": "cosine",
        "popularity_groups": "majority",
        "holdout_share": 0.2,
    }
    options |= {name: value for name, value in chances.items() if random.random() < 0.4}
    for role in (["recommendations"], ["user_embeddings", "item_embeddings"], [])[seed % 3]:
        del inputs[role]
    if "holdout_share" in options:
        options["accept_doubts"] = ["model_saw_holdout"]
        del inputs["holdout"]
    if seed % 4 == 1:
        inputs = {
            role: frame.assign(
                **{name: "x" + frame[name].astype(str) for name in frame if name.endswith("_id")}
            )
            for role, frame in inputs.items()
        }
    if seed % 6 == 0:
        vectors = inputs.pop("user_embeddings")
        np.save(folder / "users.npy", np.stack(vectors.vector).astype(np.float32))
        inputs |= {"user_embeddings": folder / "users.npy", "user_ids": list(vectors.user_id)}
    if seed % 6 == 5:
        held = inputs["ratings"]
        inputs["ratings"] = sparse.coo_array(
            (held.rating, (pd.factorize(held.user_id)[0], pd.factorize(held.item_id)[0]))
        )
        inputs |= {"user_ids": list(held.user_id.unique()), "item_ids": list(held.item_id.unique())}
        del inputs["user_embeddings"], inputs["item_embeddings"]
    for role, frame in inputs.items():
        if isinstance(frame, pd.DataFrame) and (form := random.integers(3)):
            inputs[role] = [folder / f"{role}-{part}.{('parquet', 'csv')[form - 1]}" for part in range(2)]
            for path, part in zip(inputs[role], (frame[:20], frame[20:]), strict=True):
                (part.to_parquet if form == 1 else part.to_csv)(path, index=False)
    return inputs, options, int(random.integers(1500, 3000))


def assert_same_audit(folder, expected):
    assert_same_report(*(json.loads((side / "report.json").read_text()) for side in (folder, expected)))
    assert {path.name for path in folder.iterdir()} == {path.name for path in expected.iterdir()}
    for path in expected.glob("*.parquet"):
        ours, theirs = (pd.read_parquet(side / path.name) for side in (folder, expected))
        if "user_id" in ours:
            ours, theirs = (table.sort_values("user_id", ignore_index=True) for table in (ours, theirs))
        pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-9)


def assert_same_report(ours, theirs):
    ours, theirs = (dict(_leaves(_unordered(report), ())) for report in (ours, theirs))
    pairs = {path: (ours.get(path, ...), theirs.get(path, ...)) for path in ours | theirs}
    differing = {path: pair for path, pair in pairs.items() if not _agree(*pair)}
    assert not differing, list(differing.items())[:10]


def _agree(ours, theirs):
    return abs(ours - theirs) <= 1e-9 if type(ours) is type(theirs) is float else ours == theirs


def _unordered(report):
    """Warnings and matches come in the order in which they were found."""
    provenance = report["provenance"] | {"id_matches": sorted(report["provenance"]["id_matches"], key=str)}
    return report | {"warnings": {w["message"]: w for w in report["warnings"]}, "provenance": provenance}


def _leaves(value, path):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*path, key))
    else:
        yield path, value
