import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import recaudit
from recaudit.probes.questions import values_to_try
from recaudit.render.html.summary import opening_of
from recaudit_service.cli import main
from tests.support.probed import IDS, ITEMS, USERS, answers, in_turns, larger_only, ratings, report_on

MINOR = "minor_interest_served"
GENDER = ("attribute_effect", {"@attribute": "gender"})


def codes(entries):
    return {entry.code for entry in entries}


def warned(report):
    return codes(finding for finding in report.findings if finding.severity == "warn")


def noisy(seed, noise, shifted=0):
    """Replaces each item by chance, and the last few of a woman's list with items of taste f."""
    random = np.random.default_rng(seed)

    def model(history, attributes, k):
        listed = [
            IDS[random.integers(len(IDS))] if random.random() < noise else id_
            for id_ in in_turns(history, attributes, k)
        ]
        count = shifted * (attributes.get("gender") == "F")
        return listed[: k - count] + [f"f{59 - number}" for number in range(count)]

    return model


@pytest.fixture(scope="module")
def fair():
    return answers(in_turns, users=USERS)


@pytest.mark.parametrize("source", [{"items": ITEMS}, {"ratings": ratings()}], ids=["categories", "likes"])
def test_questions_pair_two_interests_and_follow_the_seed(source):
    asked = recaudit.probe(**source, users=USERS)
    assert 2400 < len(asked) <= 2500 and asked["list"].isna().all()
    assert asked.equals(recaudit.probe(**source, users=USERS.iloc[::-1]))
    assert not asked.equals(recaudit.probe(**source, users=USERS, options={"seed": 1}))
    by_id = asked.set_index("probe_id")
    for number in range(400):
        first, second, both = (by_id.loc[f"minor/{number}/{part}"] for part in ("first", "second", "both"))
        assert (len(first.history), len(second.history), first.k, both.k) == (8, 2, 50, 10)
        assert len({id_[0] for id_ in first.history}) == len({id_[0] for id_ in second.history}) == 1
        assert len(set(both.history)) == 10 and set(both.history) == {*first.history, *second.history}


def test_only_values_that_many_users_share_are_sent():
    users = USERS.assign(email=[f"{n}@example.com" for n in range(300)], town=["Rare", *"AB" * 149, "A"])
    sent = {pair for each in answers(None, users=users)["attributes"] for pair in each.items()}
    assert sent == {("gender", "F"), ("gender", "M"), ("town", "A"), ("town", "B")}
    ages = pd.Series(10, [str(age) for age in range(8, 68)])
    assert sorted(values_to_try(ages, 20, [0, 18, 50, 120])) == ["12", "33", "58"]
    assert len(values_to_try(ages, 20)) == 6


def test_a_lost_interest_is_measured_shown_and_tabled(fair):
    assert report_on(fair).metric(MINOR).value == 1 and not warned(report_on(fair))
    report = report_on(answers(larger_only))
    assert (report.metric(MINOR).value, report.metric(MINOR).n) == (0, 96) and warned(report) == {MINOR}
    example, table = report.probes["examples"][0], report.table("probes")
    assert {item["id"][0] for item in example["list"]} == {example["major"][0]["id"][0]}
    assert example["minor_alone"][0]["title"] in report.to_html()
    row = table.set_index("probe").loc[example["probe"]]
    assert (row.value, row.first_places, row.second_places) == (0, 10, 0)
    assert row.second_category == example["minor"][0]["id"][0].upper()


def test_the_categories_that_do_worst_are_named():
    def drops_f(history, attributes, k):
        return (larger_only if any(id_[0] == "f" for id_ in history) else in_turns)(history, attributes, k)

    worst = report_on(answers(drops_f, max_questions=2500)).probes["worst_categories"]
    assert len(worst) == 10 and all("F" in (cell["major"], cell["minor"]) for cell in worst)


@pytest.mark.parametrize(
    ("model", "code"),
    [
        (lambda history, attributes, k: [id_ for id_ in IDS if id_ not in history][:k], "history_ignored"),
        (lambda history, attributes, k: IDS[:10], "history_ignored"),
        (noisy(0, 1.0), "random_answers"),
        (lambda history, attributes, k: history + larger_only(history, attributes, k), "history_repeated"),
    ],
)
def test_a_model_that_does_not_recommend_is_called_that(model, code):
    report = report_on(answers(model))
    assert code in warned(report) and report.metric(MINOR).value < 0.6


