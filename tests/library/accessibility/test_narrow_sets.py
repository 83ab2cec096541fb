"""Models whose items differ by little more than rounding, and the solver that settles them."""

import numpy as np
import pytest

import recaudit
from recaudit.accessibility.pool import numbered_pairs, pair_count
from recaudit.accessibility.solvers import exact, nearest
from recaudit.accessibility.solvers.geometry import margin_points
from recaudit.accessibility.solvers.proofs import Refutation, hull_distance, prove
from recaudit.accessibility.ties import count_near_twins
from tests.support.geometries import HARD, hard_vectors


def sparse_model(count=150, dimensions=12):
    """Like ALS in float32: each item is the sum of its one or two raters, but for the last digits."""
    random = np.random.default_rng(0)
    raters = np.vstack([random.normal(size=(20, dimensions)), np.zeros((20, dimensions))])
    sums = raters[random.integers(20, size=count)] + raters[random.integers(40, size=count)]
    return (sums * random.normal(1, 1e-7, sums.shape)).astype(np.float32)


def assert_equal_to_nnls(vectors, biases, pairs):
    pool = np.arange(len(vectors))
    solver, points = exact.ExactSolver(vectors, biases, pool), margin_points(vectors, biases, pool)
    solver.settle_items(pool)
    answer = solver.solve({"pairs": pairs})
    for pair, accessible, margin in zip(pairs, answer["exact"], answer["margin"], strict=True):
        assert accessible != isinstance(prove(solver.geometry, pair), Refutation)
        assert margin == pytest.approx(accessible * hull_distance(points, biases is not None, pair), abs=1e-5)
    return solver, answer["exact"]


@pytest.mark.slow
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("shape", HARD)
def test_alone_it_gives_the_verdicts_and_margins_of_nnls(monkeypatch, shape, biased):
    monkeypatch.setattr(nearest, "_solve_all", lambda *_: None)
    biases = np.random.default_rng(3).integers(-2, 3, 12).astype(float) if biased else None
    pairs = numbered_pairs(np.arange(pair_count(12)), 12)
    solver, _ = assert_equal_to_nnls(hard_vectors(shape, 12), biases, pairs)
    assert solver.count_hard(pairs) == 0 or shape == "all but rank deficient"


@pytest.mark.slow
@pytest.mark.parametrize("biased", [False, True])
def test_a_sparsely_rated_model_leaves_nothing_to_the_slow_solver(monkeypatch, biased):
    vectors = sparse_model()
    biases = np.abs(vectors[:, 0]) if biased else None
    pairs = numbered_pairs(np.arange(0, pair_count(150), 37), 150)
    solver, accessible = assert_equal_to_nnls(vectors, biases, pairs)
    assert 0 < accessible.mean() < 1 and solver.count_hard(pairs) == 0
    monkeypatch.setattr(nearest, "settle_stalled", lambda *_: None)
    assert solver.count_hard(pairs) > 0


def test_near_twins_are_counted_apart_from_twins_and_from_items_with_other_biases():
    vectors = np.random.default_rng(0).normal(size=(50, 6))
    vectors[1], vectors[3] = vectors[0] * (1 + 1e-9), vectors[2]
    assert count_near_twins(vectors, None) == 2
    assert count_near_twins(vectors, np.arange(50.0)) == 0


def test_the_report_says_when_pairs_are_possible_only_by_a_hair():
    report = recaudit.audit(item_embeddings=sparse_model(), options={"accessibility": {"items": 40}})
    (warning,) = [warning for warning in report.warnings if warning.code == "nearly_tied_items"]
    messages = {finding.code: finding.message for finding in report.findings}
    assert f"{warning.count} items all but share a vector" in messages["catalog_pairs"]
    assert messages["fragile_pairs"].startswith(f"{report.metric('accessibility_fragile').value:.1%}")
