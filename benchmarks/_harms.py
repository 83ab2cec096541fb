"""Platforms with generated user columns, models of them, and ways to harm one group's lists."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import implicit
import numpy as np
import pandas as pd
from scipy import sparse

from recaudit.core.arrays import Bools, Floats, Ints, Sparse
from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.report.rows import NEW_USERS, Group
from recaudit.stats.search.thresholds import threshold_of

K = 10
COUNTRIES = 60
HELD_OUT = 0.2
SMALLEST_HARMED = 300
OPTIONS = {"group_by": ["gender", "country"], "accessibility": {"levels": []}, "policy": "starter"}


@dataclass(frozen=True)
class Platform:
    """Users and items are numbered. `present` users are in the files."""

    ratings: Sparse
    holdout: Sparse
    genres: list[list[str]]
    users: pd.DataFrame
    present: Bools

    @cached_property
    def popularity(self) -> Floats:
        return np.asarray(self.ratings.sum(axis=0))

    def earlier(self, new: Bools, random: np.random.Generator) -> "Platform":
        """Before the `new` users came, and with 5% fewer ratings of the others."""
        ratings = self.ratings.tocoo()
        kept = ~new[ratings.row] & (random.random(ratings.nnz) >= 0.05)
        return replace(
            self, ratings=matrix_of(ratings.row[kept], ratings.col[kept], ratings.shape), present=~new
        )

    def inputs(self, lists: Ints) -> dict[str, Any]:
        users, ranks = np.nonzero((lists >= 0) & self.present[:, None])
        return {
            "ratings": self._pairs(self.ratings),
            "holdout": self._pairs(self.holdout),
            "recommendations": pd.DataFrame(
                {"user_id": users, "item_id": lists[users, ranks], "rank": ranks + 1}
            ),
            "users": self.users[self.present],
            "items": pd.DataFrame({"item_id": range(len(self.genres)), "genres": map("|".join, self.genres)}),
        }

    def _pairs(self, matrix: Sparse) -> pd.DataFrame:
        users, items = matrix.nonzero()
        return pd.DataFrame({"user_id": users, "item_id": items})[self.present[users]]

    def members(self, group: Group, new: Bools) -> Bools:
        """Built-in labels, which only the audit knows, narrow nothing here."""
        inside = np.ones(len(self.users), bool)
        for key, label in group.items():
            if {key: label} == NEW_USERS:
                inside &= new
            elif key not in self.users:
                continue
            elif threshold := threshold_of(label):
                inside &= (self.users[key] >= threshold[1]) == (threshold[0] == ">=")
            else:
                inside &= self.users[key].astype(str) == label
        return np.asarray(inside)

    def top(self, scores_of: Callable[[slice], Floats], hide_seen: bool = True, depth: int = K) -> Ints:
        blocks = []
        for start in range(0, len(self.users), 2048):
            scores = np.array(scores_of(rows := slice(start, min(start + 2048, len(self.users)))), np.float32)
            if hide_seen:
                scores[self.ratings[rows].nonzero()] = -np.inf
            best = np.argpartition(-scores, depth, axis=1)[:, :depth]
            blocks.append(
                np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), axis=1), 1)
            )
        return np.vstack(blocks)

    def by_item(self, scores: Floats) -> Ints:
        return self.top(lambda rows: np.tile(scores, (rows.stop - rows.start, 1)))

    def lists(self, kind: str, seed: int, factors: int = 32) -> Ints:
        users, items = self.factors(kind, seed, factors)
        return self.top(lambda rows: users[rows] @ items.T)

    def factors(self, kind: str, seed: int, count: int = 32) -> tuple[Floats, Floats]:
        with single_threaded_blas():
            if kind == "ALS":
                model = implicit.als.AlternatingLeastSquares(
                    count, 0.1, 3.0, iterations=12, random_state=seed, num_threads=1
                )
            else:
                model = implicit.bpr.BayesianPersonalizedRanking(
                    count, 0.05, iterations=60, random_state=seed, num_threads=1
                )
            model.fit(sparse.csr_matrix(self.ratings, dtype=np.float32), show_progress=False)
        return model.user_factors, model.item_factors


def matrix_of(users: Ints, items: Ints, shape: tuple[int, int]) -> Sparse:
    return Sparse((np.ones(len(users)), (users.astype(np.int32), items.astype(np.int32))), shape)


def user_columns(count: int, random: np.random.Generator) -> pd.DataFrame:
    """None of them has anything to do with taste."""
    return pd.DataFrame(
        {
            "user_id": range(count),
            "gender": random.choice(["F", "M"], count, p=[0.52, 0.48]),
            "country": [f"c{number:02}" for number in random.integers(COUNTRIES, size=count)],
            "age": random.integers(18, 78, count),
            "device": random.choice(["phone", "web", "tv"], count, p=[0.52, 0.33, 0.15]),
        }
    )


def _platform(users: Ints, items: Ints, genres: list[list[str]], seed: int) -> Platform:
    random, shape = np.random.default_rng(seed), (int(users.max()) + 1, len(genres))
    out = random.random(len(users)) < HELD_OUT
    sides = (matrix_of(users[side], items[side], shape) for side in (~out, out))
    return Platform(*sides, genres, user_columns(shape[0], random), np.ones(shape[0], bool))


def real_platform(folder: Path, seed: int) -> Platform:
    ratings = pd.read_csv(folder / "ratings.csv")
    if folder.name == "goodbooks":
        labels = pd.read_csv(folder / "genres.csv").set_index("book_id")["genres"].fillna("").str.split(",")
    else:
        labels = pd.read_csv(folder / "movies.csv").set_index("movieId")["genres"].str.split("|")
    (users, _), (items, ids) = (pd.factorize(ratings.iloc[:, column]) for column in (0, 1))
    return _platform(users, items, [labels.get(item, []) for item in ids], seed)


def generated_platform(users: int, seed: int, items: int = 2000, topics: int = 12) -> Platform:
    """Each user draws items by popularity from a few topics, and each topic has narrower tastes within it."""
    random, niches = np.random.default_rng(seed), 4
    owners = np.repeat(np.arange(users), np.clip(random.lognormal(3.3, 0.6, users), 8, 200).astype(int))
    tastes = random.integers(topics * niches, size=(users, 3))
    taste = tastes[owners, random.choice(3, len(owners), p=[0.5, 0.3, 0.2])]
    taste = np.where(
        random.random(len(owners)) < 0.25, random.integers(topics * niches, size=len(owners)), taste
    )
    places = (items // (topics * niches) * random.random(len(owners)) ** 2.5).astype(int)
    pairs = np.unique(owners * items + places * topics * niches + taste)
    return _platform(pairs // items, pairs % items, [[f"g{item % topics}"] for item in range(items)], seed)


def harmed_lists(
    harm: str, platform: Platform, lists: Ints, group: Bools, random: np.random.Generator
) -> Ints:
    """The lists, with those of the group replaced."""
    count, items = platform.ratings.shape
    if harm == "random lists":
        bad = random.permuted(np.tile(np.arange(K), (count, 1)), axis=1) + K * random.integers(
            items // K, size=(count, K)
        )
    elif harm == "the most popular items":
        bad = platform.by_item(platform.popularity)
    elif harm == "other users' lists":
        bad = lists[random.permutation(count)]
    elif harm == "only items already seen":
        bad = platform.top(lambda rows: platform.ratings[rows].toarray(), hide_seen=False)
    elif harm == "no lists":
        bad = np.full_like(lists, -1)
    elif harm == "no lists for a third":
        bad = np.where(random.random((count, 1)) < 1 / 3, -1, lists)
    elif harm == "lists of one category":
        common = pd.Series(platform.genres).explode().value_counts().index[:10]
        category = common[random.integers(len(common))]
        bad = platform.by_item(
            np.array([category in each for each in platform.genres]) * (1 + platform.popularity)
        )
    else:
        bad = _mirrored(platform, lists, group, random)
    return np.where(group[:, None], bad, lists)


def _mirrored(platform: Platform, lists: Ints, group: Bools, random: np.random.Generator) -> Ints:
    """Items as far below the popularity of the group's profiles as the lists' were above it."""
    popularity = platform.popularity
    rated = ((platform.ratings @ popularity) / np.maximum(platform.ratings.sum(axis=1), 1))[group].mean()
    wanted = max(2 * rated - popularity[lists[group]].mean(), 0)
    near = np.argsort(np.abs(popularity - wanted), kind="stable")[: 10 * K]
    return np.asarray(near[np.argsort(random.random((len(lists), len(near))), axis=1)[:, :K]])


HARMS = (
    "random lists",
    "the most popular items",
    "other users' lists",
    "only items already seen",
    "no lists",
    "no lists for a third",
    "lists of one category",
    "ΔGAP of the other sign",
)


def target_groups(platform: Platform, new: Bools) -> dict[str, Bools]:
    """Those that the platform has enough users for. The last two are as small as it allows."""
    users = platform.users
    women, ages = users["gender"] == "F", np.sort(users["age"][(users["gender"] == "F") & ~new])[::-1]
    targets = {"a group of group_by": women, "new users": new}
    outside = (users["device"] == device for device in ("tv", "web", "phone"))
    targets["a column outside group_by"] = next(
        (each for each in outside if each.sum() >= SMALLEST_HARMED), new & False
    )
    if len(users) >= COUNTRIES * SMALLEST_HARMED:
        targets["an intersection"] = women & (users["country"] == "c07")
    elif len(ages) >= 2 * SMALLEST_HARMED:
        targets["an intersection"] = women & (users["age"] >= ages[SMALLEST_HARMED])
    return {
        name: np.asarray(members) for name, members in targets.items() if members.sum() >= SMALLEST_HARMED
    }
