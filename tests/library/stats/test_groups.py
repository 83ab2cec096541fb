import numpy as np
import pandas as pd
import pytest

import recaudit
from tests.support.samples import interactions, profiles, small_snapshot

QUICK = {"accessibility": {"items": 4}}


def sizes(report, *keys):
    return {
        tuple(row.group[key] for key in keys): row.size
        for row in report.groups
        if set(row.group) == set(keys)
    }


def audit_small(**options):
    return recaudit.audit(**small_snapshot(), options=QUICK | options)


def test_bins_hold_their_lower_edge_and_strays_form_the_null_group():
    report = audit_small(group_by=[{"column": "age", "bins": [10, 30, 79], "labels": ["young", "old"]}])
    assert sizes(report, "age") == {("young",): 20, ("old",): 50, (None,): 20}
    assert {warning.code: warning.count for warning in report.warnings}["outside_bins"] == 20


def test_a_list_of_columns_is_their_intersection():
    report = audit_small(group_by=[["gender", {"column": "age", "bins": [0, 10, 90]}]])
    assert sizes(report, "gender", "age") == {
        (gender, age): size for gender in "FM" for age, size in (("0 to 10", 5), ("10 to 90", 40))
    }


def test_a_small_group_shows_its_size_and_no_value():
    report = audit_small(group_by=["gender"], min_group_size=100)
    row = report.metric("delta_gap", {"gender": "F"})
    assert (row.value, row.interval, row.n) == (None, None, 45) and "min_group_size" in row.reason
    assert report.metric("delta_gap").value is not None


def test_an_unknown_column_is_named_with_those_that_exist():
    with pytest.raises(recaudit.InputError, match=r"'country'.*gender"):
        audit_small(group_by=["country"])


def test_activity_thirds_keep_equal_sizes_together():
    rated = [range(size) for size in (1, 1, 1, 1, 2, 2, 3, 4, 5)]
    report = recaudit.audit(ratings=profiles(rated), recommendations=interactions([[0]] * 9))
    assert sizes(report, "@activity") == {("low",): 4, ("medium",): 2, ("high",): 3}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("percentile", {("niche",): 2, ("diverse",): 2, ("blockbuster",): 2}),
        ("majority", {("niche",): 1, ("diverse",): 3, ("blockbuster",): 2}),
    ],
)
def test_popularity_groups_follow_the_share_of_likes_in_the_head(rule, expected):
    # Item 0 is the head and item 4 the least popular fifth.
    rated = [[0], [0], [0, 1], [0, 2], [1, 2, 3], [4]]
    report = recaudit.audit(
        ratings=profiles(rated), recommendations=interactions([[3]] * 6), options={"popularity_groups": rule}
    )
    assert sizes(report, "@popularity") == expected


def audit_two_communities(liked_by_b, shown_to_b):
    """Items 0 to 9 are jazz and 10 to 19 are pop. Community a likes and gets only pop."""
    return recaudit.audit(
        ratings=profiles([[10, 11, 12, 13]] * 40 + [liked_by_b] * 40),
        recommendations=interactions([[14, 15]] * 40 + [shown_to_b] * 40),
        items=pd.DataFrame({"item_id": range(20), "categories": np.repeat(["jazz", "pop"], 10)}),
        users=pd.DataFrame({"user_id": [f"u{n}" for n in range(80)], "community": np.repeat(["a", "b"], 40)}),
        options={"group_by": ["community"]},
    )


def test_amplification_is_the_signature_categorys_gain_on_half_the_group():
    report = audit_two_communities(liked_by_b=[0, 10, 11, 12], shown_to_b=[1, 2])
    row = report.metric("amplification", {"community": "b"})
    assert (row.value, row.n) == (pytest.approx(0.75), 20)
    assert report.metric("stereotyping", {"community": "b"}).value == 1


def test_amplification_is_null_when_no_category_stands_out():
    report = audit_two_communities(liked_by_b=[10, 11, 12, 13], shown_to_b=[1, 2])
    for name in ("amplification", "stereotyping"):
        row = report.metric(name, {"community": "b"})
        assert row.value is None and row.reason
