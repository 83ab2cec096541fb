import numpy as np
import pytest
from scipy import sparse

from recaudit.data.snapshot import Vectors
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel
from tests.support.geometries import HARD, hard_vectors


def assert_equals_a_full_sort(users, items, k, biases=None, seen_share=0.0):
    """Items get the odd numbers, as when others have no vector."""
    numbers = 2 * np.arange(len(items)) + 1
    seen = np.random.default_rng(0).random((len(users), 2 * len(items))) < seen_share
    model = VectorModel(Vectors(numbers, items), Vectors(np.arange(len(users)), users), biases)
    best, scores = top_k(model, k, sparse.csr_array(seen))
    # Unlike a matrix product, this gives twins the very same score.
    expected = (users.astype(float)[:, :, None] * items).sum(axis=3).max(axis=1) + (
        0 if biases is None else biases
    )
    expected[seen[:, numbers]] = -np.inf
    order = np.argsort(-expected, axis=1, kind="stable")[:, :k]
    ordered = np.take_along_axis(expected, order, axis=1)
    assert (best == np.where(np.isfinite(ordered), numbers[order], -1)).all()
    np.testing.assert_allclose(scores, ordered, rtol=1e-9)


@pytest.mark.parametrize("shape", HARD)
def test_hard_geometry_equals_a_full_sort(shape):
    items = hard_vectors(shape, 150)
    assert_equals_a_full_sort(hard_vectors(shape, 150, seed=1)[:20, None], items, 7, seen_share=0.2)


@pytest.mark.parametrize("vectors_a_user", [1, 3])
@pytest.mark.parametrize("biased", [False, True])
def test_skipping_short_items_never_loses_one(vectors_a_user, biased):
    random = np.random.default_rng(1)
    items = random.normal(size=(3000, 40)) * random.lognormal(size=(3000, 1))
    biases = random.normal(scale=30, size=3000) if biased else None
    assert_equals_a_full_sort(random.normal(size=(23, vectors_a_user, 40)), items, 10, biases, 0.3)


@pytest.mark.parametrize("biased", [False, True])
def test_ties_go_to_the_lower_item_even_for_a_zero_user(biased):
    random = np.random.default_rng(2)
    users, items = random.integers(-1, 2, (400, 1, 2)), random.integers(-2, 3, (500, 2)).astype(np.float32)
    assert_equals_a_full_sort(users.astype(np.float32), items, 12, items[:, 0] if biased else None, 0.5)


def test_a_list_is_short_when_too_few_items_are_unseen():
    random = np.random.default_rng(3)
    users = random.normal(size=(30, 1, 3)) * (np.arange(30) % 2)[:, None, None]
    assert_equals_a_full_sort(users, random.normal(size=(6, 3)), 10, seen_share=0.7)
