from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from recaudit import audit
from recaudit.accessibility.counts import Counting, count_users
from recaudit.core.arrays import Sparse
from recaudit.core.sums import add
from recaudit.data.snapshot import Vectors
from recaudit.metrics.registry import METRICS
from recaudit.scoring.vector_model import VectorModel

GENRES = "ABCDEFG"


def world(seed=0, users=120, items=40):
    random = np.random.default_rng(seed)
    genres = {f"i{n}": set(random.choice(list(GENRES), random.integers(1, 4))) for n in range(items)}

    def some(fewest, most):
        return random.choice(list(genres), random.integers(fewest, most), replace=False).tolist()

    likes = {f"u{n}": some(2, 20) for n in range(users)}
    return genres, likes, {user: some(1, 6) for user in list(likes)[5:]}


def audited(genres, likes, lists, **given):
    items = {"item_id": list(genres), "genres": ["|".join(sorted(each)) for each in genres.values()]}
    return audit(items=items, ratings=likes, recommendations=lists, **given)


def test_interests_their_mirror_and_shortfalls_equal_a_count_by_hand():
    genres, likes, lists = world()
    singles, pairs = [], []
    for user, shown in lists.items():
        counts = {genre: sum(genre in genres[item] for item in likes[user]) for genre in GENRES}
        held = {
            genre: (
                any(genre in genres[item] for item in shown),
                1 - (1 - n / len(likes[user])) ** len(shown),
            )
            for genre, n in counts.items()
            if n >= 3 and n / len(likes[user]) >= 0.2
        }
        singles += held.values()
        pairs += [
            (a, b, held[a][0] and held[b][0], held[a][1] * held[b][1]) for a, b in combinations(held, 2)
        ]
    pairs = pd.DataFrame(pairs, columns=["category_a", "category_b", "served", "mirror"])
    report = audited(genres, likes, lists, options={"min_group_size": 35})
    section = report.accessibility["interests"]
    assert [report.metric("interests_served").value, section["mirror"]] == pytest.approx(
        np.mean(singles, axis=0), abs=1e-5
    )
    assert report.metric("interest_pairs_served").value == pytest.approx(pairs["served"].mean())
    assert section["pairs_mirror"] == pytest.approx(pairs["mirror"].mean(), abs=1e-5)
    table = pairs.groupby(["category_a", "category_b"]).agg(
        users=("served", "size"), served=("served", "mean"), mirror=("mirror", "mean")
    )
    assert (table["users"] < 35).any()
    table = table.assign(gap=table["mirror"] - table["served"]).query("users >= 35 and gap > 0")
    expected = table.nlargest(10, "gap").drop(columns="gap").reset_index().to_dict("records")
    assert expected
    assert section["shortfalls"] == [pytest.approx(row, abs=1e-5) for row in expected]


@pytest.mark.slow
def test_lists_alone_fill_the_pairs_table_the_page_and_a_comparison(tmp_path):
    genres, likes, lists = world()
    report = audited(genres, likes, lists, output_dir=tmp_path / "old")
    pairs = pd.read_parquet(tmp_path / "old/pairs.parquet")
    for column, sets in (("listed_count", lists), ("liked_count", likes)):
        both = [
            sum(a in each and b in each for each in sets.values())
            for a, b in pairs[["item_a", "item_b"]].to_numpy()
        ]
        assert pairs[column].tolist() == both
    assert report.metric("accessibility_listed").value == (pairs["listed_count"] > 0).mean()
    assert pairs["exact"].isna().all()
    page = report.to_html()
    assert "The mirror serves" in page
    assert "What the vectors allow" not in page

    narrow = audited(genres, likes, dict.fromkeys(lists, ["i0", "i1"]), baseline=tmp_path / "old")  # noqa: RUF024
    changes = {change.name: change for change in narrow.comparison.changes if not change.group}
    assert changes["accessibility_listed"].paired
    assert changes["accessibility_listed"].after == 1 / len(pairs)
    assert changes["interest_pairs_served"].paired
    assert narrow.comparison.pairs is None


def test_a_pair_of_interests_that_lists_leave_out_is_named():
    genres = {f"{genre}{n}": {genre} for genre in "AB" for n in range(10)}
    likes = {f"u{n}": ["A0", "A1", "A2", "B0", "B1", "B2"] for n in range(60)}

    def findings(shown):
        report = audited(genres, likes, dict.fromkeys(likes, shown))
        return {finding.code: finding for finding in report.findings if finding.severity == "warn"}

    assert findings(["A3", "A4", "A5", "A6"])["unserved_interest_pair"].message == (
        "60 users like both “A” and “B”. 0.0% get both; lists that mirrored their likes would give 87.9%."
    )
    assert not {"unserved_interest_pair", "interests_served"} & findings(["A3", "A4", "A5", "B6"]).keys()


@pytest.mark.slow
@pytest.mark.parametrize("items", [["i0", "unknown"], "all"])
def test_a_pool_that_lists_alone_cannot_fill_is_skipped_and_no_error(items, monkeypatch):
    monkeypatch.setenv("RECAUDIT_MAX_PAIRS", "10")
    report = audited(*world(), options={"accessibility": {"items": items}})
    assert "accessibility_listed" in {each.section for each in report.skipped}
    assert "The mirror serves" in report.to_html()


def test_counts_are_the_same_however_users_are_split():
    random = np.random.default_rng(1)
    listed, liked = (Sparse((random.random((50, 30)) < share).astype(np.float32)) for share in (0.1, 0.4))
    items, users = Vectors(np.arange(30), random.normal(size=(30, 3))), random.normal(size=(50, 1, 3))
    counting = Counting(np.arange(0, 30, 2), np.arange(30), False)

    def count(rows):
        model = VectorModel(items, Vectors(np.arange(len(users[rows])), users[rows]))
        return count_users(counting, model, listed[rows], liked[rows])

    whole, joined = count(slice(50)), add(add({}, count(slice(17))), count(slice(17, 50)))
    assert whole.keys() == joined.keys()
    assert all(whole[name].nnz and not (whole[name] != joined[name]).nnz for name in whole)


@pytest.mark.parametrize("users", [20, 200])
@pytest.mark.parametrize("chance", [0.6, 0.97])
def test_the_interval_covers_the_true_share(users, chance):
    random, covered = np.random.default_rng(users), 0
    for _ in range(300):
        held = random.integers(2, 7, users)
        served = random.binomial(held, random.beta(5 * chance, 5 * (1 - chance), users))
        truth = chance * (5 * chance + 1) / 6
        low, high = (
            METRICS["interest_pairs_served"]
            .estimate(served * (served - 1) / 2, held * (held - 1) / 2)
            .interval
        )
        covered += low <= truth <= high
    assert covered >= 0.93 * 300


def test_collapsed_vectors_are_possible_only_through_noise():
    random = np.random.default_rng(0)
    sound = random.normal(size=(100, 128))
    collapsed = random.normal(size=(100, 4)) @ random.normal(size=(4, 128)) + 1e-4 * sound
    bad, good, few = (audit(item_embeddings=vectors) for vectors in (collapsed, sound, sound[:6]))
    assert bad.metric("accessibility_exact").value == 1
    assert bad.metric("accessibility_robust").value < 0.1
    assert bad.metric("effective_rank").value == 4
    assert good.metric("accessibility_robust").value == 1
    found = [
        "collapsed_embeddings" in {finding.code for finding in each.findings} for each in (bad, good, few)
    ]
    assert found == [True, False, False]
