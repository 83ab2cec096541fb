"""The loop behind `stats.moments`. Importing this loads Numba."""

import numpy as np

from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import vector_kernel


@vector_kernel
def central_sums(values: Floats, edges: Ints, means: Floats) -> Floats:
    """For each stretch, the sums of the squares and of the cubes of its deviations."""
    sums = np.empty((len(means), 2))
    for number, mean in enumerate(means):
        squares, cubes = 0.0, 0.0
        for place in range(np.uint64(edges[number]), np.uint64(edges[number + 1])):
            deviation = values[place] - mean
            squares += deviation * deviation
            cubes += deviation * deviation * deviation
        sums[number, 0], sums[number, 1] = squares, cubes
    return sums
