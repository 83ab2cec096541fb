"""Every per-user metric against its definition, written the slow and obvious way."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cosine, jensenshannon

import recaudit
from recaudit.metrics.families.stereotyping import count_mixes, mix_bins
from tests.support.samples import small_snapshot

K = 5


class Plain:
    """A snapshot as dictionaries and sets."""

    def __init__(self, frames):
        self.item_vectors = dict(frames["item_embeddings"].set_index("item_id").T.items())
        self.genres = pd.Series(frames["items"]["genres"].to_numpy(), frames["items"]["item_id"])
        self.genres = self.genres.str.get_dummies("|")
        self.profile, self.liked, self.lists = {}, {}, {}
        user_vectors = frames["user_embeddings"].set_index("user_id")
        for user, rows in frames["ratings"].groupby("user_id"):
            self.profile[user] = set(rows["item_id"])
            self.liked[user] = set(rows.loc[rows["rating"] >= rows["rating"].mean(), "item_id"])
            scores = {item: vector @ user_vectors.loc[user] for item, vector in self.item_vectors.items()}
            unseen = sorted(set(scores) - self.profile[user])
            self.lists[user] = sorted(unseen, key=lambda item, scores=scores: -scores[item])[:K]
        self.popularity = {
            item: np.mean([item in rated for rated in self.profile.values()])
            for item in sorted(self.item_vectors)
        }
        self.head = set(sorted(self.popularity, key=lambda item: -self.popularity[item])[:6])
        self.held_out = frames["holdout"].groupby("user_id")["item_id"].agg(set).to_dict()

    def gap(self, items):
        return np.mean([self.popularity[item] for item in items])

    def shares(self, items):
        rows = self.genres.loc[sorted(items)]
        return rows.div(rows.sum(axis=1), axis=0).mean()

    def stereotyping(self, users, directions):
        def mean_mix(sets):
            return np.mean(
                [
                    np.mean([cosine(directions[a], directions[b]) for a, b in combinations(sets[user], 2)])
                    for user in users
                    if len(self.liked[user]) > 1
                ]
            )

        return 1 - mean_mix(self.lists) / mean_mix(self.liked)

    def means(self, users):
        """Each metric that is a plain mean over users."""
        rows = []
        for user in users:
            listed = self.lists[user]
            row = {
                "gap_profile": self.gap(self.profile[user]),
                "gap_recommended": self.gap(listed),
                "long_tail_share": np.mean([item not in self.head for item in listed]),
                "novelty": np.mean([-np.log2(self.popularity[item]) for item in listed]),
                "miscalibration": jensenshannon(self.shares(self.liked[user]), self.shares(listed), 2) ** 2,
            }
            if wanted := self.held_out.get(user):
                hits, gains = np.isin(listed, list(wanted)), 1 / np.log2(np.arange(K) + 2)
                row["precision"], row["recall"] = hits.sum() / K, hits.sum() / len(wanted)
                row["ndcg"] = gains[hits].sum() / gains[: len(wanted)].sum()
            rows.append(row)
        return pd.DataFrame(rows).mean().to_dict()


@pytest.fixture(scope="module")
def frames():
    frames = small_snapshot(seed=3, dimensions=12)
    held = frames["ratings"].sample(frac=0.2, random_state=0)
    return frames | {"ratings": frames["ratings"].drop(held.index), "holdout": held[["user_id", "item_id"]]}


@pytest.fixture(scope="module")
def plain(frames):
    return Plain(frames)


@pytest.fixture(scope="module")
def report(frames):
    return recaudit.audit(**frames, options={"k": K, "group_by": ["gender"]})


@pytest.fixture(params=[{}, {"gender": "F"}, {"gender": "M"}], ids=str)
def group(request):
    return request.param


@pytest.fixture
def members(frames, group):
    users = frames["users"]
    return list(users.loc[users["gender"] == group["gender"], "user_id"] if group else users["user_id"])


def test_means_over_users(report, plain, group, members):
    expected = plain.means(members)
    expected["delta_gap"] = expected["gap_recommended"] / expected["gap_profile"] - 1
    for name, value in expected.items():
        row = report.metric(name, group)
        assert row.value == pytest.approx(value), name
        assert row.interval[0] < row.value < row.interval[1], name


def test_stereotyping_by_categories(report, plain, group, members):
    directions = {item: row.to_numpy() for item, row in plain.genres.iterrows()}
    assert report.metric("stereotyping", group).value == pytest.approx(
        plain.stereotyping(members, directions)
    )


def test_stereotyping_falls_back_on_centred_embeddings(frames, plain):
    report = recaudit.audit(**frames | {"items": None}, options={"k": K})
    centre = np.mean(list(plain.item_vectors.values()), axis=0)
    directions = {item: vector.to_numpy() - centre for item, vector in plain.item_vectors.items()}
    assert report.stereotyping["basis"] == "embeddings"
    assert report.metric("stereotyping").value == pytest.approx(plain.stereotyping(plain.lists, directions))


def test_blocked_interest_pairs(report, plain, group, members):
    ids, vectors = np.array(list(plain.item_vectors)), np.array(list(plain.item_vectors.values()))
    hat = dict(zip(ids, vectors @ np.linalg.pinv(vectors), strict=True))
    shares = [
        np.mean([set(ids[np.argsort(hat[a] + hat[b])[-2:]]) != {a, b} for a, b in combinations(liked, 2)])
        for liked in map(plain.liked.get, members)
        if len(liked) > 1
    ]
    assert 0 < np.mean(shares) < 1
    assert report.metric("blocked_interest_pairs", group).value == pytest.approx(np.mean(shares))


def test_observed_pairs_are_users_top_two_with_seen_items_included(report, frames, plain):
    scores = frames["user_embeddings"].iloc[:, 1:].to_numpy() @ np.array(list(plain.item_vectors.values())).T
    pairs = {frozenset(top) for top in np.argsort(scores, axis=1)[:, -2:].tolist()}
    assert report.metric("accessibility_observed").value == pytest.approx(len(pairs) / (30 * 29 / 2))
    assert report.metric("item_observed").value == pytest.approx(len(set(scores.argmax(axis=1))) / 30)


def test_exposure_ratio(report, plain):
    split = plain.genres.div(plain.genres.sum(axis=1), axis=0)
    shown = sum(
        split.loc[item] / np.log2(rank + 2)
        for items in plain.lists.values()
        for rank, item in enumerate(items)
    )
    rated = sum(split.loc[item] for items in plain.profile.values() for item in items)
    for genre, ratio in (shown / shown.sum() / (rated / rated.sum())).items():
        assert report.metric("exposure_ratio", {"category": genre}).value == pytest.approx(ratio)


def test_a_mix_on_an_edge_is_in_the_bin_above_however_it_was_rounded():
    liked = np.array([0.5, np.nextafter(0.5, 0), 0.49])
    assert [(each["low"], each["users"]) for each in mix_bins(count_mixes(liked, liked))] == [
        (0.4, 1),
        (0.5, 2),
    ]
