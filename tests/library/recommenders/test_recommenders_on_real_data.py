"""Accuracy on a seeded fifth of MovieLens. Slow trainers run with fewer factors than their default."""

from dataclasses import replace

import numpy as np
import pytest

from recaudit.data.lists import ListTable
from recaudit.data.profiles import profiles_of
from recaudit.metrics.audience import Audience, UserBlock
from recaudit.metrics.registry import METRICS
from recaudit.pipeline.options import parse_options
from recaudit.recommenders.interface import Training
from recaudit.recommenders.matrices import entry_rows
from recaudit.recommenders.registry import train
from recaudit.recommenders.split import hold_out, split_ratings
from recaudit.scoring.top_k import rank_users
from tests.support.tastes import training_of


@pytest.fixture(scope="module")
def movielens(real_data):
    folder = real_data / "ml-latest-small"
    whole = training_of(
        {"ratings": folder / "ratings.csv", "items": [folder / "movies.csv", folder / "tags.csv"]}
    )
    snapshot = hold_out(whole.snapshot, 0.2, whole.options)
    training = Training(snapshot, profiles_of(snapshot.ratings, True, snapshot.catalog, None), whole.options)
    return training, split_ratings(whole.snapshot, 0.2, whole.options.seed)[1]


def trained(training, recommender):
    return train(replace(training, options=parse_options({"recommender": recommender})))


def ndcg(training, recommender):
    model, users = trained(training, recommender), len(training.snapshot.user_ids)
    lists = model.rank(10).items if model.rank else rank_users(model.model, users, 10, training.hidden)
    audience = Audience(training.snapshot, training.profiles)
    return np.nanmean(METRICS["ndcg"].per_user(UserBlock(audience, ListTable(np.arange(users), lists), 10)))


@pytest.mark.parametrize(
    ("name", "times"),
    [("implicit_als", 30), ("bpr", 30), ("personalized_pagerank", 30), ("tfidf", 5), ("lsi", 2)],
)
def test_rankers_beat_random_lists(movielens, name, times):
    assert ndcg(movielens[0], name) > times * ndcg(movielens[0], "random") > 0


@pytest.mark.parametrize(
    "recommender",
    [
        {"name": "user_knn"},
        {"name": "item_knn"},
        {"name": "funk_svd", "factors": 10},
        {"name": "biased_mf", "factors": 10},
        {"name": "explicit_als", "regularization": 10},
        {"name": "multi_vector", "regularization": 30},
    ],
    ids=lambda recommender: recommender["name"],
)
def test_rating_predictors_beat_the_mean_rating(movielens, recommender):
    training, held = movielens
    errors = trained(training, recommender).predict(entry_rows(held), held.indices) - held.data
    assert np.sqrt(np.mean(errors**2)) < 0.9 * held.data.std()