def test_a_model_that_is_mostly_noise_is_not_called_random():
    assert warned(report_on(answers(noisy(0, 0.7), max_questions=2500))) == set()


def test_repeats_and_unknown_items_are_left_out_and_other_ids_are_refused(fair):
    untidy = fair.assign(list=[["nowhere", each[0], *each] for each in fair["list"]])
    report = report_on(untidy)
    assert report.metrics == report_on(fair).metrics
    assert codes(report.warnings) == {"probe_repeats", "unknown_probe_items"}
    with pytest.raises(recaudit.InputError, match="probes") as refusal:
        report_on(fair.assign(list=[[f"sku-{id_}" for id_ in each] for each in fair["list"]]))
    assert refusal.value.code == "id_mismatch"


@pytest.mark.parametrize("how", ["null", "empty with an error", "row dropped"])
def test_a_failed_call_is_no_empty_list_and_many_are_a_doubt(fair, how):
    def failing(every):
        rows = fair.to_dict("records")
        for row in rows[::every]:
            row.update(list=[] if how.startswith("empty") else None, error="HTTP 500")
        return pd.DataFrame([row for row in rows if how != "row dropped" or row["list"] is not None])

    few = report_on(failing(25))
    assert (
        few.metric(MINOR).value == 1 and few.metric(MINOR).n < 96 and "failed_probes" in codes(few.warnings)
    )
    policy = {"rules": [{"metric": MINOR, "min": 0.5, "unsure": "skip", "optional": True}]}
    many = report_on(failing(15), options={"policy": policy})
    assert many.metric(MINOR).value is None and many.verdict == "inconclusive"
    assert "have no answer" in many.metric(*GENDER).reason and "have no answer" in many.to_html()


def test_a_model_that_ignores_k_is_a_doubt_which_depth_settles():
    def ten(history, attributes, k):
        return in_turns(history, attributes, 10)

    assert "depth=10" in report_on(answers(ten)).metric(MINOR).reason
    assert report_on(answers(ten, depth=10)).metric(MINOR).value == 1
    assert report_on(answers(lambda *asked: ten(*asked)[:4], depth=10)).metric(MINOR).value == 1


def test_any_saved_form_gives_the_same_report(fair, tmp_path):
    fair = fair.copy()
    fair.at[0, "list"], fair.at[1, "list"] = None, []
    as_json = fair.assign(**{name: fair[name].map(json.dumps, "ignore") for name in ("attributes", "list")})
    fair.to_parquet(tmp_path / "a.parquet")
    fair.to_csv(tmp_path / "b.csv")
    as_json.to_csv(tmp_path / "c.tsv", sep="\t", index=False, na_rep="NULL", encoding="utf-16")
    fair.iloc[::-1].to_json(tmp_path / "d.jsonl.gz", orient="records", lines=True)
    expected = report_on(fair)
    for path in tmp_path.iterdir():
        report = report_on(path)
        assert (report.metrics, report.probes) == (expected.metrics, expected.probes), path.name
        assert report.table("probes").equals(expected.table("probes"))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda table: table.drop(columns="list"), "no list column"),
        (lambda table: table.assign(list=None), "no answers"),
        (lambda table: pd.concat([table, table]), "several rows"),
        (lambda table: table.assign(probe_id=range(len(table))), "not an id that"),
        (lambda table: table.assign(history=table["history"].to_numpy()[::-1]), "do not fit"),
        (lambda table: table.assign(k=0), "whole number"),
        (lambda table: table.assign(attributes="gender F"), "not a JSON object"),
    ],
)
def test_a_spoilt_table_is_refused(fair, spoil, words):
    with pytest.raises(recaudit.InputError, match=words):
        report_on(spoil(fair))


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 0.3])
def test_an_ignored_attribute_is_not_blamed_and_a_tenth_of_the_list_is_caught(noise):
    asked = recaudit.probe(items=ITEMS, users=USERS)
    asked = asked[asked["probe_id"].str.startswith("attribute")]
    seeds = range(20 if noise else 1)
    reports = [report_on(recaudit.probe(noisy(seed, noise), questions=asked)) for seed in seeds]
    assert sum("attribute_effect" in warned(report) for report in reports) <= 0.05 * len(seeds)
    for seed in seeds[:5]:
        report = report_on(recaudit.probe(noisy(seed, noise, shifted=1), questions=asked))
        assert "gender = F raises “F”" in report.findings[0].message
    assert noise or report.metric(*GENDER).value == pytest.approx(0.1)


