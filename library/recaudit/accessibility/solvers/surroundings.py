"""The rivals of a set as seen from it: which are ahead along a direction, and which nearly."""

from dataclasses import dataclass

import numpy as np

from recaudit.accessibility.solvers.geometry import Geometry
from recaudit.core.arrays import Floats, Ints, row_lengths

# An offset that is under this many times the rounding points nowhere that can be trusted.
TWIN_NOISES = 1000


@dataclass(frozen=True)
class View:
    direction: Floats
    angles: Floats
    """Each rival's lead over the weakest member for a unit of distance, and −∞ for members and twins."""
    ahead: int
    """Twins included."""


@dataclass(frozen=True)
class Surroundings:
    geometry: Geometry
    members: Ints
    mix: Floats
    """The convex weights over the members that make the `centre`."""
    centre: Floats
    distances: Floats
    """From the centre to each row, and 1 for those that are `unseen`."""
    unseen: Ints
    """The members and the centre's twins."""

    @property
    def twins(self) -> int:
        return len(self.unseen) - len(self.members)

    def view(self, direction: Floats) -> View:
        scores = self.geometry.white @ direction
        angles = (scores - scores[self.members].min()) / self.distances
        angles[self.unseen] = -np.inf
        return View(direction, angles, int(np.count_nonzero(angles >= 0)) + self.twins)

    def offsets(self, rivals: Ints) -> Floats:
        """From the centre, at unit length."""
        return np.asarray((self.geometry.white[rivals] - self.centre) / self.distances[rivals, None])


def surroundings_of(geometry: Geometry, members: Ints, mix: Floats) -> Surroundings:
    points, centre = geometry.white, mix @ geometry.white[members]
    squares = geometry.squared_lengths + centre @ centre - 2 * (points @ centre)
    distances = np.sqrt(np.maximum(squares, 0.0))
    cancelled = np.flatnonzero(squares <= 1e-6 * geometry.squared_lengths)
    distances[cancelled] = row_lengths(points[cancelled] - centre)
    unseen = np.union1d(members, np.flatnonzero(distances <= TWIN_NOISES * max(geometry.noise, 1e-12)))
    distances[unseen] = 1.0
    return Surroundings(geometry, members, mix, centre, distances, unseen)


def foremost(angles: Floats, count: int) -> Ints:
    """Up to `count` rivals, the furthest ahead first."""
    top = np.argpartition(-angles, min(count, len(angles)) - 1)[:count]
    top = top[angles[top] > -np.inf]
    return np.asarray(top[np.argsort(-angles[top], kind="stable")])
