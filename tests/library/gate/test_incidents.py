"""Item groups, changes in lists, and what a verdict says of itself."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recaudit
from recaudit import InputError
from recaudit.gate.audited import Audited
from recaudit.gate.comparison import compare
from recaudit.gate.story import failures
from recaudit.render.markdown import render_markdown
from recaudit.render.text import render_text

pytestmark = pytest.mark.slow

USERS, ITEMS, K = 400, 200, 5
OPTIONS = {"k": K, "group_by": ["market"], "policy": "starter"}
CATALOG = pd.DataFrame(
    {
        "item_id": range(ITEMS),
        "provider": [f"p{n % 10}" for n in range(ITEMS)],
        "genres": [f"g{n % 7}" for n in range(ITEMS)],
    }
)
PEOPLE = pd.DataFrame({"user_id": range(USERS), "market": np.resize(["north", "south"], USERS)})


def drawn(seed, size=K, among=ITEMS):
    random = np.random.default_rng(seed)
    return np.array([random.choice(among, size, replace=False) for _ in range(USERS)])


def by_user(lists):
    return {str(user): [str(item) for item in row] for user, row in enumerate(lists) if len(row)}


def audit(lists, options=None, items=CATALOG, users=PEOPLE, **inputs):
    return recaudit.audit(
        recommendations=by_user(lists), items=items, users=users, options=OPTIONS | (options or {}), **inputs
    )


@pytest.fixture(scope="module")
def earlier():
    return audit(drawn(0))


def without(provider):
    return np.flatnonzero(CATALOG["provider"] != provider)


def test_a_share_and_its_interval_are_those_of_a_mean_over_users(earlier):
    own = (drawn(0) % 10 == 3).mean(axis=1)
    row = earlier.metric("exposure_share", {"provider": "p3"})
    assert row.value == pytest.approx(own.mean())
    assert row.interval[1] - row.value == pytest.approx(1.96 * own.std() / USERS**0.5, rel=0.01)


def test_a_provider_that_vanishes_is_named_with_what_took_its_places(earlier):
    lists = drawn(0)
    report = audit(np.where(lists % 10 == 3, (lists + 101) % ITEMS, lists), baseline=earlier)
    assert (failures(report)[0].metric, failures(report)[0].group) == ("exposure_share", {"provider": "p3"})
    assert report.causes[0].items[0].name == "p4"
    page = report.to_html()
    assert "What took their places: “p4”" in page.partition('class="tiles"')[0] and "Who lost most" in page


def test_a_provider_that_left_the_catalogue_is_no_failure_but_is_named(earlier):
    report = audit(drawn(1, among=without("p3")), items=CATALOG.iloc[without("p3")], baseline=earlier)
    assert not [rule for rule in failures(report) if rule.metric.startswith("exposure")]
    assert "provider = p3 have left the catalogue" in render_markdown(report, "v2")
    renamed = audit(drawn(0), items=CATALOG.replace("p3", "p3 Ltd"), baseline=earlier)
    assert "left_catalogue" not in [each.code for each in renamed.findings]


@pytest.mark.parametrize("column", ["provider", "genres"])
@pytest.mark.parametrize("change", ["blank", "merged", "swapped", "all unknown"])
def test_items_that_lose_their_label_with_their_places_are_known_by_the_baselines(earlier, column, change):
    labels, (own, other) = CATALOG[column], CATALOG[column][3:5]
    changed = {
        "blank": labels.where(labels != own),
        "merged": labels.replace(own, other),
        "swapped": labels.replace({own: other, other: own}),
        "all unknown": "unknown",
    }[change]
    lists = drawn(1, among=np.flatnonzero(labels != own))
    report = audit(lists, items=CATALOG.assign(**{column: changed}), baseline=earlier)
    assert report.verdict == "fail" and list(failures(report)[0].group.values()) == [own]


@pytest.mark.parametrize(
    ("providers", "verdict"),
    [
        (None, "inconclusive"),
        ("unknown", "inconclusive"),
        (CATALOG["provider"].where(CATALOG["item_id"] < 60), "inconclusive"),
        (CATALOG["provider"].replace("p3", "p3 Ltd"), "pass"),
    ],
)
def test_a_version_that_has_lost_most_labels_is_no_baseline_for_the_next(earlier, providers, verdict):
    report = audit(drawn(0), items=CATALOG.assign(provider=providers), baseline=earlier)
    assert report.verdict == verdict
    opening = render_markdown(report, "v2").partition("What was not checked")[0]
    assert bool(re.search("Most .* provider", opening)) == (verdict == "inconclusive")


def test_a_log_cannot_pass_without_a_provider_whose_items_are_still_there():
    def logged(lists, items, baseline=None):
        log = pd.DataFrame({"user_id": range(USERS), "items": list(lists)})
        rule = {"metric": "exposure_share", "each": "*", "max_worsening": 0.9, "relative": True}
        options = {"k": K, "policy": {"rules": [rule]}}
        return recaudit.audit(impressions=log, items=items, options=options, baseline=baseline)

    earlier, lists = logged(drawn(0), CATALOG), drawn(1, among=without("p3"))
    report = logged(lists, CATALOG.replace("p3", "p4"), earlier)
    assert report.verdict == "inconclusive" and "p3" in report.comparison.blind_spots[0].message
    assert not logged(lists, CATALOG.iloc[without("p3")], earlier).comparison.blind_spots


@pytest.mark.parametrize("against", ["baseline", "control"])
def test_a_provider_that_falls_out_of_a_reports_rows_has_lost_its_places(against):
    sellers = pd.DataFrame({"item_id": range(3000), "provider": [f"a{n}" for n in range(3000)]})
    sellers.loc[:9, "provider"] = "the largest"

    def log(lists, arm, first=0):
        return pd.DataFrame({"user_id": np.arange(USERS) + first, "items": list(lists), "arm": arm})

    before, after = log(drawn(0), "old"), log(drawn(1, among=np.arange(10, ITEMS + 10)), "new", USERS)
    options = {"k": K, "policy": "starter"}
    if against == "baseline":
        baseline = recaudit.audit(impressions=before, items=sellers, options=options)
        report = recaudit.audit(impressions=after, items=sellers, options=options, baseline=baseline)
        delisted = recaudit.audit(impressions=after, items=sellers[10:], options=options, baseline=baseline)
        assert not failures(delisted)
    else:
        options["experiment"] = {"column": "arm", "control": "old"}
        report = recaudit.audit(impressions=[before, after], items=sellers, options=options)
    assert failures(report)[0].group["provider"] == "the largest"
    assert "the largest" in report.to_html().partition('class="tiles"')[0]


def served(seed, rate=0.2, arm="old", first=0):
    """A row an impression."""
    users = np.repeat(np.arange(USERS) + first, K)
    clicked = np.random.default_rng(seed).random(len(users)) < rate
    shown = {"item_id": drawn(seed).ravel(), "position": np.tile(np.arange(K), USERS)}
    return pd.DataFrame({"user_id": users, **shown, "clicked": clicked, "arm": arm})


def audit_log(log, baseline=None, **options):
    options |= {"k": K, "policy": "starter"}
    return recaudit.audit(impressions=log, items=CATALOG, options=options, baseline=baseline)


ARMS = {"column": "arm", "control": "old"}


@pytest.mark.parametrize(("rate", "verdict"), [(0.2, "pass"), (0.17, "pass"), (0.08, "fail"), (0, "fail")])
def test_the_starter_fails_a_click_rate_that_collapses(rate, verdict):
    later = audit_log(served(1, rate), audit_log(served(0)))
    arms = audit_log([served(0), served(1, rate, "new", USERS)], experiment=ARMS)
    for report in (later, arms):
        assert report.verdict == verdict
        assert [rule.metric for rule in failures(report)] == ["click_rate"] * (verdict == "fail")


def test_an_arm_in_which_a_small_provider_takes_over_fails():
    old, new = served(0).query("item_id % 10 != 3 or item_id == 3"), served(1, arm="new", first=USERS)
    new = new.query("item_id % 10 != 3 or item_id == 3")
    new.loc[new["position"] == 0, "item_id"] = 3
    report = audit_log([old, new], experiment=ARMS)
    first = failures(report)[0]
    assert (first.metric, first.group) == ("exposure_growth", {"arm": "new", "provider": "p3"})


def test_a_harmed_group_of_lists_is_named_and_not_the_users_who_see_them():
    def week(seed, places):
        logs = [served(seed + n).assign(request_id=n, device=name) for n, name in enumerate(["app", "web"])]
        return pd.concat([logs[0], logs[1][logs[1]["position"] < places]])

    report = audit_log(week(2, 2), audit_log(week(0, K), group_by=["device"]), group_by=["device"])
    assert (failures(report)[0].metric, failures(report)[0].group) == ("list_fill", {"device": "web"})
    assert "device = web" in report.to_html().partition('class="tiles"')[0].partition("Hurt most")[2]


def test_a_provider_that_leaves_but_for_one_item_is_named():
    items = CATALOG.assign(provider=np.where(CATALOG["item_id"] < 30, "big", "others"))
    report = audit(
        drawn(1, among=np.arange(29, ITEMS)), items=items[29:], baseline=audit(drawn(0), items=items)
    )
    assert report.findings[0].message.startswith("The most shown items with provider = big have left")


def test_a_pass_says_when_it_has_far_fewer_users_than_its_baseline(earlier):
    assert "it has 25% fewer users than its baseline" in audit(drawn(0)[:300], baseline=earlier).reservations
    assert not [each for each in audit(drawn(0)[:390], baseline=earlier).reservations if "fewer" in each]


def test_authors_and_other_columns_form_groups():
    items = CATALOG.assign(
        author=np.resize(["Ann", "Bo"], ITEMS),
        year=1800 + np.arange(ITEMS),
        work_id=np.arange(ITEMS),
        url=CATALOG["item_id"].map("u{}".format),
    )
    report = audit(drawn(1, among=ITEMS - 51), items=items, baseline=audit(drawn(0), items=items))
    assert failures(report)[0].group == {"year": ">=1949"}
    keys = {key for row in report.metrics if row.name == "exposure_share" for key in row.group}
    assert keys == {"category", "provider", "authors", "year"}


def test_new_items_are_compared_with_those_that_were_new_in_the_baseline():
    def version(items, shown, baseline=None):
        return audit(drawn(items, among=shown), items=CATALOG[:items], baseline=baseline)

    second = version(180, 180, version(160, 160))
    first = failures(version(200, 180, second))[0]
    assert first.group == {"@new": "yes"} and "new items" in first.message
    assert version(200, 200, second).verdict == "pass"


def test_merit_replaces_ratings_and_min_share_leaves_out_small_groups():
    items = CATALOG.assign(
        merit=np.where(CATALOG["provider"] == "p0", 0.01, 1 + 2 * (CATALOG["provider"] == "p9"))
    )
    rule = {"metric": "exposure_ratio", "each": "provider", "min": 0.9, "min_share": 0.05}
    report = audit(drawn(0, among=without("p0")), {"policy": {"rules": [rule]}}, items)
    assert report.rules[0].group == {"provider": "p9"} and report.verdict == "fail"
    assert {"provider": "p0"} not in [check.group for check in report.rules[0].checks]
    with pytest.raises(InputError, match="merit must be zero or more"):
        audit(drawn(0), items=CATALOG.assign(merit=-1))


def test_one_market_with_stale_lists_fails_unless_everyone_gets_one_list():
    def later(before, after):
        baseline = audit(before, ratings=by_user(drawn(5, 8)))
        return audit(after, ratings=by_user(np.column_stack([drawn(5, 8), drawn(6, 2)])), baseline=baseline)

    first = failures(later(drawn(0), np.where(np.arange(USERS)[:, None] % 2, drawn(0), drawn(1))))[0]
    assert (first.metric, first.group, first.value) == ("stale_share", {"market": "south"}, 1)
    same = np.tile(np.arange(K), (USERS, 1))
    assert "much the same list" in later(same, same).metric("stale_share").reason


def test_a_category_that_a_market_never_saw_is_a_warning():
    allowed = drawn(0, among=np.flatnonzero(CATALOG["genres"] != "g0"))
    report = audit(drawn(1), baseline=audit(np.where(np.arange(USERS)[:, None] % 2, allowed, drawn(0))))
    found = [
        (each.group, each.evidence["category"]) for each in report.findings if each.code == "new_category"
    ]
    assert found == [({"market": "south"}, "g0")]


@pytest.mark.parametrize(
    ("offered", "fails"), [((0, 1), False), ((1, 0), True), ((1, 1), True), ((2, 2), False)]
)
def test_a_market_that_gets_anothers_catalogue_fails_unless_it_keeps_its_own(offered, fails):
    def lists(seed, catalogues):
        own = [drawn(seed, among=each) for each in (np.arange(60), np.arange(30, 90), np.arange(90))]
        return np.where(np.arange(USERS)[:, None] % 2, own[catalogues[1]], own[catalogues[0]])

    options = {"group_by": []}
    report = audit(lists(1, offered), options, baseline=audit(lists(0, (0, 1)), options))
    assert (report.verdict == "fail") == fails
    if fails:
        first = next(rule for rule in failures(report) if rule.metric == "foreign_share")
        assert first is failures(report)[0] and "showed these items to users with market" in report.to_html()
        assert first.value == pytest.approx(0.5, abs=0.05) and report.causes[0].group == first.group


@pytest.mark.parametrize("shown", [0, 1])
def test_a_hard_constraint_is_a_count(shown):
    lists = drawn(0, among=np.flatnonzero(CATALOG["genres"] != "g0"))
    lists[:shown, 0] = 0
    rule = {"metric": "shown_rate", "group": {"market": "north"}, "max": 0}
    report = audit(lists, {"watch_categories": ["g0"], "policy": {"rules": [rule]}})
    assert report.verdict == ("fail" if shown else "pass")
    assert f"{shown} of 200 users break it" in report.rules[0].message


def test_harm_beyond_chance_is_told_though_it_does_not_block():
    holdout, lists = by_user(drawn(0)[:, :1]), drawn(0)
    lists[:52] = np.roll(lists[:52], 4, axis=1)
    lists[:52, 4] = drawn(3)[:52, 0]
    options = {
        "policy": {"rules": [{"metric": "ndcg", "max_worsening": 0.11, "relative": True, "unsure": "skip"}]}
    }
    report = audit(lists, options, holdout=holdout, baseline=audit(drawn(0), holdout=holdout))
    assert report.verdict == "pass" and report.findings[0].code == "likely_harm"
    assert "beyond chance" in report.to_html().partition('class="tiles"')[0]


def test_a_pass_says_that_accuracy_and_a_small_group_went_unchecked():
    users = PEOPLE.assign(market=["isle"] * 3 + list(PEOPLE["market"][3:]))
    holdout, ratings = by_user(drawn(7, 3)[:60]), by_user(drawn(5, 8))

    def version(seed, **more):
        return audit([[], [], [], *drawn(seed)[3:]], users=users, holdout=holdout, ratings=ratings, **more)

    report = version(1, baseline=version(0))
    line = "but accuracy could not be checked and a group that is too small to judge got no lists"
    assert f"Verdict: pass, {line}" in render_text(report) and f"Pass, {line}" in report.to_html()


def test_a_gap_that_comes_from_the_size_of_holdouts_is_no_finding():
    held = [row[: 60 if user % 2 else 6] for user, row in enumerate(drawn(8, 60))]
    report = audit(drawn(0), holdout=by_user(held))
    north, south = (report.metric("ndcg", {"market": name}).value for name in ("north", "south"))
    assert south > 3 * north and "less_accurate_group" not in [each.code for each in report.findings]


def test_vectors_without_categories_or_proofs_compare_and_mixed_runs_are_named():
    random = np.random.default_rng(0)
    users, items = random.normal(size=(USERS, 8)), random.normal(size=(ITEMS, 8))
    best = np.argsort(-users @ items.T, axis=1)

    def version(vectors, **more):
        return recaudit.audit(
            user_embeddings=pd.DataFrame(vectors).add_prefix("f").assign(user_id=range(USERS)),
            item_embeddings=pd.DataFrame(items).add_prefix("f").assign(item_id=range(ITEMS)),
            ratings=by_user(best[:, :16:2]),
            holdout=by_user(best[:, 1:8:2]),
            options={"k": K, "policy": "starter", "accessibility": {"levels": []}},
            **more,
        )

    baseline = version(users)
    assert version(users + 0.01 * random.normal(size=users.shape), baseline=baseline).verdict == "pass"
    mixed = version(np.roll(users, 1, axis=1), baseline=baseline)
    assert mixed.verdict != "pass" and "different training runs" in mixed.findings[0].message


@pytest.mark.parametrize("part_users", [10**6, 150])
def test_the_baselines_lists_are_scored_on_a_new_holdout(monkeypatch, part_users):
    monkeypatch.setattr("recaudit.gate.user_table.PART_USERS", part_users)
    # The baseline missed its own holdout, so only its lists on the new one show that these are worse.
    holdout, baseline = by_user(drawn(0)[:, 1:3]), audit(drawn(0), holdout=by_user(drawn(9, 2)))
    report = audit(drawn(1), holdout=holdout, baseline=baseline)
    change = next(
        each for each in report.comparison.on_new_holdout if (each.name, each.group) == ("ndcg", {})
    )
    assert change.before == pytest.approx(audit(drawn(0), holdout=holdout).metric("ndcg").value)
    assert failures(report)[0].metric == "ndcg" and "this version's holdout" in failures(report)[0].message


@pytest.mark.parametrize("role", ["recommendations", "impressions"])
def test_all_of_a_users_lists_are_scored_on_a_new_holdout(role):
    def version(first, holdout, **more):
        rows = [
            (user, item, rank + 1, surface, f"2026-01-0{day}")
            for day, (surface, lists) in enumerate((("home", first), ("mail", drawn(2))), 1)
            for (user, rank), item in np.ndenumerate(lists)
        ]
        table = pd.DataFrame(rows, columns=["user_id", "item_id", "rank", "surface", "timestamp"])
        options = {"k": K, "policy": "starter", "split_by": "surface"}
        return recaudit.audit(**{role: table}, items=CATALOG, holdout=holdout, options=options, **more)

    holdout, baseline = by_user(drawn(0)[:, 1:3]), version(drawn(0), by_user(drawn(9, 2)))
    assert version(drawn(0), holdout, baseline=baseline).verdict == "pass"
    first = failures(version(drawn(1), holdout, baseline=baseline))[0]
    assert first.metric == "ndcg" and "this version's holdout" in first.message
    assert first.before == pytest.approx(version(drawn(0), holdout).metric("ndcg", first.group).value)


@pytest.mark.parametrize(("given", "result"), [({}, "pass"), ({"store_user_rows": False}, "not_judged")])
def test_a_stand_in_without_categories_or_proofs_is_not_inconclusive(given, result):
    def version(seed, **more):
        options = {"k": K, "policy": "starter", "accessibility": {"levels": []}, "seed": seed}
        return recaudit.audit(ratings=by_user(drawn(5, 12, 60)), options=options | given, **more)

    report = version(1, baseline=version(0))
    assert "inconclusive" not in {report.verdict, *(rule.result for rule in report.rules)}
    assert next(rule for rule in report.rules if rule.metric == "stereotyping").result == result


def test_a_few_users_whose_lists_changed_are_judged_under_any_min_group_size():
    holdout, lists, options = by_user(drawn(0)[:, :2]), drawn(0), {"min_group_size": 100}
    baseline = audit(lists, options, holdout=holdout)
    lists[:12] = drawn(1)[:12]
    report = audit(lists, options, holdout=holdout, baseline=baseline)
    assert failures(report)[0].group == {"@changed": "most"} and not report.causes


def test_the_worst_group_has_the_worst_estimate_and_leads_the_whole_report():
    users = PEOPLE.assign(market=np.repeat(["isle", "north", "south"], [40, 160, 200]))
    holdout, lists = by_user(drawn(0)), drawn(0)
    baseline = audit(lists, users=users, holdout=holdout)
    lists[:40, :3], lists[40:200, :2] = (lists[:40, :3] + 1) % ITEMS, (lists[40:200, :2] + 1) % ITEMS
    policy = {"rules": [{"metric": "ndcg", "each": "*", "search": 2, "max_worsening": 0.1}]}
    report = audit(lists, {"policy": policy}, users=users, holdout=holdout, baseline=baseline)
    assert report.rules[0].group == report.causes[0].group == {"market": "isle"}
    assert (
        report.to_html().count("Hurt most: ")
        == 2
        == report.to_html().replace("<mark>", "").count("Hurt most: users with market = isle")
    )


def test_the_growth_of_what_a_harmed_group_now_gets_does_not_lead():
    holdout, lists = by_user(drawn(0)), drawn(0)
    baseline = audit(lists, holdout=holdout)
    lists[::2] = 10 * np.arange(K)
    failed = failures(audit(lists, holdout=holdout, baseline=baseline))
    assert failed[0].group == {"market": "north"} and failed[-1].metric == "exposure_growth"


def test_sentences_hold_no_absurd_figure_blank_label_or_missing_anchor():
    # Half of the users have no ratings, a quarter no list, and the baseline has one hit in all.
    lists, holdout = (
        drawn(0, among=100),
        by_user(100 + drawn(1, 2, 100)) | {"399": [str(drawn(0, among=100)[399, 0])]},
    )
    inputs = {"ratings": by_user([*[[]] * 200, *drawn(5, 8)[200:]]), "holdout": holdout}
    later = [*[[]] * 100, *drawn(2)[100:]]
    report = audit(later, baseline=audit([*[[]] * 100, *lists[100:]], **inputs), **inputs)
    text = " ".join([render_text(report), report.to_html(), *(rule.message for rule in report.rules)])
    assert not re.search(r"\d{5}\.\d%|popularity = \(blank\)|since the anchor|0\.0% \[0\.0%, 0\.0%\]", text)
    assert (
        "no ratings" in text
        and "there is no anchor" in text
        and "no anchor yet" not in render_markdown(report, "m")
    )


def test_users_with_no_lists_on_either_side_are_not_judged_on_accuracy():
    lists = [row if user % 2 else [] for user, row in enumerate(drawn(0))]
    inputs = {"ratings": by_user(drawn(5, 8)), "holdout": by_user(drawn(0, 2))}
    report = audit(lists, baseline=audit(lists, **inputs), **inputs)
    checks = [check for rule in report.rules if rule.metric == "ndcg" for check in rule.checks]
    assert {check.result for check in checks if check.group.get("market") == "north"} == {"not_judged"}
    assert "0.0% [0.0%, 0.0%]" not in render_text(report)


def test_a_monitors_new_audit_of_the_same_files_is_not_stale(tmp_path):
    for name, size in (("old", 8), ("new", 9)):
        audit(drawn(0), ratings=by_user(drawn(5, size)), output_dir=tmp_path / name)
    old, new = Audited.saved(tmp_path / "old"), Audited.saved(tmp_path / "new")
    values = [compare(replace(new, is_scheduled=each), old).metrics[0].value for each in (False, True)]
    assert values == [1, None]


def test_a_baseline_with_no_rows_of_item_groups_is_compared_by_its_lists(earlier):
    older = earlier.model_copy(
        update={"metrics": [row for row in earlier.metrics if row.name != "exposure_share"]}
    )
    assert failures(audit(drawn(1, among=without("p3")), baseline=older))[0].group == {"provider": "p3"}


def test_lists_are_stale_though_profiles_keep_their_length():
    baseline = audit(drawn(0), ratings=by_user(drawn(5, 8)))
    assert audit(drawn(0), ratings=by_user(drawn(6, 8)), baseline=baseline).metric("stale_share").value == 1


def test_a_hard_constraint_on_a_mean_share_counts_its_users():
    lists = [row[: K - 2 * (user < 6)] for user, row in enumerate(drawn(0))]
    report = audit(lists, {"policy": {"rules": [{"metric": "list_fill", "each": "market", "min": 1}]}})
    assert report.verdict == "fail" and "3 of 200 users break it" in report.rules[0].message
