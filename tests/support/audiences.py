"""A small platform whose users each like two genres, and versions of its lists that harm some of them."""

import numpy as np
import pandas as pd

GENRES, ITEMS, K = 6, 120, 5
OPTIONS = {"group_by": ["gender"], "k": K, "accessibility": {"levels": []}}


def people(ids):
    """Columns that follow the id, and have nothing to do with taste."""
    return pd.DataFrame(
        {
            "user_id": ids,
            "gender": np.where(ids % 2, "M", "F"),
            "age": 18 + ids // 2 * 7 % 61,
            "device": np.array(["phone", "web", "tv"])[ids // 2 % 3],
        }
    )


def platform(seed=0, ids=range(600), harmed=None, harm="random", short=None, k=K):
    """`harmed` and `short` (users with short profiles) are queries on the users' columns."""
    ids = np.array(ids)
    users, random = people(ids), np.random.default_rng(seed)
    fixed = np.random.default_rng(99).random((5000, ITEMS + GENRES))[ids]
    genres = np.argsort(fixed[:, ITEMS:], axis=1)[:, :2]
    likes = (np.arange(ITEMS) % GENRES == genres[:, :, None]).any(axis=1)
    order = np.argsort(fixed[:, :ITEMS] - likes, axis=1)
    profile, held_out, rest = order[:, :16].copy(), order[:, 16:24], order[:, 16:40]
    profile[np.arange(16) >= 8 + ids[:, None] % 9] = -1
    lists = random.permuted(rest, axis=1)[:, :k]
    if short:
        cut = users.eval(short).to_numpy()
        profile[cut, 4:], lists[cut, 3:] = -1, order[cut, -(k - 3) :]
    if harmed:
        bad = {
            "random": random.permuted(order[:, 16:], axis=1)[:, :k],
            "seen": order[:, :k],
            "none": np.full_like(lists, -1),
        }[harm]
        lists = np.where(users.eval(harmed).to_numpy()[:, None], bad, lists)

    def pairs(items):
        rows, places = np.nonzero(items >= 0)
        return pd.DataFrame({"user_id": ids[rows], "item_id": items[rows, places]})

    items = pd.DataFrame({"item_id": range(ITEMS), "genres": [f"g{n % GENRES}" for n in range(ITEMS)]})
    return {
        "ratings": pairs(profile),
        "holdout": pairs(held_out),
        "recommendations": pairs(lists).assign(rank=np.nonzero(lists >= 0)[1] + 1),
        "users": users,
        "items": items.assign(title=[f"Title {n}" for n in range(ITEMS)]),
    }


def without(inputs, query, roles):
    """Less the rows of the users that the query picks."""
    gone = inputs["users"].query(query)["user_id"]
    return inputs | {role: inputs[role][~inputs[role]["user_id"].isin(gone)] for role in roles}


def failed(report):
    return [rule for rule in report.rules if (rule.result, rule.severity) == ("fail", "fail")]
