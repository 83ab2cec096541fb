import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

from recaudit import audit
from recaudit.core.arrays import Sparse
from recaudit.core.progress import no_tick
from recaudit.remedies.calibration import calibrate, popularity_bands
from recaudit.render.remedies import remedy_lines
from recaudit.studies.synthetic import demo_inputs
from tests.support.samples import interactions, profiles, small_snapshot, vectors
from tests.support.tastes import taste_inputs

QUICK = {"accessibility": {"items": 3}}


def results(report, remedy):
    return [result for result in report.remedies["results"] if result["remedy"] == remedy]


def skipped(report):
    return {skip.section: skip.reason for skip in report.skipped if skip.section.startswith("remedies")}


def slow_calibration(candidates, scores, profile, classes, k, strength):
    weights = classes / np.maximum(classes.sum(axis=1, keepdims=True), 1)
    target, chosen, free = profile @ weights, [], list(np.flatnonzero(candidates >= 0))
    relevance = scores / (np.ptp(scores[free]) or 1) if free else scores

    def value(position):
        shares = weights[candidates[[*chosen, position]]].sum(axis=0)
        if not target.any():
            return relevance[position]
        divergence = np.nan_to_num(jensenshannon(target, shares, 2)) ** 2 if shares.any() else 1
        return round((1 - strength) * relevance[[*chosen, position]].mean() - strength * divergence, 10)

    while free and len(chosen) < k:
        chosen.append(max(free, key=value))
        free.remove(chosen[-1])
    return sorted(chosen) + [-1] * (k - len(chosen))


@pytest.mark.filterwarnings("ignore:invalid value encountered in sqrt")
@given(st.integers(0, 10**6), st.sampled_from([0.1, 0.5, 0.9, 1.0]))
def test_calibration_chooses_as_the_slow_greedy_search_does(seed, strength):
    random = np.random.default_rng(seed)
    classes, liked = (random.random((20, 4)) < 0.3) * 1.0, (random.random((6, 20)) < 0.15) * 1.0
    candidates = random.permuted(np.tile(np.arange(20), (6, 1)), axis=1)[:, :9].astype(np.int32)
    candidates[np.arange(9) >= random.integers(14, size=(6, 1))] = -1
    scores = -np.sort(random.normal(size=(6, 9)))
    chosen = calibrate(candidates, scores, Sparse(liked), Sparse(classes), 4, strength, no_tick)
    users = zip(candidates, scores, liked, strict=True)
    assert chosen.tolist() == [slow_calibration(*user, classes, 4, strength) for user in users]


def test_popularity_bands_hold_equal_shares_of_the_ratings_and_never_split_a_tie():
    raters = np.array([0, *[1] * 20, *[2] * 10, *[5] * 4, 10, 10, 20])
    assert (raters @ popularity_bands(raters)).tolist() == [20] * 5


@pytest.fixture(scope="module")
def stereotyped():
    return audit(**demo_inputs(users=2500), options=QUICK | {"group_by": ["community"], "remedies": True})


@pytest.mark.slow
def test_a_second_vector_gives_minority_users_their_other_interest_back_for_little_score(stereotyped):
    halfway = results(stereotyped, "multi_vector")[1]
    assert halfway["fairness"]["group"] == {"community": "minority"}
    assert (
        halfway["fairness"]["before"] == stereotyped.metric("stereotyping", {"community": "minority"}).value
    )
    assert halfway["fairness"]["gained"] > 0.5
    assert halfway["accuracy"]["metric"] == "score_retained"
    assert 0 < halfway["accuracy"]["lost"] < 0.1


def test_stronger_category_calibration_gains_more_and_costs_more(stereotyped):
    steps = [
        (r["fairness"]["gained"], r["accuracy"]["lost"]) for r in results(stereotyped, "category_calibration")
    ]
    assert (np.diff([(0, 0), *steps], axis=0) > 0).all()
    assert "miscalibration is" in "\n".join(remedy_lines(stereotyped.remedies))


def test_popularity_calibration_closes_the_gap_and_is_priced_on_the_holdout():
    options = {
        "recommender": "pagerank",
        "holdout_share": 0.2,
        "k": 5,
        "remedies": ["popularity_calibration"],
    }
    report = audit(**taste_inputs(), options=options)
    strongest = results(report, "popularity_calibration")[-1]
    assert abs(strongest["fairness"]["after"]) < strongest["fairness"]["before"] / 3
    assert strongest["accuracy"]["metric"] == "ndcg"
    assert strongest["accuracy"]["before"] == report.metric("ndcg").value
    assert report.metrics == audit(**taste_inputs(), options=options | {"remedies": False}).metrics


def test_score_retained_is_measured_from_the_average_item_whatever_the_offset():
    """Items b to e score 4, 3, 2 and 1. The list changes from b, c to b, d, and the average item scores 2."""
    for offset in (0, -100):
        report = audit(
            ratings=profiles([["a", "z"]]),
            item_embeddings=vectors("item", "abcdez", np.array([[1], [4], [3], [2], [1], [1]]) + offset),
            user_embeddings=vectors("user", ["u0"], [[1]]),
            items=pd.DataFrame({"item_id": list("abcdez"), "genres": list("XXXYYY")}),
            options=QUICK | {"k": 2, "remedies": [{"name": "category_calibration", "strengths": [1]}]},
        )
        (result,) = report.remedies["results"]
        assert result["fairness"]["after"] == 0
        assert result["accuracy"]["after"] == pytest.approx(2 / 3)


def test_uploaded_lists_are_reranked_only_if_they_run_deeper_than_k():
    inputs = {
        "ratings": profiles([[0, 1]]),
        "items": pd.DataFrame({"item_id": range(5), "genres": list("XYXXY")}),
    }
    deep = audit(**inputs, recommendations=interactions([[2, 3, 4]]), options={"k": 2, "remedies": True})
    assert deep.metric("coverage").value == 0.4
    assert results(deep, "category_calibration")[-1]["fairness"]["after"] == 0
    assert list(skipped(deep)) == ["remedies.multi_vector"]
    short = audit(**inputs, recommendations=interactions([[2, 3]]), options={"k": 2, "remedies": True})
    assert short.remedies == {}
    assert "longer than k" in skipped(short)["remedies.category_calibration"]


def test_remedies_that_lack_an_input_are_skipped_with_its_name():
    inputs, options = small_snapshot(), QUICK | {"remedies": True}
    assert (
        "categories"
        in skipped(audit(**inputs | {"items": None}, options=options))["remedies.category_calibration"]
    )
    assert "ratings" in skipped(audit(**inputs | {"ratings": None}, options=options))["remedies"]


def test_users_with_no_vector_no_likes_or_nothing_left_to_see_do_not_trouble_remedies():
    inputs = small_snapshot()
    everything = pd.DataFrame({"user_id": "u2", "item_id": inputs["items"].item_id, "rating": 3})
    inputs["ratings"] = pd.concat([inputs["ratings"].query("user_id not in ('u1', 'u2')"), everything])
    inputs["user_embeddings"] = inputs["user_embeddings"][1:]
    inputs["item_biases"] = pd.DataFrame({"item_id": inputs["items"].item_id, "bias": np.linspace(-1, 1, 30)})
    report = audit(**inputs, options=QUICK | {"remedies": True})
    assert len(report.remedies["results"]) == 12
    listed = report.metric("delta_gap").n
    for result in report.remedies["results"]:
        assert next(row["n"] for row in result["metrics"] if row["name"] == "delta_gap") == listed
        assert 0 < result["accuracy"]["after"] <= 1
