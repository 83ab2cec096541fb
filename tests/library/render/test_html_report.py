import re
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

import recaudit
from recaudit.render.html import changes, wording
from recaudit.render.html.charts import metric_by_group
from recaudit.render.html.document import render_html
from recaudit.render.html.reading import in_words
from recaudit.report.changes import Change, Comparison
from recaudit.report.rows import GroupSize
from recaudit.studies.synthetic import demo_inputs
from recaudit_service.cli import main
from tests.support.pages import HOSTILE, text_of
from tests.support.samples import LISTS, SQUARE, as_csv, interactions, small_snapshot


def section(html, name):
    return re.search(rf'(?s)<section[^>]* id="{name}">.*?</section>', html)[0]


@pytest.fixture(scope="module")
def unfair():
    rules = [{"metric": "stereotyping", "each": "community", "max": 0.8}, {"metric": "coverage", "min": 0.01}]
    options = {"group_by": ["community"], "accessibility": {"items": 40}, "policy": {"rules": rules}}
    return recaudit.audit(**demo_inputs(users=4000), options=options)


@pytest.mark.slow
def test_it_opens_with_the_verdict_and_the_worst_served_group(unfair):
    html = unfair.to_html(model="feed", version="7")
    opening, value = (
        text_of(section(html, "verdict")),
        unfair.metric("stereotyping", {"community": "minority"}).value,
    )
    assert html.index("<section") == html.index(section(html, "verdict")) and "feed 7" in text_of(html)
    assert opening.startswith("Fail This version breaks its release policy.")
    assert (
        f"Stereotyping for community = minority is {value:.3f}. The policy asks for at most 0.8." in opening
    )
    assert "Worst served: users with community = minority 800 of 4,000 users" in opening


def test_it_sets_what_the_worst_group_likes_beside_what_it_is_shown(unfair):
    shares = next(
        e for e in unfair.stereotyping["category_shares"] if e["group"] == {"community": "minority"}
    )
    shown = text_of(section(unfair.to_html(), "interests"))
    assert "community = minority" in shown
    for side in ("liked_share", "list_share"):
        assert wording.number(shares["categories"][0][side], "coverage") in shown


def test_dots_and_intervals_stand_where_their_values_say(unfair):
    chart = ElementTree.fromstring(metric_by_group(unfair, "stereotyping", None))

    def marks(kind):
        return [mark for group in chart.iter() if group.get("class", "").startswith(kind) for mark in group]

    def left_of(mark):
        return float(re.match(r"translate\(([^,]+)", mark.get("transform"))[1])

    rows = [
        unfair.metric("stereotyping", group)
        for group in ({}, {"community": "majority"}, {"community": "minority"})
    ]
    zero, *strokes = marks("mark-rule role-mark")
    dots = [left_of(dot) - left_of(zero) for dot in marks("mark-symbol role-mark")[:3]]
    pixels = dots[0] / rows[0].value
    assert dots == pytest.approx([row.value * pixels for row in rows], abs=0.05)
    widths = [float(stroke.get("x2")) for stroke in strokes[:3]]
    assert widths == pytest.approx([np.ptp(row.interval) * pixels for row in rows], abs=0.05)


def test_it_refers_to_nothing_outside_itself(unfair):
    html = unfair.to_html()
    assert set(re.findall(r'(?:href|src)="([^#][^"]*)"', html)) == {"data:,"}
    assert not re.search(r"<script|@import|url\(", html)
    assert set(re.findall(r'href="#([^"]+)"', html)) <= set(re.findall(r' id="([^"]+)"', html))


def test_blocked_pairs_are_named_by_title_with_their_blockers():
    report = recaudit.audit(**small_snapshot())
    example = report.accessibility["inaccessible_examples"][0]
    titles = [item["title"] for item in example["items"] + example["blockers"][:3]]
    assert " ".join(titles) in text_of(section(report.to_html(), "pairs"))


@pytest.mark.slow
@pytest.mark.parametrize("label", [HOSTILE, "constructor", "__proto__", "a.b[0]'\"\\", "]]>&amp;{{7*7}}"])
def test_any_label_is_drawn_as_text(label):
    frames = small_snapshot()
    frames["users"] = frames["users"].replace("F", label).rename(columns={"gender": label})
    frames["items"] = frames["items"].assign(title=label, genres=[[label], ["Other"], ["Third"]] * 10)
    html = recaudit.audit(**frames, options={"group_by": [label]}).to_html(model=label)
    assert "<script" not in html
    for name in ("groups", "interests", "pairs"):
        charts = re.findall(r"(?s)<svg.*?</svg>", section(html, name))
        drawn = [text for chart in charts for text in ElementTree.fromstring(chart).itertext()]
        drawn += map(text_of, re.findall(r'<tr><th scope="row">.*?</th>', section(html, name)))
        assert any(text.startswith(label[:11]) for text in drawn), name


