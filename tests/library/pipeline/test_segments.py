import numpy as np
import pandas as pd
import pytest

from recaudit import InputError, audit
from recaudit.render.text import render_text
from tests.support.partitions import shop

MARKETS = ("DE", "SE")
OPTIONS = {"group_by": ["club"], "min_group_size": 5, "k": 5, "accessibility": {"items": 6}}
WATCHED = OPTIONS | {"watch_categories": ["Jazz"]}
SPLIT = {"split_by": "market"}
MODELS = {
    "lists": ["recommendations"],
    "vectors": ["user_embeddings", "item_embeddings"],
    "stand-in": [],
}


def two_markets(model, seed=0):
    """Sweden sells fewer items, has one that is out of stock, and names a genre in its own way."""
    inputs = {
        role: frame
        for role, frame in shop(seed).items()
        if role in ("ratings", "holdout", "users", "items", *MODELS[model])
    }
    users = pd.DataFrame({"user_id": np.arange(300) * 7 + 1000}).merge(inputs["users"], how="left")
    inputs["users"] = users.assign(market=np.where(users.index % 3, "DE", "SE"))
    items = inputs["items"].assign(market="DE", eligible=True)
    swedish = items[items.item_id % 7 > 0].assign(market="SE", eligible=lambda rows: rows.item_id != 1)
    inputs["items"] = pd.concat([items, swedish.replace({"genres": {"Horror": "Skräck"}})])
    return inputs


def files_of(inputs, market, members=None):
    members = inputs["users"].user_id[inputs["users"].market == market] if members is None else members

    def own(frame):
        if "market" in frame:
            return frame[frame.market == market].drop(columns="market")
        return frame[frame.user_id.isin(members)] if "user_id" in frame else frame

    return {role: own(frame) for role, frame in inputs.items()}


def values(report, scope=None):
    scope = (scope or {}).items()
    return {
        (row.name, frozenset(row.group.items() - scope), part): number
        for row in report.metrics
        if scope <= row.group.items()
        for part, number in enumerate([row.value, row.n, *(row.interval or ())])
    }


def in_partitions(monkeypatch):
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "3000")


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lists", "vectors", "stand-in"])
def test_a_segment_equals_an_audit_of_its_own_files(model, monkeypatch):
    inputs = two_markets(model)
    together = audit(**inputs, options=WATCHED | SPLIT)
    for market in MARKETS:
        alone = audit(**files_of(inputs, market), options=WATCHED)
        assert values(together, {"market": market}) == pytest.approx(values(alone))
    users = together.table("users")
    shown = set(users["items"][users["group:market"] == "SE"].explode().dropna().astype(int))
    assert shown and not any(item % 7 == 0 or item == 1 for item in shown)
    assert together.metric("ndcg").value == pytest.approx(users.ndcg.mean())
    assert together.metric("coverage").value == users["items"].explode().nunique() / 58
    if model == "vectors":
        unsplit = audit(**inputs | {"items": files_of(inputs, "DE")["items"]}, options=OPTIONS)
        assert together.metric("accessibility_margin") == unsplit.metric("accessibility_margin")
    assert render_text(together) and together.to_html()
    if model != "stand-in":
        in_partitions(monkeypatch)
        assert values(audit(**inputs, options=WATCHED | SPLIT)) == pytest.approx(values(together))


@pytest.mark.slow
@pytest.mark.parametrize("is_split", [False, True])
def test_lists_name_the_segments_and_a_user_may_be_in_both_or_none(is_split, monkeypatch):
    inputs, other = two_markets("lists"), shop(1)["recommendations"]
    lists = inputs["recommendations"]
    swedish = other[(other.user_id % 2 == 0) & (other.item_id % 7 > 0) & (other.item_id < 58)]
    inputs["recommendations"] = pd.concat(
        [lists[lists.user_id < 2500].assign(market="DE"), swedish.assign(market="se")]
    )
    inputs["users"] = inputs["users"].drop(columns="market")
    if is_split:
        in_partitions(monkeypatch)
    together = audit(**inputs, options=WATCHED | SPLIT)
    alone = files_of(inputs, "SE", swedish.user_id) | {"recommendations": swedish}
    assert values(together, {"market": "se"}) == pytest.approx(values(audit(**alone, options=WATCHED)))
    users = together.table("users")
    assert users.user_id.is_unique and len(users) == together.data["users"]
    several = {warning.code: warning.count for warning in together.warnings}["users_in_several_segments"]
    assert (users["group:market"] == "(several)").sum() == several > 50
    assert together.metric("served_share", {"market": None}).value == 0
    assert together.metric("served_share").value < 0.9
    assert "where" not in together.provenance["reading"]["recommendations"]["rows_dropped"]


@pytest.mark.slow
def test_the_gate_names_the_market_and_the_group():
    inputs, options = two_markets("vectors"), OPTIONS | SPLIT | {"policy": "starter", "group_by": []}
    del inputs["items"]["genres"]
    before = audit(**inputs, options=options)
    again = audit(**inputs, options=options, baseline=before)
    assert again.verdict == "pass" and again.certificate(["2", "3"]).accessible is not None
    paired = [c for c in again.comparison.changes if c.name == "ndcg" and c.group == {"market": "SE"}]
    assert [change.paired for change in paired] == [True]
    harmed = inputs["users"].query("market == 'SE' and club == 'Blue'").user_id
    vectors = inputs["user_embeddings"]
    inputs["user_embeddings"] = vectors[~vectors.user_id.isin(harmed)]
    after = audit(**inputs, options=options, baseline=before)
    assert after.verdict == "fail"
    assert after.rules[0].group == after.causes[0].group == {"market": "SE", "club": "Blue"}


@pytest.mark.parametrize("model", ["vectors", "stand-in"])
@pytest.mark.slow
def test_a_market_that_the_model_does_not_know_is_unserved(model):
    inputs = two_markets(model)
    swedes = inputs["users"].user_id[inputs["users"].market == "SE"]
    for role in inputs.keys() & {"ratings", "user_embeddings"}:
        inputs[role] = inputs[role][~inputs[role].user_id.isin(swedes)]
    report = audit(**inputs, options=OPTIONS | SPLIT)
    assert report.metric("served_share", {"market": "SE"}).value == 0
    assert report.metric("served_share").value < 0.8


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"split_by": "country", "where": {"items": {"market": "DE"}}}, "neither recommendations nor users"),
        (SPLIT | {"where": {"items": {"market": "DE"}}}, "no row for the segment 'SE'"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(InputError, match=words):
        audit(**two_markets("lists"), options=options)
