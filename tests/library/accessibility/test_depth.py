import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recaudit
from recaudit.accessibility import unreachable
from recaudit.accessibility.certificates import Prover
from recaudit.accessibility.solvers import depth
from recaudit.accessibility.solvers.crowd import proved_shares
from recaudit.accessibility.solvers.geometry import geometry_of
from recaudit.accessibility.solvers.point_index import index_points
from tests.support.geometries import hard_vectors

DOCS = Path(__file__).parents[3] / "docs/accessibility.md"


@pytest.fixture(scope="module")
def check():
    names = {}
    exec(
        next(
            code for code in re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.S) if "def check" in code
        ),
        names,
    )
    return names["check"]


def prover_of(vectors, biases=None):
    ids, rows = pd.Index([str(row) for row in range(len(vectors))]), np.arange(len(vectors))
    frames = pd.DataFrame(vectors, ids), pd.Series(0.0 if biases is None else biases, ids)
    return Prover(ids, vectors, biases, (), rows[:10], rows[:10]), frames


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize(
    "shape", ["twins", "near twins", "grid", "collinear", "zero vectors", "rank deficient"]
)
def test_the_docs_checker_accepts_both_kinds_of_proof(check, shape, biased):
    vectors = hard_vectors(shape, 90)
    prover, frames = prover_of(vectors, np.random.default_rng(1).normal(size=90) if biased else None)
    asked = [
        (["3"], 1),
        (["4"], 3),
        (["20"], 2),
        (["50"], 4),
        (["7", "30"], 3),
        (["1", "2", "40"], 5),
        (["9"], 70),
    ]
    proofs = [prover.certificate(items, within, "catalog").model_dump() for items, within in asked]
    settled = [proof for proof in proofs if proof["accessible"] is not None]
    assert {proof["accessible"] for proof in settled} == {True, False}
    assert all(check(proof, *frames) for proof in settled)


def test_the_docs_checker_refuses_forged_proofs(check):
    prover, frames = prover_of(np.arange(21.0)[:, None])
    never, can = (prover.certificate(["10"], within, "catalog").model_dump() for within in (10, 11))
    assert (never["accessible"], can["accessible"]) == (False, True)
    assert check(never, *frames) and check(can, *frames)
    assert not check(never | {"within": 11}, *frames)
    assert not check(never | {"refutations": never["refutations"][:1] * 10}, *frames)
    assert not check(can | {"within": 10}, *frames)


def heavy_tailed(count, dimensions, seed):
    """Like a trained model: a few long vectors, and many short ones inside them."""
    random = np.random.default_rng(seed)
    return random.normal(size=(count, dimensions)) * random.lognormal(0, 0.7, (count, 1))


def crowded(biased, items=("0",)):
    vectors = heavy_tailed(150, 12, 0)
    vectors[:2] *= 0.25 / np.linalg.norm(vectors[:2], axis=1, keepdims=True)
    biases = np.append([0, 0], np.random.default_rng(1).normal(0, 0.5, 148)) if biased else None
    prover, frames = prover_of(vectors, biases)
    return prover.certificate(list(items), 12, "catalog").model_dump(), frames


@pytest.mark.parametrize(
    ("biased", "items"), [(False, ["0"]), pytest.param(True, ["0", "1"], marks=pytest.mark.slow)]
)
def test_a_crowd_proves_more_than_there_are_separate_refutations(check, biased, items):
    proof, frames = crowded(biased, items)
    assert proof["accessible"] is False and proof["refutations"] is None
    assert check(proof, *frames)


@pytest.mark.slow
def test_the_docs_checker_refuses_forged_crowds(check):
    proof, (vectors, biases) = crowded(False)
    behind = [item for item in proof["blockers"] if vectors.loc[item, 0] < vectors.loc["0", 0]]
    heavy = {item: weight / 2 + (item == behind[0]) / 2 for item, weight in proof["blockers"].items()}
    for forged in ({"within": 60}, {"blockers": dict.fromkeys(behind, 1 / len(behind))}, {"blockers": heavy}):
        assert not check(proof | forged, vectors, biases)
    assert not check(proof, vectors, biases + (biases.index == "0"))


def test_no_direction_gives_a_rival_more_than_its_proved_share_whatever_the_factors():
    random = np.random.default_rng(0)
    offsets = random.normal(size=(40, 3))
    leads = np.maximum(random.normal(size=(5000, 3)) @ offsets.T, 0)
    reached = (leads / leads.sum(axis=1, keepdims=True)).max(axis=0)
    for factors in (random.random((40, 40)), (offsets @ offsets.T > 0).astype(float)):
        shares = proved_shares(offsets, factors)
        assert (shares >= reached).all()
    assert np.median(shares) < 0.5


