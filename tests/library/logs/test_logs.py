from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from recaudit import InputError, audit
from recaudit.gate.policy import parse_policy
from recaudit.inputs.formats.sources import as_sources
from recaudit.pipeline.inspection import inspect_inputs
from recaudit.pipeline.options import parse_options
from recaudit.render.text import render_text
from recaudit.studies.shop import HARMED, Shop
from tests.support.soak import SOAK

SHOP, START = Shop(360), datetime(2026, 3, 1, tzinfo=UTC)
BESIDE = {"items": SHOP.items(), "users": SHOP.users(), "ratings": SHOP.ratings()}
MARKETS = {"split_by": "market", "group_by": ["age"]}


def days(count, **how):
    return pd.concat([SHOP.day(START + timedelta(day), **how) for day in range(count)], ignore_index=True)


def values(report, scope=None):
    scope = (scope or {}).items()
    return {
        (row.name, frozenset(row.group.items() - scope), part): number
        for row in report.metrics
        if scope <= row.group.items() and row.value is not None
        for part, number in enumerate([row.value, row.n, *(row.interval or ())])
    }


def warned(report):
    return {warning.code: warning.count for warning in report.warnings}


def test_users_weigh_the_same_but_clicks_are_pooled():
    log = {
        "user_id": list("uuuv"),
        "request_id": [1, 2, 3, 4],
        "item_id": list("aabb"),
        "clicked": [1, 1, 0, 0],
    }
    report = audit(impressions=log, ratings={"u": ["a"], "v": ["a"]}, options={"group_by": ["request_id"]})
    assert (report.metric("seen_share").value, report.metric("seen_share").n) == (pytest.approx(1 / 3), 2)
    assert report.metric("click_rate").value == 0.5
    assert (report.data["lists"], report.data["impressions"]) == (4, 4)


@pytest.mark.slow
def test_every_layout_and_partitioning_gives_the_same_report(tmp_path, monkeypatch):
    log = days(2)
    log = log[log.request_id == log.groupby(["user_id", "timestamp"]).request_id.transform("min")]
    expected = values(audit(impressions=log, **BESIDE, options=MARKETS))
    keys = ["request_id", "user_id", "timestamp", "market"]
    requests = log.groupby(keys).item_id.agg(list).rename("list").to_frame()
    clicked = log[log.clicked].groupby(keys).item_id.agg(list).reindex(requests.index)
    requests = requests.assign(
        clicked=[each if isinstance(each, list) else [] for each in clicked]
    ).reset_index()
    requests.to_json(tmp_path / "log.jsonl", orient="records", lines=True, date_format="iso")
    log.sample(frac=1, random_state=0).to_csv(tmp_path / "log.csv", index=False)
    unnamed = log.drop(columns="request_id").assign(row_id=range(len(log)), brand=log.item_id % 3)
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "2000")
    for form in (requests, tmp_path / "log.jsonl", tmp_path / "log.csv", unnamed):
        assert values(audit(impressions=form, **BESIDE, options=MARKETS)) == pytest.approx(expected)


def test_positions_count_from_the_lowest_and_two_items_in_one_place_are_two_lists(tmp_path):
    log = {"user_id": ["u"] * 5, "position": [1, 3, 1, 1, 4], "item_id": list("abacd")}
    report = audit(impressions=log, options={"k": 3}, output_dir=tmp_path)
    assert pd.read_parquet(tmp_path / "items.parquet").exposure.tolist() == [1, 0.5, 1, 0]
    assert warned(report).items() >= {"tied_positions": 1, "duplicate_list_items": 1}.items()


def test_a_segment_equals_an_audit_of_its_own_files():
    log, items, ratings = days(3), SHOP.items(), SHOP.ratings()
    together = audit(impressions=log, **BESIDE, options=MARKETS)
    own = log[log.market == "SE"]
    alone = audit(
        impressions=own,
        items=items[items.market == "SE"],
        ratings=ratings[ratings.user_id.isin(own.user_id)],
        users=SHOP.users(),
        options={"group_by": ["age"]},
    )
    assert values(together, {"market": "SE"}) == pytest.approx(values(alone))
    assert together.metric("coverage", {"market": "SE"}).n == 192


