import subprocess
import sys

import numpy as np
import pytest

from recaudit.accessibility.solvers import guides
from recaudit.accessibility.solvers.cone import new_workspace, settle_cones
from recaudit.accessibility.solvers.exact import ExactSolver
from recaudit.accessibility.solvers.geometry import margin_points, principal_axes
from recaudit.accessibility.solvers.gram import gram_margins, gram_of
from recaudit.accessibility.solvers.outcomes import MEETING, SEPARATED, STALLED, new_nearest
from recaudit.accessibility.solvers.point_index import index_points, without
from recaudit.accessibility.solvers.proofs import Refutation, hull_distance, prove
from tests.support.geometries import HARD, hard_vectors


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("shape", [shape for shape in HARD if "rank deficient" not in shape])
def test_the_cone_solver_alone_gives_the_verdicts_of_nnls(shape, biased):
    random = np.random.default_rng(5)
    solver = ExactSolver(hard_vectors(shape, 14, 3), random.normal(size=14) if biased else None)
    pairs = np.column_stack(np.triu_indices(14, 1))[::3].copy()
    found = new_nearest(solver.index, pairs, False)
    space = new_workspace(solver.index, max(solver.geometry.noise, 1e-10))
    settle_cones(solver.index, solver.geometry.has_ray, pairs, space, found)
    settled = found.outcomes != STALLED
    assert settled.mean() > 0.5
    assert (found.outcomes[settled] == SEPARATED).tolist() == verdicts_of_nnls(solver, pairs[settled])


def verdicts_of_nnls(solver, pairs):
    return [not isinstance(prove(solver.geometry, pair), Refutation) for pair in pairs]


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("shape", ["near twins", "spread lengths", "grid", "float16"])
def test_neighbours_change_no_verdict_however_the_pairs_are_split(monkeypatch, shape, biased):
    random = np.random.default_rng(0)
    vectors = np.hstack([hard_vectors(shape, 900, seed) for seed in (0, 1)])
    biases, pairs = random.normal(size=900) if biased else None, random.permutation(900).reshape(-1, 2)
    plain = ExactSolver(vectors, biases).solve({"pairs": pairs})["exact"]
    monkeypatch.setattr(guides, "FEWEST_PLACES", 200)
    solver = ExactSolver(vectors, biases)
    solver.settle_items(np.arange(900))
    whole, worker = solver.solve({"pairs": pairs}), ExactSolver(**solver.arguments)
    assert solver._guides.neighbours.size and (whole["exact"] == plain).all()
    parts = [worker.solve({"pairs": part}) for part in np.array_split(pairs, 3)]
    assert all((np.concatenate([part[name] for part in parts]) == whole[name]).all() for name in whole)


@pytest.mark.parametrize("biased", [False, True])
def test_a_balance_refutes_most_pairs_before_any_exact_step(biased):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(500, 30)) * np.where(np.arange(500) < 40, 0.45, 1)[:, None]
    solver = ExactSolver(vectors, random.normal(size=500) if biased else None)
    refuted, balanced, pairs = [], 0, np.arange(40).reshape(-1, 2)
    for pair in pairs:
        space, found = new_workspace(solver.index, 1e-10), new_nearest(solver.index, pair[None], False)
        settle_cones(solver.index, biased, pair[None], space, found)
        refuted.append(found.outcomes[0] == MEETING)
        balanced += refuted[-1] and not space.qp.basis.any()
    assert np.logical_not(refuted).tolist() == verdicts_of_nnls(solver, pairs)
    assert balanced > sum(refuted) / 2


def test_twins_share_a_place_that_is_hidden_only_with_all_of_them():
    index = index_points(np.array([[3, 4], [1, 0], [3, 4 + 1e-7], [-4, 3.1], [3, 4]]))
    place = index.places[0]
    assert index.places.tolist().count(place) == 3 and index.radii[place] == pytest.approx(1e-7)
    hidden = [without(index, np.isin(range(5), rows)).errors[place] < 0 for rows in ([0, 2], [0, 2, 4])]
    assert hidden == [False, True]


def test_margins_from_the_gram_matrix_are_those_of_nnls():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(4, 200))[random.integers(4, size=40)] + random.normal(size=(40, 200))
    points, pairs = margin_points(vectors, None, np.arange(40)), np.column_stack(np.triu_indices(40, 1))[::20]
    expected = [hull_distance(points, False, pair) for pair in pairs]
    assert gram_margins(gram_of(points), pairs) == pytest.approx(expected, abs=1e-6)


def test_wide_vectors_get_the_same_axes_by_either_method():
    vectors = np.random.default_rng(0).normal(size=(300, 130))
    for last in (1, 1e-9):
        scaled = vectors * np.append(np.ones(129), last)
        assert principal_axes(scaled, 0.0, 1.0)[0] == pytest.approx(
            np.linalg.svd(scaled, compute_uv=False), rel=1e-6
        )


@pytest.mark.server
def test_after_warming_a_default_audit_compiles_nothing_more():
    code = """
import gc, numpy as np, recaudit
from recaudit.pipeline.warming import compile_kernels
from numba.core.dispatcher import Dispatcher
compile_kernels()
def compiled():
    kernels = (each for each in gc.get_objects() if type(each).__mro__[1:2] == (Dispatcher,))
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}
warm = compiled()
assert warm
random = np.random.default_rng(0)
ratings = {user: random.choice(30, 5, replace=False).tolist() for user in range(20)}
vectors = [random.normal(size=(count, 4)).astype("float32") for count in (30, 20)]
ids = {"item_ids": list(range(30)), "user_ids": list(range(20))}
recaudit.audit(item_embeddings=vectors[0], user_embeddings=vectors[1], ratings=ratings, **ids)
print(*compiled() - warm, end="")
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=280) == ""
