"""Item vectors in the coordinates where verdicts and margins are worked out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, row_lengths
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.work import split

EPSILON = float(np.finfo(np.float64).eps)
ROW_BLOCK = 8192
WIDE = 128


@dataclass(frozen=True)
class Geometry:
    vectors: Floats
    biases: Floats | None
    white: Floats
    """Centred and whitened. If `has_ray`, the last axis is the bias that vectors cannot cancel."""
    has_ray: bool
    unwhiten: Floats
    """Maps a direction over the whitened vector axes to the uploaded coordinates."""
    bias_canceller: Floats
    """The user vector that best cancels the biases."""
    bias_spread: float
    noise: float
    """A lead along a whitened unit direction that is over this survives all rounding, as a witness."""

    @cached_property
    def is_simplex(self) -> bool:
        """Affinely independent vectors can be given any scores, so every set of them is accessible."""
        count, axes = self.white.shape
        return bool(axes - self.has_ray == count - 1 and self.noise < 1e-3 and self.white[:, 0].any())

    @cached_property
    def column_scales(self) -> Floats:
        return _column_scales(self.vectors)

    @cached_property
    def squared_lengths(self) -> Floats:
        """Of `white`."""
        return row_lengths(self.white) ** 2

    def witnesses(self, directions: Floats, sets: Ints, spare: int = 0) -> Floats:
        """User vectors that rank items as the whitened `directions` do, given a bias weight of 1."""
        if self.biases is None:
            return directions @ self.unwhiten
        # A direction that ignores the bias is lengthened until the bias cannot close its lead.
        lead = np.maximum(_leads(directions @ self.white.T, sets, spare), EPSILON)
        if not self.has_ray:
            return (directions / lead[:, None]) @ self.unwhiten * self.bias_spread + self.bias_canceller
        weight = np.maximum(directions[:, -1], lead / (4 * np.ptp(self.white[:, -1])))
        scaled = directions[:, :-1] * (self.bias_spread / weight[:, None])
        witnesses: Floats = scaled @ self.unwhiten + self.bias_canceller
        return witnesses

    def separates(self, witnesses: Floats, sets: Ints, spare: int = 0) -> Bools:
        """Whether each witness puts its set ahead of all but `spare` rivals, by more than any rounding."""
        blocks = split(len(self.vectors), ROW_BLOCK)
        scores = np.hstack(
            [witnesses @ self.vectors[rows].astype(np.float64, copy=False).T for rows in blocks]
        )
        magnitude = np.abs(witnesses) @ self.column_scales
        if self.biases is not None:
            scores += self.biases
            magnitude += np.abs(self.biases).max()
        proven: Bools = _leads(scores, sets, spare) > 2 * (self.vectors.shape[1] + 2) * EPSILON * magnitude
        return proven


def geometry_of(vectors: Floats, biases: Floats | None, thinnest: float = 0.0) -> Geometry:
    """Axes with less spread than `thinnest`, in units of the columns' scales, are not fully stretched."""
    count, dimensions = vectors.shape
    # With equal column scales, one tolerance tells a real direction from the rounding of the centring.
    sizes, centre = _column_scales(vectors), vectors.mean(axis=0, dtype=np.float64)
    scale = np.where(sizes > 0, sizes, 1.0)
    centre += sum(map_blocks(lambda rows: (vectors[rows] - centre).sum(axis=0), count, ROW_BLOCK)) / count
    singular, axes = principal_axes(vectors, centre, scale)
    spreads = singular / np.sqrt(count)
    real = spreads > 64 * EPSILON * np.sqrt(dimensions)
    unwhiten = axes[real] / np.maximum(spreads[real, None], thinnest) / scale
    if not real.any():
        unwhiten = np.zeros((1, dimensions))
    white, rounding = transformed(vectors, centre, unwhiten), 8 * (dimensions + 2) * EPSILON
    noise = rounding * float(np.linalg.norm(np.abs(unwhiten) @ sizes))
    if biases is None:
        return Geometry(vectors, None, white, False, unwhiten, np.zeros(dimensions), 1.0, noise)

    rest, explained = biases - biases.mean(dtype=np.float64), np.zeros(white.shape[1])
    for _ in range(2):  # The axes are at right angles only up to rounding.
        step = (rest @ white / count) * (spreads[: len(explained)] > thinnest)
        rest, explained = rest - white @ step, explained + step
    magnitude = float(np.abs(biases).max()) or 1.0
    has_ray = bool(rest.std() > 1e-12 * magnitude)
    spread = max(float(rest.std()), thinnest * magnitude) if has_ray else magnitude
    if has_ray:
        white = np.column_stack([white, rest / spread])
    noise += rounding * float(np.abs(explained) @ np.abs(unwhiten) @ sizes + magnitude) / spread
    return Geometry(vectors, biases, white, has_ray, unwhiten, -explained @ unwhiten, spread, noise)


