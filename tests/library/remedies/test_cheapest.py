import pytest

from recaudit import audit, judge, rerank
from recaudit.render.markdown import render_markdown
from recaudit.render.text import render_text
from tests.support.partitions import shop
from tests.support.samples import as_csv

pytestmark = pytest.mark.slow

INPUTS = {
    role: frame for role, frame in shop(1).items() if role in ("ratings", "recommendations", "items", "users")
}
OPTIONS = {"k": 5, "group_by": ["club"], "min_group_size": 5, "watch_categories": ["Jazz"]}
REMEDY, STRENGTHS = "category_calibration", [0.1, 0.5, 1.0]
TRIED = {"remedies": [{"name": REMEDY, "strengths": STRENGTHS}]}


def policy(*rules):
    return OPTIONS | {"policy": {"rules": list(rules)}}


@pytest.fixture(scope="module")
def remedied():
    return {
        strength: INPUTS
        | {"recommendations": rerank(remedy=REMEDY, strength=strength, options=OPTIONS, **INPUTS)}
        for strength in STRENGTHS
    }


@pytest.mark.parametrize("rows", [10**6, 2500])
def test_the_named_strength_is_the_least_whose_lists_pass_a_searched_change_rule(remedied, monkeypatch, rows):
    baseline = audit(**remedied[0.5], options=OPTIONS)
    options = policy(
        {"metric": "miscalibration", "max_worsening": 0.005, "each": "*", "search": 2, "unsure": "skip"},
        {"metric": "shown_rate", "group": {"@category": "Jazz"}, "min": 0.01},
    )
    verdicts = [audit(**inputs, options=options, baseline=baseline).verdict for inputs in remedied.values()]
    assert verdicts[:2] == ["fail", "pass"]
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", str(rows))
    report = audit(**INPUTS, options=options | TRIED, baseline=baseline)
    assert report.verdict == "fail" and report.remedies["cheapest"]["strength"] == 0.5
    for text in (render_text(report), render_markdown(report, "feed")):
        assert f"{REMEDY} at strength 0.5".replace("_", " ") in text.replace("_", " ")
    assert "cheapest" not in judge(report, {"rules": [{"metric": "coverage", "min": 0}]}).remedies


def test_a_remedy_that_breaks_another_rule_does_not_pass(remedied, tmp_path):
    before, after = audit(**INPUTS, options=OPTIONS), audit(**remedied[0.5], options=OPTIONS)
    assert after.metric("gini").value != before.metric("gini").value
    mended = {"metric": "miscalibration", "max": after.metric("miscalibration").interval[1] + 0.005}
    held = {"metric": "gini", "min": before.metric("gini").value, "max": before.metric("gini").value}
    assert audit(**INPUTS, options=policy(mended) | TRIED).remedies["cheapest"]["remedy"] == REMEDY
    cheapest = audit(**INPUTS, options=policy(mended, held) | TRIED, output_dir=tmp_path).remedies["cheapest"]
    assert (
        cheapest["remedy"] is None
        and "No remedy passes" in cheapest["message"]
        and "gini" in cheapest["message"]
    )
    assert all(path.is_file() for path in tmp_path.iterdir())


def test_a_first_version_is_told_its_remedy_though_nothing_can_be_compared(remedied):
    reached = audit(**remedied[1.0], options=OPTIONS).metric("miscalibration").interval[1]
    options = policy({"metric": "miscalibration", "max": reached + 1e-6, "max_worsening": 0.1})
    cheapest = audit(**INPUTS, options=options | TRIED).remedies["cheapest"]
    assert cheapest["remedy"] == REMEDY and "were not judged" in cheapest["message"]


def test_nothing_is_named_when_no_rule_fails():
    assert (
        "cheapest" not in audit(**INPUTS, options=policy({"metric": "coverage", "min": 0}) | TRIED).remedies
    )


def test_the_service_names_it_too_and_stores_no_trial(service, tmp_path):
    options = policy({"metric": "miscalibration", "max": 0}) | TRIED
    audit_id = service.audit(as_csv(INPUTS), options)["id"]
    found = service.get(f"/v1/audits/{audit_id}/report")["remedies"]["cheapest"]
    assert found == audit(**INPUTS, options=options).remedies["cheapest"]
    stored = list(service.backend.settings.data_dir.rglob("users.parquet"))
    assert stored and not [path for path in stored if "trials" in path.parts]
