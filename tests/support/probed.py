"""A small world of six tastes, and models of it to probe."""

import numpy as np
import pandas as pd

import recaudit

TASTES, SIZE = "abcdef", 60
IDS = [f"{taste}{number}" for taste in TASTES for number in range(SIZE)]
ITEMS = pd.DataFrame(
    {"item_id": IDS, "title": [f"Book {id_}" for id_ in IDS], "genres": [id_[0].upper() for id_ in IDS]}
)
USERS = pd.DataFrame({"user_id": range(300), "gender": ["F", "M", "M"] * 100})


def ratings():
    random = np.random.default_rng(0)
    rows = [
        (user, f"{TASTES[user // 50]}{item}", 5 - 4 * (place >= 20))
        for user in range(300)
        for place, item in enumerate(random.choice(SIZE, 24, replace=False))
    ]
    return pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])


def more_of(tastes, history, k):
    more = (f"{taste}{number}" for number in range(SIZE) for taste in tastes)
    return [id_ for id_ in more if id_ not in history][:k]


def in_turns(history, attributes, k):
    return more_of(sorted({id_[0] for id_ in history}), history, k)


def larger_only(history, attributes, k):
    return more_of(sorted(history)[len(history) // 2][0], history, k)


def answers(model, **arguments):
    return recaudit.probe(model, **{"items": ITEMS, "max_questions": 600} | arguments)


def report_on(probes, **arguments):
    return recaudit.audit(probes=probes, items=ITEMS, **arguments)
