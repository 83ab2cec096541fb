"""How far lists lean toward popular items."""

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse, divide
from recaudit.data.profiles import Profiles, mean_over
from recaudit.metrics.options import GiniVariant


def popularity_values(profiles: Profiles, rated: Sparse, listed: Sparse) -> dict[str, Floats]:
    """Each user's mean popularity of rated and of listed items, long-tail share and novelty."""
    is_rated = profiles.raters > 0
    surprise = -np.log2(np.where(is_rated, profiles.popularity, 1.0))
    return {
        "gap_profile": mean_over(rated, profiles.popularity),
        "gap_recommended": mean_over(listed, profiles.popularity),
        "long_tail_share": mean_over(listed, ~profiles.head),
        "novelty": divide(listed @ surprise, listed @ is_rated.astype(np.float64)),
    }


def gini(counts: Ints, variant: GiniVariant = "standard") -> float | None:
    """Σ(2i − n − 1)·xᵢ / ((n − 1)·Σx) over ascending counts, or None where that is 0 / 0.

    `population` variants divide by n instead of n − 1, and `listed` ones leave out zeros.
    """
    ordered = np.sort(counts[counts > 0] if variant.startswith("listed") else counts).astype(np.float64)
    count = len(ordered)
    scale = (count if variant.endswith("population") else count - 1) * ordered.sum()
    return float((2 * np.arange(1, count + 1) - count - 1) @ ordered / scale) if scale > 0 else None