def margin_points(vectors: Floats, biases: Floats | None, pool: Ints) -> Floats:
    """Vectors, with the bias as a last axis, in units of the mean length of the centred pool."""
    points = vectors - vectors[pool].mean(axis=0, dtype=np.float64)
    if points.shape[1] > len(points):
        points = np.transpose(np.linalg.qr(points.T, mode="r"))  # The same distances in fewer dimensions.
    if biases is not None:
        points = np.column_stack([points, biases - biases[pool].mean(dtype=np.float64)])
    points /= row_lengths(points[pool]).mean() or 1.0
    return np.asarray(points)


def principal_axes(vectors: Floats, centre: Floats | float, scale: Floats | float) -> tuple[Floats, Floats]:
    """Singular values and right vectors of (vectors − centre) / scale, by a QR of each block of rows."""
    if WIDE <= vectors.shape[1] < len(vectors):
        # This is several times faster, but squares the condition, so it is kept only when that is small.
        squares, axes = np.linalg.eigh(scatter_of(vectors, centre) / np.outer(scale, scale))
        if squares[0] > 1e-6 * squares[-1]:
            return np.sqrt(squares[::-1]), np.ascontiguousarray(axes.T[::-1])

    def triangle(rows: slice) -> Floats:
        return np.asarray(np.linalg.qr((vectors[rows].astype(np.float64) - centre) / scale, mode="r"))

    triangles = map_blocks(triangle, len(vectors), max(ROW_BLOCK, 8 * vectors.shape[1]))
    _, singular, axes = np.linalg.svd(np.vstack(list(triangles)), full_matrices=False)
    return singular, axes


def scatter_of(vectors: Floats, centre: Floats | float) -> Floats:
    """(vectors − centre)ᵀ · (vectors − centre) in float64."""

    def scatter(rows: slice) -> Floats:
        centred = vectors[rows].astype(np.float64) - centre
        return np.asarray(centred.T @ centred)

    return np.asarray(sum(map_blocks(scatter, len(vectors), ROW_BLOCK // 2)))


def transformed(vectors: Floats, centre: Floats | float, axes: Floats) -> Floats:
    """(vectors − centre) · axesᵀ in float64, with no copy of all the vectors."""
    result = np.empty((len(vectors), len(axes)))

    def fill(rows: slice) -> None:
        result[rows] = (vectors[rows].astype(np.float64) - centre) @ axes.T

    for _ in map_blocks(fill, len(vectors), ROW_BLOCK):
        pass
    return result


def _column_scales(vectors: Floats) -> Floats:
    return np.asarray(np.maximum(vectors.max(axis=0), -vectors.min(axis=0)), np.float64)


def _leads(scores: Floats, sets: Ints, spare: int) -> Floats:
    """Lowest member's score less the highest rival's, after `spare` others. Overwrites `scores`."""
    lowest = np.take_along_axis(scores, sets, axis=1).min(axis=1)
    np.put_along_axis(scores, sets, -np.inf, axis=1)
    highest = np.partition(scores, -1 - spare)[:, -1 - spare] if spare else scores.max(axis=1)
    leads: Floats = lowest - highest
    return leads
