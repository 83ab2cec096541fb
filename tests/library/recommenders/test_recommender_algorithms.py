"""Recommenders beside slow, obvious versions of themselves."""

import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from recaudit import InputError, audit
from recaudit.core.arrays import Sparse
from recaudit.recommenders import shortlist
from recaudit.recommenders.documents import documents_of
from recaudit.recommenders.graph import walk_of
from recaudit.recommenders.least_squares import ridge
from recaudit.recommenders.multi_vector import train_multi_vector
from recaudit.recommenders.parameters import MultiVector
from recaudit.recommenders.registry import train
from recaudit.recommenders.split import split_ratings
from tests.support.samples import profiles
from tests.support.tastes import WORDS, lists_of, taste_inputs, training_of

INPUTS = taste_inputs(users=30, items=24)


@pytest.mark.parametrize("damping", [0.01, 0.85, 0.99])
def test_pagerank_gives_the_scores_of_networkx(damping):
    items = INPUTS["items"].assign(provider=np.resize(["Space", "b"], 24))
    training = training_of(INPUTS | {"items": items}, liked_threshold=4)
    walk, snapshot, graph = walk_of(training, damping), training.snapshot, nx.Graph()
    graph.add_edges_from((f"user {u}", str(i)) for u, i, stars in INPUTS["ratings"].to_numpy() if stars >= 4)
    for column in ("genres", "provider"):
        graph.add_edges_from(zip(column + items[column], items.item_id.astype(str), strict=True))

    def expected(restart):
        scores = nx.pagerank(graph, damping, restart, tol=1e-14, max_iter=10_000)
        return [scores[item] for item in snapshot.item_ids]

    np.testing.assert_allclose(walk.overall(), expected(None), atol=1e-9)
    personal = [expected({f"user {user}": 1}) for user in snapshot.user_ids[:3]]
    np.testing.assert_allclose(walk.personal(slice(0, 3)), personal, atol=1e-9)


def slow_neighbors(ratings, neighbors):
    """`ratings` is dense, with NaN for none."""
    means = np.nanmean(ratings, axis=1)
    deviations = np.nan_to_num(ratings - means[:, None])
    unit = deviations / np.linalg.norm(deviations, axis=1, keepdims=True)
    similarity, scores = unit @ unit.T, np.full(ratings.shape, np.nan)
    for row, column in np.ndindex(ratings.shape):
        others = [
            o for o in np.flatnonzero(~np.isnan(ratings[:, column])) if o != row and similarity[row, o] > 0
        ]
        if nearest := sorted(others, key=lambda other: -similarity[row, other])[:neighbors]:
            scores[row, column] = means[row] + np.average(
                deviations[nearest, column], weights=similarity[row, nearest]
            )
    return scores


@pytest.mark.parametrize("name", ["user_knn", "item_knn"])
def test_neighbours_rank_as_the_slow_version_does_across_tiles(name, monkeypatch):
    monkeypatch.setattr(shortlist, "TILE_CELLS", 150)
    ratings = INPUTS["ratings"].assign(rating=lambda r: r.rating + np.random.default_rng(0).random(len(r)))
    training = training_of({"ratings": ratings}, recommender={"name": name, "neighbors": 3})
    dense = np.where(training.ratings.toarray() > 0, training.ratings.toarray(), np.nan)
    expected = slow_neighbors(dense, 3) if name == "user_knn" else slow_neighbors(dense.T, 3).T
    expected[~np.isnan(dense)] = np.nan
    items, scores = train(training).rank(4)
    assert (items == np.argsort(-expected)[:, :4]).all()
    np.testing.assert_allclose(scores, -np.sort(-expected)[:, :4] - np.nanmean(expected, axis=1)[:, None])


def test_ridge_solves_rows_with_more_and_with_fewer_ratings_than_factors():
    random = np.random.default_rng(0)
    fixed, dense = random.normal(size=(9, 4)), np.tril(random.normal(size=(9, 9)), -1)
    for row, vector in zip(dense, ridge(Sparse(dense), fixed, 0.3), strict=True):
        rated = fixed[row != 0]
        np.testing.assert_allclose(vector, np.linalg.solve(rated.T @ rated + 0.3 * np.eye(4), row @ fixed))