def test_a_window_reads_only_its_folders_and_takes_profiles_from_the_clicks_before(tmp_path):
    for day in range(6):
        (folder := tmp_path / f"date=2026-03-0{day + 1}").mkdir()
        SHOP.day(START + timedelta(day)).to_parquet(folder / "part-0.parquet")
    (tmp_path / "date=2026-03-01" / "part-0.parquet").write_bytes(b"PAR1 damaged")
    window = {"start": "2026-03-05", "end": "2026-03-07"}
    report, log = audit(impressions=tmp_path, options={"window": window}), days(6)
    inside, before = (log[log.timestamp.dt.day.isin(each)] for each in ([5, 6], [3, 4]))
    assert report.metric("click_rate").value == pytest.approx(inside.clicked.mean())
    assert report.data["ratings"] == len(before[before.clicked].drop_duplicates(["user_id", "item_id"]))
    last = audit(impressions=tmp_path, options={"window": {"last": "1d"}})
    assert last.data["impressions"] == (log.timestamp > log.timestamp.max() - timedelta(1)).sum()
    for source in (tmp_path, log):
        with pytest.raises(InputError, match=r"no rows in the window.*2026-03-01.* to 2026-03-06"):
            audit(impressions=source, options={"window": {"last": "1d", "end": "2027-01-01"}})


@pytest.mark.slow
def test_the_search_names_the_market_and_the_group(tmp_path):
    options = {"split_by": "market", "policy": "starter"}
    audit(impressions=days(3), **BESIDE, options=options, output_dir=tmp_path)
    assert audit(impressions=days(3, seed=1), **BESIDE, options=options, baseline=tmp_path).verdict == "pass"
    report = audit(impressions=days(3, is_broken=True), **BESIDE, options=options, baseline=tmp_path)
    assert (
        next(r.group for r in report.rules if r.metric == "miscalibration" and r.result == "fail") == HARMED
    )
    assert "Garden" in render_text(report) and "Garden" in report.to_html()


def test_inspect_shows_the_first_rows():
    log = {"user_id": ["u"], "item_id": ["a"], "position": [2], "timestamp": [86_400], "clicked": [1]}
    found = inspect_inputs(as_sources({"impressions": pd.DataFrame(log)}), parse_options(None))
    row = {
        "user_id": "u",
        "item_id": "a",
        "position": 2,
        "timestamp": "1970-01-02T00:00:00Z",
        "clicked": True,
    }
    assert found["first_rows"]["impressions"] == [row]


def armed(seed, is_broken=False):
    """A fifth of the users are in the new arm."""
    is_new = np.random.default_rng(seed).random(SHOP.size) < (0.5 if is_broken else 0.2)
    old, new = days(2), days(2, is_broken=is_broken)
    return pd.concat(
        [old[~is_new[old.user_id]].assign(arm="old"), new[is_new[new.user_id]].assign(arm="new")]
    )


ARMS = {"experiment": {"column": "arm", "control": "old"}, "group_by": ["age"], "policy": "starter"}


@pytest.mark.slow
def test_change_rules_gate_the_arm():
    report = audit(impressions=armed(0, True), **BESIDE, options=ARMS | {"split_by": "market"})
    assert report.verdict == "fail" and "users_in_several_arms" not in warned(report)
    assert next(r for r in report.rules if r.metric == "miscalibration").group == HARMED | {"arm": "new"}
    assert render_text(report) and report.to_html()
    mixed = days(1).assign(arm=lambda log: np.where(log.request_id % 2, "old", "new"))
    several = (mixed.groupby("user_id").arm.nunique() > 1).sum()
    assert warned(audit(impressions=mixed, **BESIDE, options=ARMS))["users_in_several_arms"] == several


@pytest.mark.slow
def test_the_search_finds_a_group_that_one_arm_harms_or_does_not_serve():
    users = SHOP.users().assign(country=np.where(np.arange(SHOP.size) % 2, "SE", "DE"))
    beside, options = BESIDE | {"users": users}, ARMS | {"group_by": []}
    cell, log = {"age": "55+", "country": "SE", "arm": "new"}, armed(0, True)
    report = audit(impressions=log, **beside, options=options)
    rule = next(rule for rule in report.rules if rule.metric == "miscalibration")
    assert (rule.result, rule.group, rule.searched) == ("fail", cell, True)
    assert report.causes[0].group == cell
    unserved = log[(log.arm == "old") | (users.age[log.user_id] != "55+").to_numpy()]
    assert "arms_unbalanced" in warned(audit(impressions=unserved, **beside, options=options))
    report = audit(impressions=unserved, **beside, options=options | {"accept_doubts": ["arms_unbalanced"]})
    assert report.verdict == "inconclusive"
    assert any("age = 55+ is scarce in arm = new" in rule.message for rule in report.rules)


