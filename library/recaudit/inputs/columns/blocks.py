"""Works through long columns on all cores, in blocks whose temporaries add nothing to the peak of memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from recaudit.core.arrays import Ints
from recaudit.core.kernels.threads import map_blocks

ROWS_AT_ONCE = 2**19


def computed(count: int, dtype: DTypeLike, compute: Callable[[slice], NDArray[Any]]) -> NDArray[Any]:
    """An array of `count` values, of which `compute` gives any slice."""
    values = np.empty(count, dtype)

    def fill(rows: slice) -> None:
        values[rows] = compute(rows)

    if count <= ROWS_AT_ONCE:
        fill(slice(0, count))
    else:
        list(map_blocks(fill, count, ROWS_AT_ONCE))
    return values


def gathered(values: NDArray[Any], positions: Ints) -> NDArray[Any]:
    return computed(len(positions), values.dtype, lambda rows: values.take(positions[rows]))