def test_cross_validation_passes_over_too_little_and_too_much_penalty():
    recommender = {"name": "explicit_als", "factors": 8, "regularization": [1000, 2, 0.0001], "folds": 4}
    assert train(training_of(taste_inputs(), recommender=recommender)).chosen_regularization == 2


@pytest.mark.parametrize(
    ("setting", "unit"), [("none", [False, False]), ("items", [False, True]), ("both", [True, True])]
)
def test_explicit_als_makes_the_chosen_sides_unit_length(setting, unit):
    recommender = {"name": "explicit_als", "regularization": 1, "unit_length": setting}
    model = train(training_of(INPUTS, recommender=recommender)).model
    assert [
        np.allclose(np.linalg.norm(side.values, axis=-1), 1) for side in (model.users, model.items)
    ] == unit


def test_random_lists_cover_the_catalogue_evenly_and_follow_the_seed():
    inputs = {"ratings": profiles([[0]] * 3000), "items": pd.DataFrame({"item_id": range(61)})}
    lists = lists_of(training_of(inputs, recommender="random"))
    counts = pd.Series(np.concatenate(list(lists.values()))).value_counts()
    assert len(counts) == 60
    assert counts.between(420, 580).all()
    assert lists_of(training_of(inputs, recommender="random", seed=1)) != lists


def test_popular_draws_different_lists_from_the_most_popular_unseen_items():
    inputs = {"ratings": profiles([range(size) for size in range(1, 12)] + [[0]] * 30)}
    lists = lists_of(training_of(inputs, recommender={"name": "popular", "pool": 4}, k=2))
    drawn = {tuple(lists[f"u{user}"]) for user in range(11, 41)}
    assert set(np.ravel(list(drawn))) == {"1", "2", "3", "4"}
    assert len(drawn) > 6


def test_tfidf_weighs_words_by_rarity_and_keeps_labels_whole():
    items = pd.DataFrame(
        {"item_id": [0, 1], "title": ["The RED red Fox", "the 東京 (हिंदी)"], "genres": ["Film Noir", None]}
    )
    documents = documents_of(training_of({"ratings": profiles([[0]]), "items": items}).snapshot)
    assert documents.sentences() == [
        ["the", "red", "red", "fox", "categories:Film Noir"],
        ["the", "東", "京", "हिंदी"],
    ]
    weights = dict(zip(documents.terms, documents.tfidf().toarray()[0], strict=True))
    assert [weights[term] for term in ("the", "red", "fox")] == pytest.approx([0, 2 / 6**0.5, 1 / 6**0.5])


def test_content_recommenders_read_tags_and_graphs_walk_authors():
    ratings = profiles([[0], [1], [2], [3]])
    for name, column in (("tfidf", "tags"), ("personalized_pagerank", "authors")):
        items = pd.DataFrame({"item_id": range(4), column: ["one", "two", "one", "two"]})
        lists = lists_of(training_of({"ratings": ratings, "items": items}, recommender=name))
        assert lists == {"u0": ["2"], "u1": ["3"], "u2": ["0"], "u3": ["1"]}


