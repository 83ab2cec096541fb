"""What a product manager reads: the opening and the Markdown summary."""

import re

import pytest

import recaudit
from recaudit.render.html.charts import served_pairs
from recaudit.render.html.reading import in_words
from recaudit.render.markdown import render_markdown
from tests.support.gates import BY_GENDER, version
from tests.support.pages import text_of


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """A first version, a worse one, a better one, and one that cannot be compared."""
    good, bad = (tmp_path_factory.mktemp(name) for name in ("good", "bad"))
    options = BY_GENDER | {"policy": "starter"}
    return [
        recaudit.audit(**version(), options=options, output_dir=good),
        recaudit.audit(**version(1, narrow=True), options=options, baseline=good, output_dir=bad),
        recaudit.audit(**version(2), options=options, baseline=bad),
        recaudit.audit(**version(2), options={"policy": "starter", "k": 3}, baseline=good),
    ]


@pytest.mark.slow
def test_they_hold_no_code_names_and_no_riddles(reports):
    for report in reports:
        opening = text_of(report.to_html().partition('<section id="rules">')[0])
        for text in (opening, render_markdown(report, "feed")):
            assert not re.findall(r"\w+\\?_\w+|options\.|\bndcg\b|could hide|did not worsen", text)
            assert text.count("too few users to tell") <= 1


def test_a_summary_has_three_places_to_look(reports):
    shown = render_markdown(reports[1], "feed").partition("<details>")[0]
    places = ["What is wrong, and why", "What was not checked", "How the files were read"]
    headings = re.findall("### (.*)", shown)
    assert headings == places[: max(2, len(headings))] and "Stereotyping for gender = F" in shown


def test_a_rise_is_an_improvement_and_a_groups_figure_names_its_group(reports):
    risen = [rule for rule in reports[2].rules if rule.kind == "max_worsening" and (rule.value or 0) < 0]
    assert risen and all(" improved " in rule.message for rule in risen)
    worst = round(reports[0].metric("stereotyping", {"gender": "F"}).value, 3)
    unsure = {"rules": [{"metric": "stereotyping", "group": {"gender": "F"}, "max": worst, "unsure": "skip"}]}
    report = recaudit.judge(reports[0], unsure)
    assert report.rules[0].result == "not_judged"
    assert re.search(
        r"\| not judged \| Stereotyping at most \S+ \| gender = ", render_markdown(report, "feed")
    )


def test_users_own_words_are_left_as_they_are():
    text = "my_file.csv and s3://a_b/c_d hold “delta_gap”, column 'user_id', for plan_type = free_trial."
    assert in_words(text) == text
    assert in_words("options.k is 3. It lacks delta_gap.") == "The list length is 3. It lacks ΔGAP."


def test_both_names_of_a_long_pair_are_drawn_whole():
    names = ["Adventure stories for the whole family circle", "Action films with car chases and explosions"]
    chart = served_pairs([(names, 0.9, 0.4), (["War", "Sport"], 0.8, 0.5)])
    assert f">{names[0]}</text>" in chart and f">and {names[1]}</text>" in chart
