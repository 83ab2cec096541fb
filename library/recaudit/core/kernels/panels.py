"""The two layouts that kernels read vectors in.

Float32 *panels* score many vectors at once, and only nominate. Float64 *padded rows* then decide.
"""

import math
from typing import Any, cast

import numpy as np

from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.simd import element, load, multiply_add, store, total, zeros

STRIDE = 16
ROUNDING = float(np.finfo(np.float32).eps)
UNDERFLOW = 1e-30
ZERO = cast(int, np.int64(0))
"""Given a plain 0, Numba would compile a second copy of the callee, just for that literal."""


def padded_rows(vectors: Floats) -> Floats:
    """A float64 copy, filled out with zeros to a multiple of `STRIDE` columns."""
    padded = aligned_zeros((len(vectors), -(-vectors.shape[1] // STRIDE) * STRIDE))
    padded[:, : vectors.shape[1]] = vectors
    return padded


def as_panels(vectors: Floats, order: Ints, lanes: int, scale: float = 1.0) -> Floats:
    """The rows `order` in float32, as panels × axes × lanes: one load reads an axis of `lanes` rows.

    NaN fills the last panel, since it fails every comparison. Panels start on a cache line.
    """
    shape = (-(-len(order) // lanes), vectors.shape[1], lanes)
    panels = aligned_zeros(shape, np.float32)
    step = lanes * 256
    for start in range(0, len(order), step):
        rows = vectors[order[start : start + step]] * np.float64(scale)
        rows = np.pad(rows, ((0, -len(rows) % lanes), (0, 0)), constant_values=np.nan)
        panels[start // lanes : (start + step) // lanes] = rows.reshape(-1, lanes, shape[1]).swapaxes(1, 2)
    return panels


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> Floats:
    """Zeros that start on a 64-byte boundary, so that no vector load straddles two cache lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return np.asarray(raw[start : start + size].view(dtype).reshape(shape))


@subkernel
def rough_error(axes: int, length: float) -> float:
    """The most that float32 can be off in the product of a unit vector with one of this length."""
    return (axes + 4) * ROUNDING * length + UNDERFLOW


@subkernel
def dot(left: Floats, left_row: int, right: Floats, right_row: int) -> float:
    """The product of two padded rows."""
    width = left.shape[1]
    sums = zeros(left, STRIDE)
    for axis in range(0, width, STRIDE):
        ours, theirs = (
            load(left, left_row * width + axis, STRIDE),
            load(right, right_row * width + axis, STRIDE),
        )
        sums = multiply_add(ours, theirs, sums)
    product: float = total(sums)
    return product


@subkernel
def holds(rows: Ints, count: int, row: int) -> bool:
    """Whether `row` is among the first `count` of `rows`."""
    found = False
    for place in range(count):
        found |= element(rows, place) == row
    return found


@subkernel
def add_scaled(target: Floats, target_row: int, factor: float, source: Floats, source_row: int) -> None:
    width = target.shape[1]
    for axis in range(0, width, STRIDE):
        at = target_row * width + axis
        added = multiply_add(
            load(source, source_row * width + axis, STRIDE), factor, load(target, at, STRIDE)
        )
        store(target, at, added)


@subkernel
def clear(rows: Floats, row: int) -> None:
    for axis in range(rows.shape[1]):
        rows[row, axis] = 0.0