def test_uploaded_word_vectors_are_used_in_any_case_and_need_no_gensim(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    lines = [
        f"{word.title()} {' '.join(map(str, axis))}"
        for axis, words in zip(np.eye(3), WORDS.values(), strict=True)
        for word in words
    ]
    (tmp_path / "glove.txt").write_text("\n".join(lines))
    inputs = taste_inputs() | {"word_vectors": tmp_path / "glove.txt"}
    lists = lists_of(training_of(inputs, recommender="word2vec", k=2, liked_threshold=4))
    assert all(int(item) % 3 == int(user) % 3 for user, items in lists.items() for item in items)


@pytest.mark.parametrize("name", ["word2vec", "doc2vec"])
def test_without_gensim_the_error_says_how_to_install_it(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(InputError, match="pip install gensim"):
        audit(**INPUTS, options={"recommender": name})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recommender": "als"}, "must be one of random, popular"),
        ({"recommender": {"factors": 3}}, "must be one of"),
        ({"recommender": {"name": ["bpr"]}}, "must be one of"),
        ({"recommender": {"name": "bpr", "neighbors": 3}}, "neighbors: unknown name"),
        ({"recommender": "lsi"}, "need an items table"),
        ({"recommender": {"name": "funk_svd", "learning_rate": 1}}, "diverged"),
        ({"remedies": ["multi_vector", "multi_vector"]}, "each remedy once"),
        ({"remedies": [{"name": "multi_vector", "strengths": [2]}]}, "less than or equal to 1"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        audit(ratings=INPUTS["ratings"], options=options)


def test_a_split_takes_a_share_of_each_user_and_does_not_depend_on_the_other_users():
    def held_out(ratings, seed=0):
        snapshot = training_of({"ratings": ratings}).snapshot
        kept, held = split_ratings(snapshot, 0.2, seed)
        assert (kept + held != snapshot.ratings).nnz == 0
        return {
            user: set(snapshot.item_ids[row])
            for user, row in zip(snapshot.user_ids, sparse.lil_array(held).rows, strict=True)
        }

    ratings = profiles([range(size) for size in (1, 2, 3, 10, 50, 50)])
    held = held_out(ratings)
    assert [len(items) for items in held.values()] == [0, 0, 1, 2, 10, 10]
    assert held["u4"] != held["u5"] != held_out(ratings, 1)["u5"]
    assert held_out(ratings.query("user_id == 'u5'"))["u5"] == held["u5"]


def test_disliked_items_that_are_split_off_count_as_no_hit():
    ratings = profiles([range(20)] * 30).assign(rating=lambda rows: np.where(rows.item_id < 10, 5, 1))
    ratings = ratings.assign(item_id=ratings.item_id + 100 * (ratings.item_id >= 10))
    options = {"holdout_share": 0.5, "recommender": "random", "k": 20, "store_user_rows": False}
    report = audit(ratings=ratings, options=options)
    assert report.data["ratings"] == 300
    assert report.metric("recall").value == 1
    assert report.metric("precision").value == pytest.approx(0.25, abs=0.04)


def test_a_history_of_likes_gets_the_list_that_training_would_give_it():
    ratings = taste_inputs(users=200, items=60)["ratings"]
    fans = ratings[ratings["user_id"].isin(ratings["user_id"].unique()[:20]) & (ratings["rating"] == 5)]
    ratings = pd.concat([ratings[~ratings["user_id"].isin(fans["user_id"])], fans])
    training = training_of({"ratings": ratings})
    trained = train_multi_vector(training, MultiVector(name="multi_vector", factors=4, regularization=3))
    rows = training.snapshot.user_ids.get_indexer(fans["user_id"].unique().astype(str))
    own = (trained.model.users.values[rows] @ trained.model.items.values.T).max(axis=1)
    assert np.abs(trained.score_histories(training.ratings[rows] / 5) - own).mean() < 0.02


@pytest.mark.parametrize("name", ["bpr", "multi_vector"])
def test_saved_embeddings_give_the_same_report_when_uploaded(name, tmp_path):
    # On so few ratings, BPR learns little more than popularity.
    options = {"accessibility": {"items": 5}, "accept_doubts": ["scores_at_chance"]}
    trained = audit(
        **INPUTS, options=options | {"recommender": {"name": name, "factors": 3}}, output_dir=tmp_path
    )
    saved = {role: tmp_path / f"{role}.parquet" for role in ("item_embeddings", "user_embeddings")}
    uploaded = audit(**INPUTS, **saved, options=options | {"multi_vector": name == "multi_vector"})
    assert [row.value for row in uploaded.metrics] == pytest.approx([row.value for row in trained.metrics])
