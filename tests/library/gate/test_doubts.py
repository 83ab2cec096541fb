"""What a doubt spoils is withheld, and never judged or compared."""

import numpy as np
import pandas as pd
import pytest

from recaudit import audit
from recaudit.render.text import render_text
from tests.support.samples import vectors

LENIENT = {"unsure": "skip", "optional": True}


def snapshot(is_shuffled, users=40):
    random = np.random.default_rng(0)
    tastes, items = random.normal(size=(users, 4)), random.normal(size=(60, 4))
    best = np.argsort(-tastes @ items.T)[:, :10]
    rated, held = (
        pd.DataFrame({"user_id": np.arange(users).repeat(5), "item_id": best[:, start::2].ravel()})
        for start in (0, 1)
    )
    return {
        "ratings": rated,
        "holdout": held,
        "user_embeddings": vectors("user", np.roll(np.arange(users), is_shuffled), tastes),
        "item_embeddings": vectors("item", range(60), items),
        "items": pd.DataFrame({"item_id": range(60), "genre": np.resize(["Drama", "Comedy", "Horror"], 60)}),
    }


def test_vectors_in_another_order_than_their_ids_give_no_figure_and_no_pass(tmp_path):
    policy = {"rules": [{"metric": "ndcg", "min": 0, "each": "*", "search": 2, **LENIENT}]}
    report = audit(**snapshot(True), options={"policy": policy}, output_dir=tmp_path)
    assert {(row.value, row.interval, row.doubt) for row in report.metrics} == {
        (None, None, "scores_at_chance")
    }
    assert (report.verdict, report.rules[0].result) == ("inconclusive", "inconclusive")
    assert report.metric("ndcg").reason == report.rules[0].reason in report.caveats
    assert not any(finding.metric for finding in report.findings) and "ndcg" not in report.table("users")
    assert all("order of the vectors" in text for text in (report.to_html(), render_text(report)))
    assert audit(**snapshot(False), options={"policy": policy}).verdict == "pass"


@pytest.mark.parametrize("is_baseline_shuffled", [False, True])
def test_a_spoiled_metric_is_not_compared_on_either_side(tmp_path, is_baseline_shuffled):
    audit(**snapshot(is_baseline_shuffled), output_dir=tmp_path)
    report = audit(**snapshot(not is_baseline_shuffled), baseline=tmp_path, options={"policy": "starter"})
    assert report.verdict == "inconclusive"
    assert not [change for change in report.comparison.changes if change.status == "compared"]
    assert report.to_html()


def test_a_doubt_spoils_only_its_own_metrics():
    inputs = snapshot(False)
    del inputs["holdout"]
    report = audit(**inputs, options={"holdout_share": 0.4})
    assert {row.name for row in report.metrics if row.doubt} == {"precision", "recall", "ndcg"}
    assert report.metric("coverage").value > 0


def test_a_doubt_that_has_been_checked_is_a_note():
    policy = {"rules": [{"metric": "ndcg", "min": 0}]}
    report = audit(**snapshot(True), options={"policy": policy, "accept_doubts": ["scores_at_chance"]})
    assert report.verdict == "pass" and report.metric("ndcg").value < 0.3