@pytest.mark.parametrize("biased", [False, True])
def test_annealing_finds_lists_that_the_peeled_direction_misses(check, monkeypatch, biased):
    biases = np.random.default_rng(1).normal(0, 0.3, 600) if biased else None
    prover, frames = prover_of(heavy_tailed(600, 16, 0), biases)
    geometry = geometry_of(prover.vectors, biases)
    index = index_points(geometry.white)

    def listed():
        depths = {item: depth.depth_of(geometry, index, np.array([item]), 6) for item in range(30)}
        return {item: found.witness for item, found in depths.items() if found.witness is not None}

    witnesses = listed()
    for item, witness in witnesses.items():
        assert check({"items": [str(item)], "within": 6, "accessible": True, "witness": witness}, *frames)
    monkeypatch.setattr(depth, "anneal", lambda around, view, spare: view)
    assert listed().keys() < witnesses.keys()


@pytest.mark.slow
def test_in_a_plane_the_proved_items_are_those_that_a_sweep_never_lists(tmp_path):
    vectors, k = np.random.default_rng(2).normal(size=(80, 2)), 4
    gaps = (vectors[:, None] - vectors)[np.triu_indices(80, 1)]
    turns = np.sort(
        np.concatenate([np.arctan2(*gaps.T[::-1]) + side * np.pi / 2 for side in (1, -1)]) % (2 * np.pi)
    )
    between = (turns + np.append(turns[1:], turns[0] + 2 * np.pi)) / 2
    reached = np.unique(np.argsort(-np.column_stack([np.cos(between), np.sin(between)]) @ vectors.T)[:, :k])
    items = {
        "item_id": range(80),
        "provider": np.where(np.isin(range(80), reached), "outer", "inner"),
        "genres": "A",
    }
    options = {"k": k, "accessibility": {"items": 5}}
    report = recaudit.audit(
        item_embeddings=vectors,
        item_ids=list(range(80)),
        items=pd.DataFrame(items),
        options=options,
        output_dir=tmp_path,
    )
    table = (
        pd.read_parquet(tmp_path / "items.parquet").astype({"item_id": int}).set_index("item_id").sort_index()
    )
    proved, found = table["unreachable"], report.accessibility["unreachable"]
    assert table["in_pool"].sum() == 5
    assert not proved[reached].any() and proved.drop(reached).all()
    assert found["open"] == proved.isna().sum() <= 6
    assert report.metric("items_unreachable").value == proved.sum() / 80 == found["by_category"][0]["share"]
    shares = {entry["name"]: entry["share"] for entry in found["by_provider"]}
    assert shares == {"inner": proved.sum() / (80 - len(reached)), "outer": 0}
    assert "Items that are never in a top 4" in report.to_html()


def test_an_item_that_gets_through_because_its_blockers_were_seen_is_not_counted():
    model = {"item_embeddings": [[-1], [0], [1]], "item_ids": list("abc"), "user_embeddings": {"u": [2.0]}}
    shown = [recaudit.audit(**model, ratings={"u": [seen]}, options={"k": 1}) for seen in "ac"]
    assert [report.metric("items_unreachable").value for report in shown] == [1 / 3, 0]
    (finding,) = (each for each in shown[0].findings if each.code == "unreachable_items")
    assert "top 1 against the whole catalogue. Hiding a user's seen items can still" in finding.message


def test_a_large_catalogue_is_sampled_by_size(monkeypatch):
    monkeypatch.setattr(unreachable, "BUDGET", 0)
    vectors = np.arange(100.0)[:, None]
    sampled, whole = (
        recaudit.audit(item_embeddings=vectors, options={"accessibility": {"items": items}}).metric(
            "items_unreachable"
        )
        for items in (2, "all")
    )
    assert (whole.value, whole.n, whole.interval) == (0.8, 100, None)
    assert sampled.n == unreachable.FEWEST_ITEMS and sampled.interval[0] < 0.8 < sampled.interval[1]


def test_sets_take_a_list_length_and_rivals():
    pair = ["3", "4"]
    sets = [
        pair,
        {"items": pair, "rivals": "catalog"},
        *({"items": pair, "rivals": "catalog", "within": n} for n in (3, 5)),
    ]
    options = {"accessibility": {"items": ["3", "4", "5"], "sets": sets}}
    report = recaudit.audit(item_embeddings=np.arange(9.0)[:, None], options=options)
    assert [proof["accessible"] for proof in report.accessibility["sets"]] == [True, False, False, True]
    assert "Top 5, against the catalogue" in report.to_html()
    with pytest.raises(recaudit.InputError, match="within must be at least"):
        recaudit.audit(
            item_embeddings=[[0], [1]],
            options={"accessibility": {"sets": [{"items": ["0", "1"], "within": 1}]}},
        )