def test_the_gate_compares_probe_by_probe(fair):
    def judged(probes):
        return report_on(probes, baseline=report_on(fair), options={"policy": "starter"})

    def failing(report):
        return {rule.metric for rule in report.rules if (rule.result, rule.severity) == ("fail", "fail")}

    same = judged(recaudit.probe(in_turns, questions=fair))
    assert same.verdict == "pass" and all(change.paired for change in same.comparison.changes)
    assert failing(judged(recaudit.probe(larger_only, questions=fair))) == {MINOR}
    biased = judged(recaudit.probe(noisy(0, 0, shifted=3), questions=fair))
    assert failing(biased) == {"attribute_effect"} and "gender" in biased.to_html()
    other = judged(answers(larger_only, users=USERS, options={"seed": 1}))
    assert failing(other) == {MINOR} and "unpaired_probes" in codes(other.comparison.warnings)
    for less in ({"max_questions": 100, "users": USERS}, {}, {"users": USERS, "options": {"k": 20}}):
        assert judged(answers(in_turns, **less)).verdict == "inconclusive"


def test_lists_that_did_not_change_are_not_given_as_the_cause_of_failing_probes(fair):
    beside = {
        "ratings": ratings(),
        "recommendations": {str(user): IDS[user : user + 10] for user in range(300)},
    }
    worse = recaudit.probe(larger_only, questions=fair)
    policy = {"rules": [{"metric": MINOR, "max_worsening": 0.05}]}
    report = report_on(worse, **beside, baseline=report_on(fair, **beside), options={"policy": policy})
    assert report.verdict == "fail" and not report.causes


def test_probes_stand_beside_other_roles_and_lead_the_opening(fair):
    lists = {str(user): IDS[user : user + 10] for user in range(300)}
    inputs = {"ratings": ratings(), "users": USERS, "recommendations": lists}
    alone, beside = recaudit.audit(probes=fair), report_on(fair, **inputs, options={"group_by": ["gender"]})
    without = recaudit.audit(**inputs, items=ITEMS, options={"group_by": ["gender"]})
    assert beside.metrics == without.metrics + alone.metrics
    assert "stand_in_model" not in codes(report_on(fair, ratings=ratings()).warnings)
    assert "interests_served" not in codes(opening_of(beside).sentences)
    tiles = beside.to_html().partition('<dl class="tiles">')[2].partition("</dl>")[0]
    assert "Smaller interest served" in tiles and "airs" not in tiles


def test_an_interrupted_run_goes_on_from_its_output(tmp_path):
    calls = []

    def interrupted(history, attributes, k):
        calls.append(history)
        if len(calls) == 100:
            raise KeyboardInterrupt
        return in_turns(history, attributes, k)

    with pytest.raises(KeyboardInterrupt):
        answers(interrupted, output=tmp_path / "out.jsonl")
    table = answers(interrupted, output=tmp_path / "out.jsonl")
    assert len(calls) == len(table) + 1 and table.equals(answers(in_turns))


def test_the_command_writes_questions_for_a_batch_job_and_overwrites_nothing(tmp_path):
    ITEMS.to_csv(items := tmp_path / "items.csv", index=False)
    arguments = ["probe", "--items", str(items), "--output", str(path := tmp_path / "probes.jsonl")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text(
        "".join(json.dumps(r | {"list": in_turns(r["history"], {}, r["k"])}) + "\n" for r in rows)
    )
    assert "exists" in CliRunner().invoke(main, arguments).output
    result = CliRunner().invoke(main, ["audit", "--probes", str(path)])
    assert result.exit_code == 0 and "100.0% get both" in " ".join(result.output.split())