@pytest.mark.slow
def test_it_stays_under_a_megabyte_with_many_groups_and_long_names():
    frames, long = small_snapshot(items=80), "<&長>" * 250
    frames["items"] = frames["items"].assign(title=long, genres=[f"{n % 40}{long}" for n in range(80)])
    report = recaudit.audit(**frames, options={"remedies": ["category_calibration"]})
    groups = [{f"{key}{long}": f"{label}{long}"} for key in range(12) for label in range(200)]
    rows = [
        report.metric(name).model_copy(update={"group": group, "value": place / len(groups)})
        for name in ("stereotyping", "delta_gap")
        for place, group in enumerate(groups)
    ]
    worse = {"status": "compared", "before": 0, "after": 1, "change": 1, "worsening": 1}
    moved = [Change(name=row.name, subject="users", group=row.group, n=50, **worse) for row in rows]
    swollen = {
        "metrics": report.metrics + rows,
        "groups": [GroupSize(group=group, size=50) for group in groups],
        "comparison": Comparison(changes=moved),
    }
    html = report.model_copy(update=swollen).to_html()
    assert "worst 7 and best of 200" in html and len(html.encode()) < 1_000_000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inputs", "options", "says"),
    [
        ({"recommendations": interactions(LISTS)}, {}, "These inputs do not show how groups"),
        ({"item_embeddings": np.eye(2)}, {}, "Not measured in this audit"),
        (small_snapshot(), {"accessibility": {"levels": ["fold_in"]}}, "Not measured in this audit"),
        (small_snapshot(), {"accessibility": {"levels": []}, "sample_users": 40}, "describes a sample of"),
        ({"ratings": small_snapshot()["ratings"]}, {"policy": "starter"}, "stand-in"),
        (small_snapshot(users=3), {"k": 1}, "Groups of under 20 users have no values"),
    ],
)
def test_thin_inputs_give_a_report_that_says_what_is_missing(inputs, options, says):
    report = recaudit.audit(**inputs, options=options)
    text = text_of(report.to_html())
    assert says in text and all(in_words(skipped.reason)[1:] in text for skipped in report.skipped)


@pytest.mark.slow
def test_it_sets_each_remedys_gain_beside_its_cost():
    report = recaudit.audit(**small_snapshot(), options={"remedies": True})
    shown = section(report.to_html(), "remedies")
    assert shown.count("<svg") == 3
    for result in report.remedies["results"]:
        after, lost = wording.number(result["fairness"]["after"]), result["accuracy"]["lost"]
        assert f"{after} {wording.number(lost, 'coverage')}" in text_of(shown)


def test_it_answers_for_the_sets_that_were_asked_about():
    options = {"accessibility": {"sets": [["0", "1"], ["0", "2"]]}}
    shown = text_of(recaudit.audit(item_embeddings=SQUARE, options=options).to_html())
    asked = "Top 2, against the catalogue"
    assert f"Item 0 Item 1 {asked} Possible" in shown and f"Item 0 Item 2 {asked} Impossible Item" in shown


@pytest.mark.slow
def test_it_shows_what_changed_from_the_baseline(tmp_path):
    recaudit.audit(**small_snapshot(0), output_dir=tmp_path)
    report = recaudit.audit(**small_snapshot(1), baseline=tmp_path)
    gini = next(change for change in report.comparison.changes if change.name == "gini")
    shown = text_of(section(report.to_html(), "changes"))
    assert f"Gini {gini.before:.3f} {gini.after:.3f} {wording.change(gini.change)}" in shown
    assert f"{report.comparison.pairs.became_inaccessible} can no longer be a top 2" in shown


@pytest.mark.parametrize(
    ("change", "interval", "worsening", "trend"),
    [
        (0.1, (0.05, 0.15), 0.1, "worse"),
        (0.1, None, -0.1, "better"),
        (0.1, (-0.05, 0.25), 0.1, "unclear"),
        (-0.4, (-0.5, -0.3), 0.0, "unclear"),
        (0.0, (0.0, 0.0), 0.0, "same"),
        (None, None, None, "unknown"),
    ],
)
def test_a_change_is_called_better_or_worse_only_when_it_is(change, interval, worsening, trend):
    known = {"name": "delta_gap", "subject": "users", "status": "compared", "n": 50}
    assert changes.trend(Change(**known, change=change, interval=interval, worsening=worsening)) == trend


@pytest.mark.slow
def test_a_shared_report_holds_no_user_id():
    frames = small_snapshot()
    frames["user_embeddings"] = frames["user_embeddings"].iloc[5:]
    frames["users"]["email"] = frames["users"]["user_id"] + "@mail"
    rules = [{"metric": "stereotyping", "each": "email", "max": 0.5}]
    report = recaudit.audit(**frames, options={"group_by": ["email"], "policy": {"rules": rules}})
    assert "u7@mail" in render_html(report)
    assert not re.search(r"\bu\d+\b", text_of(render_html(report, shared=True)))


def test_numbers_are_not_rounded_into_something_else():
    assert [wording.number(share, "coverage") for share in (0, 1e-6, 0.99999, 1)] == [
        "0.0%",
        "<0.1%",
        ">99.9%",
        "100.0%",
    ]
    assert [wording.number(value) for value in (None, -1e-9, -0.25)] == ["–", "0.000", "−0.250"]


def test_the_command_writes_it_and_refuses_a_missing_folder_before_any_work(tmp_path):
    (vectors := tmp_path / "items.csv").write_bytes(as_csv(small_snapshot())["item_embeddings"])
    command = ["audit", "--item-embeddings", str(vectors), "--html"]
    assert CliRunner().invoke(main, [*command, str(tmp_path / "report.html")]).exit_code == 0
    assert "435 pairs of 30 examined items" in text_of((tmp_path / "report.html").read_text("utf-8"))
    refused = CliRunner().invoke(main, [*command, str(tmp_path / "absent" / "report.html")])
    assert refused.exit_code == 2 and "There is no folder" in refused.output
