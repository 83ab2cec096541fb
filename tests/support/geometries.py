"""Item vectors of the shapes that trouble numerical code."""

import numpy as np


def _normal(random, count, dimensions=4):
    return random.normal(size=(count, dimensions))


def _flat(random, count):
    return _normal(random, count, 3) @ _normal(random, 3, 7)


def _spread(random, count):
    return _normal(random, count) * 10 ** random.uniform(-3, 3, (count, 1))


HARD = {
    "twins": lambda random, count: np.resize(_normal(random, 2 * count // 3), (count, 4)),
    "near twins": lambda random, count: (
        np.resize(_normal(random, count // 2), (count, 4)) + 1e-7 * _normal(random, count)
    ),
    "collinear": lambda random, count: _normal(random, count, 1) * [1, 2, -4] + [8, 0, 1],
    "grid": lambda random, count: random.integers(-1, 2, (count, 3)).astype(float),
    "zero vectors": lambda random, count: (
        np.abs(_normal(random, count)) * (np.arange(count)[:, None] % 4 > 0)
    ),
    "spread lengths": _spread,
    "spread lengths in one orthant": lambda random, count: np.abs(_spread(random, count)),
    "spread columns": lambda random, count: _normal(random, count) * [1e-6, 1e-2, 1, 1e3],
    "far from the origin": lambda random, count: _normal(random, count) + 1e6,
    "rank deficient": _flat,
    "rank deficient in float32": lambda random, count: _flat(random, count).astype(np.float32),
    "all but rank deficient": lambda random, count: _flat(random, count) + 3e-13 * _normal(random, count, 7),
    "one dimension": lambda random, count: _normal(random, count, 1),
    "more dimensions than items": lambda random, count: _normal(random, count, count + 9),
    "float16": lambda random, count: _normal(random, count).astype(np.float16),
    "huge": lambda random, count: (_normal(random, count) * 1e14).astype(np.float32),
    "tiny": lambda random, count: (_normal(random, count) * 1e-30).astype(np.float32),
}


def hard_vectors(shape, count, seed=0):
    return HARD[shape](np.random.default_rng(seed), count)
