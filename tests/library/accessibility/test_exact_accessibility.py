import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog, minimize
from scipy.spatial import ConvexHull

import recaudit
from recaudit.accessibility.certificates import Prover
from recaudit.accessibility.options import SetQuestion
from recaudit.accessibility.pool import numbered_pairs, pair_count
from recaudit.accessibility.solvers import exact
from tests.support.geometries import HARD, hard_vectors
from tests.support.samples import SQUARE


def examine(folder, vectors, biases=None, **options):
    report = recaudit.audit(
        item_embeddings=vectors, item_biases=biases, options={"accessibility": options}, output_dir=folder
    )
    pairs = pd.read_parquet(folder / "pairs.parquet").astype({"item_a": int, "item_b": int})
    with (folder / "prover.npz").open("rb") as file:
        return report, pairs, Prover.load(file)


def accessible(pairs):
    return {
        tuple(sorted(pair)) for pair in pairs.loc[pairs["exact"], ["item_a", "item_b"]].to_numpy().tolist()
    }


def by_linear_program(vectors, biases, members):
    """Maximises the lead of the members over the rivals, capped at 1."""
    rivals = [row for row in range(len(vectors)) if row not in members]
    rows = [[*(vectors[r] - vectors[m]), 1] for m in members for r in rivals]
    bounds = [biases[m] - biases[r] for m in members for r in rivals]
    free = [(None, None)] * vectors.shape[1]
    return (
        -linprog([0] * len(free) + [-1], rows, bounds, bounds=[*free, (None, 1)], method="highs").fun > 1e-7
    )


def check(certificate, vectors, biases):
    members, vectors = [int(item) for item in certificate.items], vectors.astype(float)
    near = 1e-8 * max(1, np.abs(vectors).max())
    if certificate.accessible:
        scores = vectors @ certificate.witness + biases
        assert scores[members].min() > np.delete(scores, members).max()
        return
    blockers = [int(item) for item in certificate.blockers]
    own, other = np.array(list(certificate.weights.values())), np.array(list(certificate.blockers.values()))
    assert min(*own, *other) >= 0 and own.sum() == pytest.approx(1) and other.sum() == pytest.approx(1)
    assert len(blockers) <= vectors.shape[1] + 1 and not set(blockers) & set(members)
    assert own @ vectors[members] == pytest.approx(other @ vectors[blockers], abs=near)
    assert other @ biases[blockers] >= own @ biases[members] - 1e-8


def test_the_papers_square_has_two_inaccessible_pairs(tmp_path):
    report, pairs, _ = examine(tmp_path, SQUARE)
    assert accessible(pairs) == {(0, 1), (1, 2), (2, 3), (0, 3)}
    assert report.metric("item_accessibility").value == 1


@pytest.mark.parametrize("count", [5, 12, 60])
def test_unit_vectors_in_three_dimensions_give_the_edges_of_their_hull(tmp_path, count):
    vectors = np.random.default_rng(count).normal(size=(count, 3))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    edges = {
        edge for face in ConvexHull(vectors).simplices for edge in combinations(sorted(face.tolist()), 2)
    }
    assert accessible(examine(tmp_path, vectors)[1]) == edges
    assert len(edges) == 3 * count - 6


@pytest.mark.slow
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize(("count", "dimensions"), [(8, 1), (14, 2), (16, 4), (18, 7), (6, 9)])
def test_verdicts_equal_a_linear_program_and_certificates_check(tmp_path, count, dimensions, biased):
    random = np.random.default_rng([count, dimensions])
    vectors, biases = random.normal(size=(count, dimensions)), random.normal(size=count) * biased
    _, pairs, prover = examine(tmp_path, vectors, biases if biased else None)
    for pair in pairs.itertuples():
        certificate = prover.certificate([str(pair.item_a), str(pair.item_b)])
        assert (
            pair.exact
            == certificate.accessible
            == by_linear_program(vectors, biases, [pair.item_a, pair.item_b])
        )
        assert pair.margin == pytest.approx(certificate.margin, abs=1e-5)
        assert pair.exact or not pair.fold_in
        check(certificate, vectors, biases)


def test_the_margin_is_the_distance_between_the_hulls(tmp_path):
    vectors = np.random.default_rng(1).normal(size=(9, 4))
    unit = np.linalg.norm(vectors - vectors.mean(axis=0), axis=1).mean()
    for pair in examine(tmp_path, vectors)[1].itertuples():
        sign = np.where(np.isin(np.arange(9), [pair.item_a, pair.item_b]), 1.0, -1.0)
        nearest = minimize(
            lambda w, sign=sign: np.sum(((w * sign) @ vectors) ** 2),
            np.full(9, 0.2),
            bounds=[(0, 1)] * 9,
            constraints={
                "type": "eq",
                "fun": lambda w, sign=sign: [w[sign > 0].sum() - 1, w[sign < 0].sum() - 1],
            },
            tol=1e-14,
        )
        assert pair.margin == pytest.approx(np.sqrt(nearest.fun) / unit, abs=1e-4)


def test_neither_twin_is_accessible_alone(tmp_path):
    report, _, prover = examine(tmp_path, np.vstack([SQUARE, SQUARE[0]]))
    assert [prover.certificate(items).accessible for items in (["0"], ["4"], ["0", "4"])] == [
        False,
        False,
        True,
    ]
    assert "tied_items" in [warning.code for warning in report.warnings]


def test_nothing_is_accessible_in_an_all_zero_model(tmp_path):
    report, _, _ = examine(tmp_path, np.zeros((5, 3)))
    assert report.metric("accessibility_exact").value == report.metric("accessibility_fold_in").value == 0


