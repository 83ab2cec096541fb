import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recaudit
from recaudit.report import outputs
from tests.support.gates import BY_GENDER, POLICY, version
from tests.support.samples import small_snapshot, vectors

WOMEN = {"gender": "F"}


@pytest.fixture
def compared(tmp_path):
    def run(before, after, options=BY_GENDER, **changed):
        recaudit.audit(**before, options=options, output_dir=tmp_path / "before")
        return recaudit.audit(
            **after, options=options | changed, baseline=tmp_path / "before", output_dir=tmp_path / "after"
        )

    return run


def change(report, name, group=None):
    return next(row for row in report.comparison.changes if (row.name, row.group) == (name, group or {}))


def codes(report):
    return {warning.code for warning in report.comparison.warnings}


def test_an_audit_does_not_differ_from_itself(compared):
    report = compared(
        small_snapshot(),
        small_snapshot(),
        policy={"rules": [{"metric": "delta_gap", "each": "*", "max_worsening": 0}]},
    )
    measured = [row for row in report.metrics if row.value is not None and row.name != "due_share"]
    for row in measured:
        found = change(report, row.name, row.group)
        assert (found.before, found.after) == pytest.approx((row.value, row.value)), row
        assert found.change == 0
    assert len(measured) > 50 and (report.verdict, codes(report)) == ("pass", set())


def test_changes_are_paired_by_user_id(compared, tmp_path):
    after = version(1)
    after = {
        role: frame[frame["user_id"] > "u2"] if "user_id" in frame else frame for role, frame in after.items()
    }
    found = change(compared(version(0, users=60), after), "novelty")
    old, new = (
        pd.read_parquet(tmp_path / side / outputs.USERS).set_index("user_id")["novelty"]
        for side in ("before", "after")
    )
    differences = (new - old).dropna()
    low, high = stats.ttest_1samp(differences, 0).confidence_interval()
    assert (found.paired, found.n, found.change) == (
        True,
        len(differences),
        pytest.approx(differences.mean()),
    )
    assert found.interval[0] <= low and high <= found.interval[1] < found.interval[0] + 1.2 * (high - low)


def test_users_keep_the_baselines_groups(compared):
    after = version(1, narrow=True)
    after["users"]["gender"] = after["users"]["gender"].map({"F": "M", "M": "F"})
    report = compared(version(0), after, policy=POLICY)
    assert (
        report.metric("stereotyping", {"gender": "M"}).value
        == change(report, "stereotyping", WOMEN).after
        == 1
    )
    assert (report.rules[1].result, report.rules[1].group) == ("fail", WOMEN)


def test_without_user_tables_changes_are_unpaired_and_say_so(compared):
    report = compared(version(0), version(1, narrow=True), policy=POLICY, store_user_rows=False)
    found = change(report, "stereotyping", WOMEN)
    assert (found.paired, report.comparison.shared_users, codes(report)) == (False, None, {"unpaired_users"})
    assert found.interval[0] < found.change < found.interval[1] and report.rules[1].result == "fail"


def test_other_users_are_compared_as_other_people(compared):
    after = {
        role: frame.assign(user_id="new " + frame["user_id"]) if "user_id" in frame else frame
        for role, frame in version(1).items()
    }
    report = compared(version(0), after)
    assert report.comparison.shared_users == 0 and "unpaired_users" in codes(report)
    assert change(report, "delta_gap").after == report.metric("delta_gap").value


def test_a_group_that_lost_all_its_lists_does_not_pass(compared):
    after = version(1)
    women = after["users"].query("gender == 'F'")["user_id"]
    after["recommendations"] = after["recommendations"][~after["recommendations"]["user_id"].isin(women)]
    rule = compared(version(0), after, policy=POLICY).rules[1]
    assert (rule.result, rule.group) == ("inconclusive", WOMEN)


def test_another_k_makes_list_metrics_incomparable(compared):
    report = compared(version(0), version(0), policy=POLICY, k=3)
    assert "options.k is 3, but was 5" in report.comparison.warnings[0].message
    assert (change(report, "coverage").change, change(report, "gap_profile").change) == (None, 0)
    assert report.verdict == "inconclusive"


def test_a_pipeline_that_forgot_its_lists_is_told(compared):
    after = {role: frame for role, frame in version(0).items() if role != "recommendations"}
    assert "stand_in_on_one_side" in codes(compared(version(0), after, recommender="random"))


