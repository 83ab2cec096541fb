import numpy as np
import pandas as pd
import pytest

import recaudit
from recaudit.studies.synthetic import MINORITY_TOPIC, single_vector_model, topic_world
from tests.support.samples import LISTS, PROFILES, interactions, profiles, vectors


def reference(**options):
    return recaudit.audit(
        ratings=profiles(PROFILES), recommendations=interactions(LISTS), options={"k": 2, **options}
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [("coverage", 0.5), ("gini", 0.714286), ("delta_gap", -0.491525), ("novelty", 1.801880)],
)
def test_popularity_metrics_of_the_eight_item_fixture(name, value):
    assert reference().metric(name).value == pytest.approx(value, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "value"), [("population", 0.625), ("listed", 1 / 3), ("listed_population", 0.25)]
)
def test_gini_variants_equal_other_tools(variant, value):
    assert reference(gini_variant=variant).metric("gini").value == pytest.approx(value)


@pytest.fixture(scope="module")
def world():
    return topic_world()


@pytest.fixture(scope="module")
def trained(world):
    return single_vector_model(world)


def minority_top_two(world, scores):
    topics = world.item_topics[np.argsort(-scores[world.minority, :400], axis=1)[:, :2]]
    return (topics == MINORITY_TOPIC).mean(), (topics[:, 0] != topics[:, 1]).mean()


def stereotyping_by_community(world, user_vectors, item_vectors):
    rated, users, items = world.ratings.tocoo(), np.arange(len(user_vectors)), np.arange(len(item_vectors))
    report = recaudit.audit(
        ratings=pd.DataFrame({"user_id": rated.row, "item_id": rated.col, "rating": rated.data}),
        user_embeddings=user_vectors,
        user_ids=users,
        item_embeddings=vectors("item", items, item_vectors),
        items=pd.DataFrame({"item_id": items, "categories": world.item_topics}),
        users=pd.DataFrame({"user_id": users, "community": np.where(world.minority, "minority", "majority")}),
        options={"group_by": ["community"], "accessibility": {"items": 10}},
    )
    return report, [
        report.metric("stereotyping", {"community": name}).value for name in ("minority", "majority")
    ]


@pytest.mark.slow
def test_true_preferences_mix_the_minoritys_two_interests(world):
    minority_share, mixed = minority_top_two(world, (world.user_vectors @ world.item_vectors.T).max(axis=1))
    assert 0.43 < minority_share < 0.55 and 0.25 < mixed < 0.36
    _, scores = stereotyping_by_community(world, world.user_vectors, world.item_vectors)
    assert scores == pytest.approx([0.38, 0.52], abs=0.08)


@pytest.mark.slow
def test_one_vector_a_user_stereotypes_the_minority(world, trained):
    minority_share, mixed = minority_top_two(world, trained[0] @ trained[1].T)
    assert minority_share > 0.99 and mixed < 0.01
    report, scores = stereotyping_by_community(world, *trained)
    assert scores == pytest.approx([1.0, 0.66], abs=0.08)
    assert report.findings[0].group == {"community": "minority"}
