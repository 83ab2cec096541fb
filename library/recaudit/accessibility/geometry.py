"""Item vectors in the coordinates where verdicts and margins are worked out."""

from dataclasses import dataclass

import numpy as np

from recaudit.arrays import Bools, Floats, Ints

EPSILON = np.finfo(np.float64).eps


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

    def witnesses(self, directions: Floats, sets: Ints) -> Floats:
        """User vectors that rank items as the whitened `directions` do, given a bias weight of 1."""
        if self.biases is None:
            return directions @ self.unwhiten
        # A direction that ignores the bias is lengthened until the bias cannot close its lead.
        lead = np.maximum(_leads(directions @ self.white.T, sets), EPSILON)
        if not self.has_ray:
            return (directions / lead[:, None]) @ self.unwhiten * self.bias_spread + self.bias_canceller
        weight = np.maximum(directions[:, -1], lead / (4 * np.ptp(self.white[:, -1])))
        scaled = directions[:, :-1] * (self.bias_spread / weight[:, None])
        witnesses: Floats = scaled @ self.unwhiten + self.bias_canceller
        return witnesses

    def separates(self, witnesses: Floats, sets: Ints) -> Bools:
        """Whether each witness puts its set first by more than any float64 rounding of the scores."""
        scores = witnesses @ self.vectors.T
        magnitude = np.abs(witnesses) @ np.abs(self.vectors).max(axis=0)
        if self.biases is not None:
            scores += self.biases
            magnitude += np.abs(self.biases).max()
        proven: Bools = _leads(scores, sets) > 2 * (self.vectors.shape[1] + 2) * EPSILON * magnitude
        return proven

    def margin_points(self, pool: Ints) -> Floats:
        """Vectors, with the bias as a last axis, in units of the mean length of the centred pool."""
        points = self.vectors if self.biases is None else np.column_stack([self.vectors, self.biases])
        points = points - points[pool].mean(axis=0)
        unit = np.linalg.norm(points[pool], axis=1).mean() or 1.0
        return np.ascontiguousarray(points / unit)


def geometry_of(vectors: Floats, biases: Floats | None) -> Geometry:
    vectors = np.ascontiguousarray(vectors, np.float64)
    count, dimensions = vectors.shape
    # With equal column scales, one tolerance tells a real direction from the rounding of the centring.
    scale = np.abs(vectors).max(axis=0)
    scale[scale == 0] = 1.0
    centred = (vectors - vectors.mean(axis=0)) / scale
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    real = singular > 64 * EPSILON * np.sqrt(count * dimensions)
    whiten = axes[real] * (np.sqrt(count) / singular[real, None])
    if not real.any():
        whiten = np.zeros((1, dimensions))
    white, unwhiten = centred @ whiten.T, whiten / scale
    if biases is None:
        return Geometry(vectors, None, white, False, unwhiten, np.zeros(dimensions), 1.0)
    centred_biases = biases - biases.mean()
    explained = np.linalg.lstsq(white, centred_biases)[0]
    rest = centred_biases - white @ explained
    magnitude = float(np.abs(biases).max()) or 1.0
    has_ray = bool(rest.std() > 1e-12 * magnitude)
    if has_ray:
        white = np.column_stack([white, rest / rest.std()])
    spread = float(rest.std()) if has_ray else magnitude
    return Geometry(vectors, biases, white, has_ray, unwhiten, -explained @ unwhiten, spread)


def _leads(scores: Floats, sets: Ints) -> Floats:
    """Lowest member's score less highest rival's. Overwrites `scores`."""
    lowest = np.take_along_axis(scores, sets, axis=1).min(axis=1)
    np.put_along_axis(scores, sets, -np.inf, axis=1)
    leads: Floats = lowest - scores.max(axis=1)
    return leads
