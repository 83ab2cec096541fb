"""What every recommender must do."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from recaudit import InputError
from recaudit.core.named import names_of
from recaudit.recommenders.parameters import Parameters
from recaudit.recommenders.registry import RECOMMENDERS, train
from tests.support.tastes import lists_of, taste_inputs, training_of

IMPERSONAL = ("random", "popular", "pagerank")
# The defaults are made for more than 60 items.
SMALL = {
    "funk_svd": {"factors": 3, "learning_rate": 0.01},
    "biased_mf": {"factors": 3},
    "implicit_als": {"factors": 3},
    "bpr": {"factors": 3, "learning_rate": 0.05},
    "explicit_als": {"factors": 3, "iterations": 5, "regularization": 1},
    "multi_vector": {"factors": 4, "regularization": 3},
    "lsi": {"factors": 3},
    "word2vec": {"factors": 8, "iterations": 200},
    "doc2vec": {"factors": 8, "iterations": 200},
}
INPUTS = taste_inputs()


@pytest.fixture(params=RECOMMENDERS)
def name(request):
    if request.param.endswith("2vec") and not find_spec("gensim"):
        pytest.skip("gensim has no build for this Python")
    return request.param


def small(name, inputs=INPUTS, **options):
    return training_of(inputs, **{"recommender": {"name": name} | SMALL.get(name, {}), "k": 5} | options)


def test_every_recommender_has_parameters():
    assert list(names_of(Parameters)) == list(RECOMMENDERS)


@pytest.mark.slow
def test_personal_recommenders_find_the_planted_taste_and_the_others_do_not(name):
    lists = lists_of(small(name))
    matched = np.mean([int(user) % 3 == int(item) % 3 for user, items in lists.items() for item in items])
    assert matched < 0.45 if name in IMPERSONAL else matched > 0.85


@pytest.mark.slow
def test_lists_are_full_and_hold_only_distinct_unseen_eligible_items(name):
    items = INPUTS["items"].assign(eligible=lambda table: table.item_id % 10 > 0)
    seen = INPUTS["ratings"].astype(str).groupby("user_id").item_id.agg(set)
    for user, listed in lists_of(small(name, INPUTS | {"items": items}, k=2)).items():
        assert len(set(listed)) == len(listed) == 2
        assert not seen[user] & set(listed)
        assert all(int(item) % 10 for item in listed)


@pytest.mark.slow
def test_seen_items_are_listed_on_request_and_never_as_filler(name):
    everything = pd.DataFrame({"user_id": 999, "item_id": range(60), "rating": np.resize([5, 1, 2], 60)})
    inputs = INPUTS | {"ratings": pd.concat([INPUTS["ratings"], everything])}
    assert lists_of(small(name, inputs))["999"] == []
    assert len(lists_of(small(name, inputs, exclude_seen=False))["999"]) == 5


@pytest.mark.slow
def test_row_order_and_thread_count_change_nothing(name, monkeypatch):
    monkeypatch.setenv("RECAUDIT_THREADS", "1")
    expected = lists_of(small(name))
    monkeypatch.setenv("RECAUDIT_THREADS", "3")
    shuffled = {role: frame.sample(frac=1, random_state=1) for role, frame in INPUTS.items()}
    assert lists_of(small(name, shuffled)) == expected


@pytest.mark.slow
def test_a_deeper_list_starts_with_the_shallower_one(name):
    training = small(name)
    assert {user: items[:5] for user, items in lists_of(training, 30).items()} == lists_of(training)


@pytest.mark.slow
def test_the_description_says_whether_there_are_embeddings_and_whether_clicks_will_do(name):
    assert (train(small(name)).model is not None) == RECOMMENDERS[name].embeddings
    clicks = small(name, INPUTS | {"ratings": INPUTS["ratings"].query("rating > 3").drop(columns="rating")})
    if RECOMMENDERS[name].needs_explicit_ratings:
        with pytest.raises(InputError, match="feedback is implicit"):
            train(clicks)
    else:
        assert all(lists_of(clicks).values())


@pytest.mark.slow
@pytest.mark.parametrize("cells", [[(1, 0, 3)], [(1, 0, 3), (2, 1, 3), (2, 0, 3)], [(1, 0, 0), (2, 1, -2)]])
def test_the_defaults_cope_with_next_to_no_ratings(name, cells):
    inputs = {"ratings": pd.DataFrame(cells, columns=INPUTS["ratings"].columns), "items": INPUTS["items"][:4]}
    for user, listed in lists_of(training_of(inputs, recommender=name)).items():
        assert set(listed) <= {"0", "1", "2", "3"} - {
            str(item) for rater, item, _ in cells if rater == int(user)
        }