def test_open_bandit(real_data):
    if not (folder := real_data / "open-bandit").exists():
        pytest.skip("The test data have no open-bandit")
    log = pd.concat([pd.read_csv(folder / f"{arm}.csv.gz").assign(arm=arm) for arm in ("bts", "random")])
    options = {"experiment": {"column": "arm", "control": "random"}}
    report = audit(impressions=log, items=folder / "items.csv", options=options)
    for arm, clicks, gini in (("bts", 0.0069, 0.671), ("random", 0.0046, 0.042)):
        assert report.metric("click_rate", {"arm": arm}).value == pytest.approx(clicks)
        assert report.metric("gini", {"arm": arm}).value == pytest.approx(gini, abs=5e-4)
    assert "no_user_ids" in warned(report)


def test_rows_that_stand_alone_say_nothing_of_pairs():
    report = audit(impressions={"item_id": list("abcabc"), "clicked": [1, 0, 0, 0, 1, 0]})
    assert "accessibility_listed" in {each.section for each in report.skipped}
    assert "accessibility_listed" not in {row.name for row in report.metrics}
    assert "are shown together" not in report.to_html()
    requests = pd.DataFrame({"list": [["a", "b"], ["b", "c"]]})
    assert audit(impressions=requests).metric("accessibility_listed").value == pytest.approx(2 / 3)


@pytest.mark.slow
def test_splits_of_one_policy_seldom_fail():
    """The rule with no tolerance is the hardest to keep from failing by chance."""
    strict = {"metric": "click_rate", "max_worsening": 0, "each": "*", "search": 2, "unsure": "skip"}
    options = ARMS | {"policy": {"rules": [*parse_policy("starter").rules, strict]}}
    options["experiment"] = ARMS["experiment"] | {"split": {"old": 0.8, "new": 0.2}}
    seeds = range(200 if SOAK else 20)
    verdicts = [audit(impressions=armed(seed), **BESIDE, options=options).verdict for seed in seeds]
    assert verdicts.count("fail") <= (10 if SOAK else 2) and verdicts.count("inconclusive") <= SOAK


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        ({}, {"where": {"impressions": {"market": "FR"}}}, "'DE', 'SE'"),
        ({}, {"where": {"impressions": {"market": "FR"}}, "window": {"last": "1d"}}, "'DE', 'SE'"),
        ({}, {"experiment": {"column": "market", "control": "FR"}}, "'DE', 'SE'"),
        ({}, {"split_by": "country"}, "neither"),
        ({}, {"remedies": True}, "does not apply"),
        ({"clicked": 0.3}, {}, "a click is 0 or 1"),
        ({"timestamp": "01/02/2026"}, {}, "days cannot be told"),
        ({"market": "FR"}, {"split_by": "market"}, "no row for the segment 'FR'"),
        ({"item_id": "x"}, {}, "item"),
    ],
)
def test_refusals(change, options, words):
    with pytest.raises(InputError, match=words):
        audit(impressions=days(1).assign(**change), **BESIDE, options=options)


def test_accessibility_counts_each_user_once_and_every_list():
    """User u likes A and B, and gets both on one list of two. User v likes both and never gets them."""
    items = {"item_id": range(10), "category": list("AAABBBAABB")}
    log = {"user_id": list("uuv"), "request_id": [1, 2, 3], "list": [[6, 8], [6, 7], [8, 9]]}
    ratings = {user: list(range(6)) for user in "uv"}
    report = audit(impressions=log, items=items, ratings=ratings, options={"min_group_size": 2})
    pair = {"category_a": "A", "category_b": "B", "users": 2, "served": 0.25, "mirror": 0.75**2}
    assert report.accessibility["interests"] == {
        "mirror": 0.75,
        "pairs_mirror": 0.75**2,
        "shortfalls": [pair],
    }
    assert report.metric("interest_pairs_served").value == 0.25
    assert report.metric("accessibility_listed").value == 3 / 45
    pairs = report.table("pairs").set_index(["item_a", "item_b"])
    assert (pairs.listed_count["6", "8"], pairs.liked_count["0", "5"]) == (1, 2)
    assert "mirror" in report.to_html()
