from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import parquet

import recaudit
from recaudit import InputError
from recaudit.gate import user_table
from recaudit.gate.audited import Audited
from recaudit.gate.cells.levels import dimensions_of, levels_of
from recaudit.gate.deciding import decide
from recaudit.gate.policy import parse_policy
from recaudit.metrics.registry import METRICS
from recaudit.render.markdown import render_markdown
from recaudit.render.text import render_text
from recaudit.stats.search.cells import Cells, Tally
from recaudit.stats.search.conditions import Census, meets
from recaudit.studies.shop import HARMED, Shop
from recaudit_service.cli import main
from tests.support.audiences import OPTIONS, failed, platform, without

STARTER = OPTIONS | {"policy": "starter"}
OLDER_WOMEN = "gender == 'F' and age >= 48"
EVERY_FILE = ("ratings", "holdout", "recommendations", "users")


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    recaudit.audit(**platform(), options=STARTER, output_dir=folder)
    return folder


@pytest.fixture(scope="module")
def bad(good, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    options = STARTER | {"group_names": {"gender": {"F": "Women"}}}
    recaudit.audit(**platform(1, harmed=OLDER_WOMEN), options=options, baseline=good, output_dir=folder)
    return Audited.saved(folder), folder


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_each_cells_sum_is_that_of_the_users_who_meet_its_conditions(depth):
    random = np.random.default_rng(depth)
    columns = {
        "few": random.choice(["a", "b", None], 400),
        "many": random.choice([f"v{n}" for n in range(12)], 400),
        "number": np.where(random.random(400) < 0.05, "unknown", random.geometric(0.1, 400).astype(str)),
    }
    columns, dimensions = {key: pa.array(column) for key, column in columns.items()}, []
    for key, column in columns.items():
        census = Census(1)
        census.add(column[:150])
        census.add(column[150:])
        dimensions.append(census.dimension(key, key, 25, []))
    cells, values = Cells(dimensions, depth), random.random((400, 2))
    tally = Tally(cells, 2, 400)
    for rows in (slice(0, 90), slice(90, 400)):
        tally.add(np.array([each.codes(columns[each.key][rows]) for each in dimensions]), values[rows])
    sums, numbers = tally.sums(), pd.to_numeric(columns["number"].to_pandas(), errors="coerce").to_numpy()
    assert dimensions[2].cuts and dimensions[2].values and None in dimensions[0].values
    for cell in random.permutation(cells.count)[:60]:
        inside = np.ones(400, bool)
        for key, label in cells.group(cell).items():
            if label and label[0] in "<>":
                own = numbers >= float(label[2:]) if label[0] == ">" else numbers < float(label[1:])
            else:
                own = np.array([value == label for value in columns[key].to_pylist()])
            assert (meets(columns[key], label) == own).all()
            inside &= own
        assert (
            sums[cell] == pytest.approx(values[inside].sum(axis=0)) and cells.find(cells.group(cell)) == cell
        )


def test_a_cell_has_the_value_of_the_reports_row_for_every_metric(good):
    table = user_table.UserTable.of(audit := Audited.saved(good))
    levels = levels_of(table, METRICS, Cells(dimensions_of(table), 1))
    assert len(levels.moments) > 10
    for measure, moments in levels.moments.items():
        for group in ({}, {"gender": "F"}, {"@activity": "low"}):
            value = measure.estimate(moments)[0][levels.cells.find(group)]
            assert value == pytest.approx(audit.report.metric(measure.name, group).value), measure.name


@pytest.mark.slow
def test_an_intersection_that_nobody_listed_is_named_with_its_causes(bad):
    report = bad[0].report
    assert report.verdict == "fail" and failed(report)[0].group == {"gender": "F", "age": ">=48"}
    (cause, *_), markdown = report.causes, render_markdown(report, "feed")
    assert cause.group == failed(report)[0].group and cause.list_change > cause.list_change_overall
    assert "Changed inputs: recommendations." in cause.inputs[0] and cause.items[0].title
    assert "For Women with age ≥ 48" in markdown and "-0.000" not in markdown + render_text(report)
    html = report.to_html()
    assert "Hurt most: <mark>Women with age ≥ 48" in html and "gender = F" not in html


def test_a_stored_report_is_searched_again_only_with_its_tables(good, bad):
    report = bad[0].report
    assert recaudit.judge(report, "starter", output_dir=bad[1], baseline=good).rules == report.rules
    blind = recaudit.judge(report, "starter")
    assert not any(rule.cells for rule in blind.rules) and "did not run" in blind.caveats[-1]


def test_tables_split_in_parts_give_the_same_report(good, bad, monkeypatch):
    monkeypatch.setattr(user_table, "PART_USERS", 250)
    whole, parted = bad[0].report, decide(bad[0], parse_policy("starter"), Audited.saved(good))
    for ours, theirs in ((whole.rules, parted.rules), (whole.comparison.changes, parted.comparison.changes)):
        assert [end for each in ours for end in each.interval or ()] == pytest.approx(
            [end for each in theirs for end in each.interval or ()], abs=1e-9
        )
    assert parted.causes[0].lines == whole.causes[0].lines


@pytest.mark.parametrize(
    ("harm", "metric"), [("random", "ndcg"), ("seen", "seen_share"), ("none", "served_share")]
)
def test_harm_to_new_users_alone_fails(good, harm, metric):
    inputs = platform(1, range(660), "user_id >= 600", harm)
    first = failed(recaudit.audit(**inputs, options=STARTER, baseline=good))[0]
    assert (first.metric, first.group) == (metric, {"@new": "yes"})


def test_new_users_with_short_profiles_are_set_against_their_like(tmp_path):
    recaudit.audit(**platform(short="user_id < 60"), options=STARTER, output_dir=tmp_path)
    inputs = platform(1, range(1200), short="user_id < 60 or user_id >= 600")
    report = recaudit.audit(**inputs, options=STARTER, baseline=tmp_path)
    assert report.verdict == "pass"
    plain = recaudit.judge(report, {"rules": [{"metric": "miscalibration", "max_worsening": 0.03}]})
    assert plain.verdict == "fail" and "all users" in plain.rules[0].reason


def test_new_ids_do_not_hide_a_harmed_cell(good):
    inputs = platform(1, harmed="device == 'tv' and gender == 'F'")
    inputs |= {role: inputs[role].assign(user_id=inputs[role]["user_id"] + 10_000) for role in EVERY_FILE}
    report = recaudit.audit(**inputs, options=STARTER, baseline=good)
    assert {"device": "tv", "gender": "F"} in [rule.group for rule in failed(report)]


BAD = platform(1, harmed=OLDER_WOMEN)
FEW = platform(1, harmed="device == 'tv' and age >= 60")


@pytest.mark.parametrize(
    ("inputs", "options", "words"),
    [
        (BAD | {"holdout": None}, {}, "The baseline has ndcg, and this audit does not. Needs holdout."),
        (FEW | {"users": None}, {"group_by": []}, "users are missing: age, device, gender"),
        (FEW | {"users": FEW["users"].drop(columns="device")}, {}, "users are missing: device"),
        (FEW, {"group_by": []}, "The baseline has groups by gender"),
        (FEW, {"min_group_size": 400}, "hides gender = F"),
        (FEW, {"min_group_size": 150}, "hides cells"),
        (FEW, {"search_columns": []}, "search_columns is empty"),
        (FEW, {"store_user_rows": False}, "store_user_rows is false"),
        (FEW, {"sample_users": 40}, "measured 40 users"),
        (without(BAD, "gender == 'F'", EVERY_FILE), {}, "gender = F is gone from the users"),
        (without(BAD, OLDER_WOMEN, EVERY_FILE), {}, "gender = F, age ≥ 48 is gone from the users"),
        (without(BAD, OLDER_WOMEN, ["holdout"]), {}, "age ≥ 48 is gone from the users with held-out items"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.slow
def test_leaving_something_out_never_passes_and_says_what(good, inputs, options, words):
    report = recaudit.audit(**inputs, options=STARTER | options, baseline=good)
    reasons = [
        check.reason for rule in report.rules for check in rule.checks if check.result == "inconclusive"
    ]
    assert report.verdict != "pass" and any(words in reason for reason in reasons), set(reasons)
    assert report.verdict == "fail" or words in " ".join(render_text(report).split())


def test_a_blanked_column_is_still_searched_by_the_baselines_labels(good):
    inputs = platform(1, harmed="device == 'tv'")
    inputs["users"]["device"] = "same"
    assert failed(recaudit.audit(**inputs, options=STARTER, baseline=good))[0].group == {"device": "tv"}


def test_a_verdict_says_what_was_not_checked():
    inputs = platform(ids=range(100)) | {"holdout": None, "users": None}
    report = recaudit.audit(**inputs, options=STARTER | {"group_by": []})
    opening = " ".join(render_text(report).partition("Rules")[0].split())
    assert "Verdict: inconclusive" in opening
    assert all(
        words in opening for words in ("Nothing to compare", "Accuracy was not", "No groups of your own")
    )


@pytest.mark.parametrize("lacking", [(), ("holdout",)])
def test_random_lists_for_women_never_blame_men(lacking):
    report = recaudit.audit(**platform(harmed="gender == 'F'") | dict.fromkeys(lacking), options=OPTIONS)
    blamed = [finding.group.get("gender") for finding in report.findings if finding.severity == "warn"]
    assert blamed[0] == "F" and "M" not in blamed


@pytest.mark.slow
def test_a_narrow_harm_is_not_blamed_on_the_wider_groups_that_hold_it():
    """Lists of the wrong category repeat nothing, so on that metric the harmed users look well served."""
    shop = Shop()
    log = pd.concat([shop.day(datetime(2026, 1, day, tzinfo=UTC), is_broken=True) for day in range(1, 8)])
    inputs = {role: getattr(shop, role)() for role in ("users", "items", "ratings")}
    report = recaudit.audit(
        impressions=log, **inputs, options={"split_by": "market", "group_by": ["age"], "k": 8}
    )
    assert [each.group for each in report.findings if each.code == "stereotyped_group"] == [HARMED]


def test_findings_say_what_went_unmeasured_and_identifiers_are_not_stored(tmp_path):
    inputs = platform(ids=range(30))
    inputs["users"] = inputs["users"][["user_id"]].assign(email=[f"p{n}@example.org" for n in range(30)])
    report = recaudit.audit(**inputs, options=OPTIONS | {"group_by": []}, output_dir=tmp_path)
    assert {"small_groups", "users_unused"} <= {finding.code for finding in report.findings}
    assert "column:email" not in parquet.read_schema(tmp_path / "users.parquet").names
    with pytest.raises(InputError, match="search_columns needs 'emial'"):
        recaudit.audit(**inputs, options={"search_columns": ["emial"]})


@pytest.mark.slow
def test_the_four_fifths_rule_on_a_watched_category():
    inputs = platform()
    lists = inputs["recommendations"]
    inputs["recommendations"] = lists[
        (lists["item_id"] % 6 != 0) | (lists["user_id"] % 8 % 2 == 1) | (lists["user_id"] % 8 == 0)
    ]
    rule = {"metric": "shown_rate", "each": "gender", "max_gap": 0.2, "relative": True}
    report = recaudit.audit(
        **inputs, options=OPTIONS | {"watch_categories": ["g0", "g1"], "policy": {"rules": [rule]}}
    )
    (result,), shown = report.rules, inputs["recommendations"].query("item_id % 6 == 0")["user_id"].unique()
    assert (result.result, result.group, len(result.checks)) == (
        "fail",
        {"gender": "F", "@category": "g0"},
        2,
    )
    women, men = result.rates
    assert (women.count, men.count) == ((shown % 2 == 0).sum(), (shown % 2).sum())
    assert women.ratio == pytest.approx(women.count / men.count) == pytest.approx(1 - result.value)
    assert f"{women.count} of 300 users" in render_text(report) and "ratio" in report.to_html()


@pytest.mark.slow
def test_diff_prints_the_causes_and_strict_wants_a_baseline(good, bad, tmp_path):
    printed = CliRunner().invoke(main, ["diff", str(good), str(bad[1])])
    assert printed.exit_code == 0 and "For Women with age ≥ 48" in printed.output
    assert (
        "device = tv"
        in CliRunner().invoke(main, ["diff", str(good), str(good), "--group", "device=tv"]).output
    )
    assert CliRunner().invoke(main, ["diff", str(good), str(tmp_path)]).exit_code == 2
    platform(ids=range(50))["recommendations"].to_csv(tmp_path / "lists.csv", index=False)
    command = [
        "audit",
        "--recommendations",
        str(tmp_path / "lists.csv"),
        "--output-dir",
        str(tmp_path / "out"),
    ]
    flags = ([], ["--strict"], ["--strict", "--policy", "starter"])
    flags += (["--strict", "--policy", "starter", "--baseline", str(tmp_path / "out")],)
    assert [CliRunner().invoke(main, command + each).exit_code for each in flags] == [0, 3, 3, 0]
