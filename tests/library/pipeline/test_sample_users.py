import numpy as np
import pandas as pd
import pytest

import recaudit
from tests.support.samples import small_snapshot

SAMPLE = 100


@pytest.fixture(scope="module")
def inputs():
    frames = small_snapshot(users=900, items=200)
    frames["users"]["gender"] = np.where(np.arange(900) % 30, "M", "X")
    return frames


def audit(folder, inputs, **options):
    options |= {"group_by": ["gender"], "accessibility": {"items": 20}}
    report = recaudit.audit(**inputs, options=options, output_dir=folder)
    return report, pd.read_parquet(folder / "users.parquet"), pd.read_parquet(folder / "items.parquet")


@pytest.fixture(scope="module")
def full(tmp_path_factory, inputs):
    return audit(tmp_path_factory.mktemp("full"), inputs)


@pytest.fixture(scope="module")
def sampled(tmp_path_factory, inputs):
    return audit(tmp_path_factory.mktemp("sampled"), inputs, sample_users=SAMPLE)


def drawn(users):
    return users[users["sample_order"] < SAMPLE]


def test_a_small_group_stays_whole(full, sampled):
    for name in ("stereotyping", "delta_gap", "miscalibration", "blocked_interest_pairs"):
        assert sampled[0].metric(name, {"gender": "X"}) == full[0].metric(name, {"gender": "X"})
    assert sampled[0].metric("delta_gap", {"gender": "M"}).n == SAMPLE
    assert sampled[0].groups == full[0].groups


def test_users_who_fill_out_groups_do_not_tilt_overall_values(sampled):
    report, users, items = sampled
    assert SAMPLE < len(users) < 900
    assert report.metric("novelty").n == SAMPLE
    assert report.metric("novelty").value == pytest.approx(drawn(users)["novelty"].mean())
    assert report.metric("coverage").value == drawn(users)["items"].explode().nunique() / 200
    assert items["list_count"].sum() == 10 * SAMPLE and items["first_count"].sum() == SAMPLE


def test_popularity_and_each_users_values_are_those_of_the_full_audit(full, sampled):
    assert sampled[2]["popularity"].equals(full[2]["popularity"])
    users = sampled[1].drop(columns="sample_order").set_index("user_id")
    pd.testing.assert_frame_equal(users, full[1].set_index("user_id").loc[users.index])


def test_the_report_says_that_coverage_is_the_samples(sampled):
    report = sampled[0]
    assert (report.data["users"], report.data["sampled_users"]) == (900, SAMPLE)
    assert "sampled_users" in [warning.code for warning in report.warnings]
    assert any("a sample of 100 users" in finding.message for finding in report.findings)


def test_sampled_users_stay_in_the_sample_when_others_leave(tmp_path, inputs, sampled):
    staying = inputs["users"]["user_id"][::2]
    fewer = {
        role: rows[rows["user_id"].isin(staying)] if "user_id" in rows else rows
        for role, rows in inputs.items()
    }
    after = drawn(audit(tmp_path, fewer, sample_users=SAMPLE)[1])["user_id"]
    assert set(drawn(sampled[1])["user_id"]) & set(staying) <= set(after)


def test_a_sample_as_large_as_the_audience_changes_nothing(tmp_path, inputs, full):
    report = audit(tmp_path, inputs, sample_users=900)[0]
    assert (report.metrics, report.warnings, report.data) == (full[0].metrics, full[0].warnings, full[0].data)


def test_ready_lists_and_remedies_are_sampled_too(tmp_path, inputs, full):
    lists = full[1][["user_id", "items"]].explode("items").rename(columns={"items": "item_id"})
    lists["rank"] = lists.groupby("user_id").cumcount() + 1
    given = {role: inputs[role] for role in ("ratings", "users", "items")} | {"recommendations": lists}
    remedy = {"name": "popularity_calibration", "strengths": [0.5]}
    report = audit(tmp_path, given, k=5, sample_users=SAMPLE, remedies=[remedy])[0]
    rows = report.remedies["results"][0]["metrics"]
    assert [row["n"] for row in rows if row["name"] == "delta_gap" and not row["group"]] == [SAMPLE]