def test_new_bins_under_old_labels_are_compared_only_on_the_baselines_groups(compared):
    inputs = version(0)
    inputs["users"]["age"] = range(120)
    old, new = ([{"column": "age", "bins": [0, edge, 120], "labels": ["young", "old"]}] for edge in (40, 80))
    for kept, status in ((True, "compared"), (False, "incomparable")):
        report = compared(inputs, inputs, {"group_by": old, "store_user_rows": kept}, group_by=new)
        found = change(report, "novelty", {"age": "young"})
        assert (found.status, found.change) == (status, 0 if kept else None)


def test_a_samples_extra_users_stay_out_of_the_overall_change(compared):
    before, after = version(0, users=1500), version(1, narrow=True, users=1500)
    for inputs in (before, after):
        inputs["users"]["gender"] = np.where(np.arange(1500) % 20, "M", "F")
    report = compared(before, after, BY_GENDER | {"sample_users": 200})
    assert report.comparison.shared_users > 200
    assert (change(report, "stereotyping").n, change(report, "stereotyping").after) == (
        200,
        pytest.approx(report.metric("stereotyping").value),
    )


def test_pairs_are_compared_on_the_shared_pool(compared):
    corners = [[1, 1], [-1, 1], [-1, -1], [1, -1]]
    before = {"item_embeddings": vectors("item", ["a", "b", "c", "d", "gone"], [*corners, [0, 0]])}
    # The new item comes between a and b, and takes their edge of the hull.
    after = {"item_embeddings": vectors("item", ["a", "b", "c", "d", "new"], [*corners, [0, 3]])}
    report = compared(before, after, {})
    pairs, found = report.comparison.pairs, change(report, "accessibility_exact")
    assert (report.comparison.shared_pool_items, pairs.shared, pairs.became_accessible) == (4, 6, 0)
    assert [(pair.item_a, pair.item_b) for pair in pairs.lost] == [("a", "b")]
    assert (found.before, found.after, found.worsening) == pytest.approx((4 / 6, 3 / 6, 1 / 6))


def test_levels_that_were_left_out_are_missing_from_the_comparison(compared):
    report = compared(small_snapshot(), small_snapshot(), accessibility={"levels": ["fold_in"]})
    assert (change(report, "accessibility_exact").status, report.comparison.pairs) == ("missing", None)
    assert change(report, "accessibility_fold_in").change == 0


def test_without_categories_the_same_lists_are_equally_mixed_in_any_embedding(compared):
    before, after = (
        {role: version(0)[role] for role in ("ratings", "recommendations", "users")}
        | {"item_embeddings": vectors("item", range(50), np.random.default_rng(seed).normal(size=(50, 3)))}
        for seed in (0, 1)
    )
    report = compared(before, after)
    assert change(report, "stereotyping").change == pytest.approx(0, abs=1e-9)
    assert change(report, "stereotyping").after != pytest.approx(report.metric("stereotyping").value)
    assert change(compared(before, after, store_user_rows=False), "stereotyping").status == "incomparable"


def test_one_folder_can_be_both_baseline_and_output(tmp_path):
    recaudit.audit(**version(0), options=BY_GENDER, output_dir=tmp_path)
    options = BY_GENDER | {"store_user_rows": False}
    report = recaudit.audit(
        **version(1, narrow=True), options=options, output_dir=tmp_path, baseline=tmp_path
    )
    assert change(report, "stereotyping", WOMEN).change > 0.8
    assert {path.name for path in tmp_path.iterdir()} == {outputs.REPORT, outputs.ITEMS, outputs.PAIRS}


def test_an_input_is_never_overwritten_by_an_output(tmp_path):
    version()["users"].to_parquet(tmp_path / outputs.USERS)
    with pytest.raises(recaudit.InputError, match="overwrite its input"):
        recaudit.audit(**version() | {"users": tmp_path / outputs.USERS}, output_dir=tmp_path)


def test_a_share_cannot_change_by_more_than_all_of_it():
    ratings, options = {user: ["a", "b"] for user in range(12)}, {"min_group_size": 1}
    before = recaudit.audit(
        ratings=ratings,
        recommendations={user: ["c"] for user in ratings},
        options=options,
        items={"item_id": list("abc")},
    )
    after = recaudit.audit(
        ratings=ratings,
        recommendations={user: ["a"] for user in ratings},
        options=options,
        items={"item_id": list("abc")},
        baseline=before,
    )
    change = next(each for each in after.comparison.changes if each.name == "seen_share" and not each.group)
    assert change.change == 1 and 0 < change.interval[0] < change.interval[1] == 1
