import numpy as np
import pytest

from recaudit.accessibility.solvers.fold_in import fold_in_of
from tests.support.geometries import HARD, hard_vectors


def failing_by_definition(vectors, pool):
    vectors = vectors.astype(float)
    hat = vectors @ np.linalg.pinv(vectors, rcond=1e-3)
    pairs = pool[np.column_stack(np.triu_indices(len(pool), 1))]
    scores = hat[pairs[:, 0]] + hat[pairs[:, 1]]
    own = np.take_along_axis(scores, pairs, axis=1).min(axis=1)
    np.put_along_axis(scores, pairs, -np.inf, axis=1)
    return pairs, own <= scores.max(axis=1) + 1e-12


def assert_both_ways_equal_the_definition(vectors, pool):
    (pairs, failing), fold_in = failing_by_definition(vectors, pool), fold_in_of(vectors)
    assert (fold_in.failures(pool)[np.triu_indices(len(pool), 1)] == failing).all()
    assert (fold_in.passes(pairs) != failing).all()
    return failing


@pytest.mark.parametrize("shape", HARD)
def test_hard_geometry_equals_the_definition(shape):
    assert_both_ways_equal_the_definition(hard_vectors(shape, 70), np.arange(70))


@pytest.mark.parametrize(("count", "dimensions", "step"), [(130, 16, 1), (260, 24, 1), (3000, 28, 37)])
def test_pools_of_several_blocks_among_any_rivals_equal_the_definition(count, dimensions, step):
    vectors = np.random.default_rng(count).normal(size=(count, dimensions))
    assert 0.1 < assert_both_ways_equal_the_definition(vectors, np.arange(0, count, step)).mean() < 0.9


def test_a_lead_too_small_for_float32_is_decided_in_float64():
    vectors = np.vstack([np.eye(3), [[1 - 1e-9, 0, 0], [0, 0, 1]]])
    vectors[1, 1] = 0.5
    vectors = np.vstack([vectors, [0, 0.5 - 1e-9, 0]])
    failing = assert_both_ways_equal_the_definition(vectors, np.array([0, 1, 3, 5]))
    assert failing.tolist() == [False, False, True, True, False, True]
