"""Pools, rivals, levels, estimates and per-item results."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import recaudit
from recaudit.accessibility import estimate
from recaudit.accessibility.pool import numbered_pairs, pair_count
from tests.support.geometries import hard_vectors
from tests.support.samples import SQUARE, small_snapshot


def examine(folder, inputs=None, seed=0, **accessibility):
    options = {"accessibility": accessibility, "seed": seed}
    report = recaudit.audit(**(inputs or small_snapshot()), options=options, output_dir=folder)
    return report, pd.read_parquet(folder / "pairs.parquet")


def names(report):
    return {row.name for row in report.metrics if row.subject == "pairs"}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return *examine(folder, items="all"), pd.read_parquet(folder / "items.parquet")


def test_pairs_are_numbered_along_the_triangle():
    assert numbered_pairs(np.arange(21), 7).tolist() == [list(pair) for pair in combinations(range(7), 2)]
    assert numbered_pairs(np.array([pair_count(10**6) - 1]), 10**6).tolist() == [[999_998, 999_999]]


def test_a_pool_against_the_catalogue_gets_the_verdicts_of_the_whole(tmp_path, whole):
    _, pairs = examine(tmp_path, items=12, rivals="catalog")
    columns = ["item_a", "item_b", "exact", "fold_in", "observed_count"]
    assert len(pairs) == 66 and len(pairs[columns].merge(whole[1][columns])) == 66
    assert pairs["exact"].sum() < examine(tmp_path, items=12)[1]["exact"].sum()


def test_the_report_sums_up_the_table_of_pairs(whole):
    report, pairs, _ = whole
    assert report.metric("accessibility_exact").value == pairs["exact"].mean()
    assert report.metric("accessibility_fold_in").value == pairs["fold_in"].mean()
    assert report.metric("accessibility_observed").value == (pairs["observed_count"] > 0).mean()
    assert report.metric("accessibility_margin").value == pairs["margin"].median()
    assert report.metric("accessibility_fragile").value == (pairs["exact"] & (pairs["margin"] < 0.01)).mean()
    for cell in report.accessibility["by_similarity"]:
        inside = pairs[pairs["similarity"].between(cell["low"], cell["high"], "left")]
        assert (cell["pairs"], cell["exact"]) == (len(inside), inside["exact"].mean())


def test_a_pair_counts_once_in_each_category_cell_that_it_fits(whole):
    report, pairs, _ = whole
    genres = small_snapshot()["items"].set_index("item_id")["genres"]
    assert len(report.accessibility["by_category"]) == 10
    for cell in report.accessibility["by_category"]:
        a, b = (genres.str.contains(cell[side]) for side in ("category_a", "category_b"))
        first, second = pairs["item_a"], pairs["item_b"]
        inside = pairs[(first.map(a) & second.map(b)) | (first.map(b) & second.map(a))]
        assert cell["pairs"] == len(inside)
        assert (cell["fold_in"], cell["users_per_pair"]) == (
            inside["fold_in"].mean(),
            inside["observed_count"].mean(),
        )


def test_each_item_has_its_share_of_partners_lost(whole):
    report, pairs, items = whole
    lost = 1 - pairs.melt("exact", ["item_a", "item_b"]).groupby("value")["exact"].mean()
    assert items["partners_lost"].tolist() == pytest.approx(items["item_id"].map(lost).tolist())
    worst = report.accessibility["most_blocked_items"][0]
    assert worst["partners_lost"] == 1 and worst["title"].startswith("Film") and worst["blockers"]


def test_an_item_between_two_others_is_blocked_by_them(tmp_path):
    vectors = np.vstack([SQUARE, 0.8 * SQUARE[0] + 0.2 * SQUARE[1]])
    examine(tmp_path, {"item_embeddings": vectors})
    blockers = pd.read_parquet(tmp_path / "items.parquet")["blockers"][4].tolist()
    assert blockers[0] == "0" and "4" not in blockers


def test_without_margins_the_verdicts_are_the_same(tmp_path, whole):
    report, pairs = examine(tmp_path, margins=False)
    assert pairs["exact"].equals(whole[1]["exact"]) and pairs["margin"].isna().all()
    assert names(whole[0]) - names(report) == {
        f"accessibility_{name}" for name in ("margin", "fragile", "robust")
    }


@pytest.mark.slow
@pytest.mark.parametrize("level", ["exact", "fold_in", "observed"])
def test_one_level_alone_gives_its_value_and_no_other(tmp_path, whole, level):
    report, pairs = examine(tmp_path, levels=[level])
    others = {"exact", "fold_in", "observed"} - {level}
    assert report.metric(f"accessibility_{level}") == whole[0].metric(f"accessibility_{level}")
    for other in others:
        assert f"accessibility_{other}" in {skipped.section for skipped in report.skipped} - names(report)
        assert pairs[other.replace("observed", "observed_count")].isna().all()
        assert report.accessibility["by_similarity"][0][other] is None
    assert "<h1" in report.to_html()


def test_no_levels_skip_accessibility():
    report = recaudit.audit(**small_snapshot(), options={"accessibility": {"levels": []}})
    assert not names(report) and report.metric("coverage").value > 0


def test_a_small_catalogue_is_counted_whole(tmp_path, whole):
    report, _ = examine(tmp_path, items=5)
    for level in ("exact", "fold_in"):
        row = report.metric(f"accessibility_{level}_catalog")
        assert (row.value, row.interval, row.n) == (
            whole[0].metric(f"accessibility_{level}").value,
            None,
            435,
        )


@pytest.mark.slow
def test_the_estimates_interval_covers_the_true_share(tmp_path, monkeypatch):
    inputs = {"item_embeddings": np.random.default_rng(0).normal(size=(120, 10))}
    truth = examine(tmp_path, inputs, margins=False)[0]
    monkeypatch.setattr(estimate, "BUDGET", 200 * 120 * 10)
    reports = [examine(tmp_path, inputs, seed, items=2)[0] for seed in range(20)]
    for level in ("exact", "fold_in"):
        rows = [report.metric(f"accessibility_{level}_catalog") for report in reports]
        share = truth.metric(f"accessibility_{level}").value
        assert {row.n for row in rows} == {200} and len({row.value for row in rows}) > 5
        assert sum(row.interval[0] <= share <= row.interval[1] for row in rows) >= 17


def test_the_sample_shrinks_when_pairs_need_the_slow_solver(tmp_path):
    report, _ = examine(tmp_path, {"item_embeddings": hard_vectors("all but rank deficient", 110)}, items=2)
    assert 30 <= report.metric("accessibility_exact_catalog").n < 300


def test_a_pair_with_no_rival_is_accessible_and_has_no_margin(tmp_path):
    report, pairs = examine(tmp_path, items=2)
    assert pairs["exact"].tolist() == pairs["fold_in"].tolist() == [True]
    assert report.metric("accessibility_margin").reason == "The pair has no rival."


def test_a_set_that_cannot_be_shown_is_a_finding(tmp_path):
    report, _ = examine(tmp_path, {"item_embeddings": SQUARE}, sets=[[0, 1, 2], [0, 2]])
    (finding,) = [finding for finding in report.findings if finding.code == "inaccessible_sets"]
    assert finding.message.startswith("1 of the 2 sets") and "“0”, “2”" in finding.message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sets": [["i1", "nope"]]}, "nope"),
        ({"sets": [["i1", "i1"]]}, "twice"),
        ({"sets": [[]]}, "sets"),
        ({"sets": [["i1"]], "levels": ["fold_in"]}, "exact level"),
        ({"sets": [list(range(1000))] * 11}, "10,000 items in all"),
        ({"levels": ["exactly"]}, "levels"),
    ],
)
def test_bad_options_are_refused_by_name(tmp_path, options, cause):
    with pytest.raises(recaudit.InputError, match=cause):
        examine(tmp_path, **options)


def test_too_many_pairs_are_refused_before_any_is_examined():
    with pytest.raises(recaudit.InputError, match="RECAUDIT_MAX_PAIRS"):
        recaudit.audit(item_embeddings=np.ones((20_000, 1)), options={"accessibility": {"items": "all"}})