def test_fold_in_equals_the_least_squares_user(tmp_path):
    vectors = np.random.default_rng(2).normal(size=(25, 8))
    pairs = examine(tmp_path, vectors)[1]
    hat = vectors @ np.linalg.pinv(vectors)
    expected = [
        set(np.argsort(hat[a] + hat[b])[-2:]) == {a, b} for a, b in pairs[["item_a", "item_b"]].to_numpy()
    ]
    assert pairs["fold_in"].tolist() == expected and 0 < sum(expected) < len(expected)


@pytest.mark.slow
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("shape", HARD)
def test_hard_geometry_gets_verdicts_that_certificates_prove(tmp_path, shape, biased):
    vectors = hard_vectors(shape, 16)
    biases = np.random.default_rng(3).integers(-2, 3, len(vectors)) * float(biased)
    _, pairs, prover = examine(tmp_path, vectors, biases if biased else None)
    named = pairs[["item_a", "item_b"]].astype(str).to_numpy().tolist()
    for pair, certificate in zip(
        pairs.itertuples(), prover.certificates([SetQuestion(items=items) for items in named]), strict=True
    ):
        assert pair.exact == certificate.accessible
        assert pair.margin == pytest.approx(certificate.margin, abs=1e-5)
        check(certificate, vectors, biases)


@pytest.mark.slow
@pytest.mark.parametrize("biased", [False, True])
def test_verdicts_hold_among_more_rivals_than_a_shortlist_takes(tmp_path, biased):
    random = np.random.default_rng(4)
    vectors = random.normal(size=(1500, 12)) * random.lognormal(sigma=0.2, size=(1500, 1))
    biases, pool = random.normal(size=1500) * biased, np.argsort(-np.linalg.norm(vectors, axis=1))[:150:30]
    _, pairs, prover = examine(
        tmp_path, vectors, biases if biased else None, items=pool.astype(str).tolist(), rivals="catalog"
    )
    assert 0 < pairs["exact"].mean() < 1
    for pair in pairs.itertuples():
        certificate = prover.certificate([str(pair.item_a), str(pair.item_b)])
        assert pair.exact == by_linear_program(vectors, biases, [pair.item_a, pair.item_b])
        assert pair.margin == pytest.approx(certificate.margin, abs=1e-5)
        check(certificate, vectors, biases)


@pytest.mark.parametrize("biased", [False, True])
def test_the_compiled_solver_leaves_almost_nothing_to_the_slow_one(monkeypatch, biased):
    random, slow = np.random.default_rng(5), []
    for name in ("prove", "hull_distance"):
        real = getattr(exact, name)
        monkeypatch.setattr(exact, name, lambda *given, real=real: slow.append(1) or real(*given))
    solver = exact.ExactSolver(
        random.normal(size=(120, 10)), random.normal(size=120) if biased else None, np.arange(120)
    )
    answer = solver.solve({"pairs": numbered_pairs(np.arange(pair_count(120)), 120)})
    assert 0.2 < answer["exact"].mean() < 0.95
    assert len(slow) < 10


def test_an_item_inside_the_hull_of_others_can_still_be_second_to_one_of_those(tmp_path):
    _, pairs, _ = examine(tmp_path, np.vstack([SQUARE, 0.9 * SQUARE[0]]))
    assert {pair for pair in accessible(pairs) if 4 in pair} == {(0, 4), (3, 4)}


@pytest.mark.parametrize("size", [1, 3, 5, 11])
def test_sets_of_any_size_equal_a_linear_program(tmp_path, size):
    random = np.random.default_rng(size)
    vectors = random.normal(size=(14, 5))
    sets = [random.choice(14, size, replace=False).tolist() for _ in range(12)]
    report, _, prover = examine(tmp_path, vectors, sets=sets)
    for members, proof in zip(sets, report.accessibility["sets"], strict=True):
        assert [item["id"] for item in proof["items"]] == [str(member) for member in members]
        assert proof["accessible"] == by_linear_program(vectors, np.zeros(14), members)
        check(prover.certificate([str(member) for member in members]), vectors, np.zeros(14))


def test_a_second_user_vector_frees_the_squares_diagonals(tmp_path):
    assert examine(tmp_path, SQUARE)[0].metric("accessibility_multi_vector").value == 1


def test_a_second_user_vector_needs_both_items_to_score_above_zero(tmp_path):
    report, pairs, _ = examine(tmp_path, np.array([[1.0, 0], [3, 2], [3, -2], [4, 0]]))
    assert report.metric("item_accessibility").value == 1
    assert accessible(pairs) == {(0, 1), (0, 2), (1, 3), (2, 3)}
    assert report.metric("accessibility_multi_vector").value == pytest.approx(5 / 6)


def test_the_check_in_the_docs_accepts_certificates_and_refuses_forged_ones(tmp_path):
    page, names = (Path(__file__).parents[3] / "docs/accessibility.md").read_text(), {}
    exec(next(code for code in re.findall(r"```python(.*?)```", page, re.S) if "def check" in code), names)
    random = np.random.default_rng(6)
    vectors, biases, ids = random.normal(size=(9, 2)), random.normal(size=9), list("012345678")
    _, pairs, prover = examine(tmp_path, vectors, biases)
    assert 0 < pairs["exact"].mean() < 1
    for certificate in prover.certificates([SetQuestion(items=pair) for pair in combinations(ids, 2)]):
        given = certificate.model_dump(), pd.DataFrame(vectors, ids), pd.Series(biases, ids)
        assert names["check"](*given)
        others = [item for item in ids if item not in certificate.items][:2]
        assert not names["check"](given[0] | {"items": others}, *given[1:])
