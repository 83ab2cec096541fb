"""Which pairs of interests lists serve, beside their *mirror*: lists drawn from the users' own likes."""

import numpy as np
from scipy import sparse

from recaudit.core.arrays import Floats, Ints, Sparse, pattern, row_sizes
from recaudit.data.products import column_products
from recaudit.metrics.interests import HeldInterests
from recaudit.report.accessibility import InterestPair, InterestsSection

# Chances are counted in whole units, so that their sums are the same however users are split.
UNIT = 2**16
SHORTFALLS = 10


def count_interests(
    interests: HeldInterests, lengths: Ints, weights: Floats | None = None
) -> dict[str, Sparse]:
    """Categories × categories. The diagonal is for single interests, and the upper triangle for pairs.

    There is a row a list. Where users have several, the `weights` of each one's lists add up to 1.
    """
    shares, served = interests
    chances = 1 - (1 - shares.data) ** np.repeat(lengths, row_sizes(shares))
    mirror = Sparse((np.rint(UNIT * chances).astype(np.int64), shares.indices, shares.indptr), shares.shape)

    def pairs(rows: Sparse, diagonal: int = 0) -> Sparse:
        if weights is None:
            return column_products(rows, diagonal)
        return Sparse(sparse.triu(rows.T @ (sparse.diags_array(weights) @ rows), diagonal))

    singles = UNIT * (mirror.sum(axis=0) if weights is None else weights @ mirror)
    return {
        "interests_held": pairs(pattern(shares)),
        "interests_served": pairs(served),
        "interests_mirror": Sparse(pairs(mirror, 1) + sparse.diags_array(singles, dtype=singles.dtype)),
    }


def interests_section(counts: dict[str, Sparse], names: list[str], min_group_size: int) -> InterestsSection:
    held = counts["interests_held"].tocoo()
    first, second = held.coords
    if not held.nnz:
        return {"mirror": None, "pairs_mirror": None, "shortfalls": []}
    # Weights that add up to 1 on paper may fall short of it, and hide a pair or tip a tie.
    users, served = held.data.round(6), counts["interests_served"][first, second].round(6)
    mirror, paired = counts["interests_mirror"][first, second].round() / UNIT**2, first != second
    shortfall = (mirror - served) / users
    shown = np.flatnonzero(paired & (users >= min_group_size) & (shortfall > 0))
    worst_first = shown[np.lexsort((second[shown], first[shown], -shortfall[shown]))]
    return {
        "mirror": float(mirror[~paired].sum() / users[~paired].sum()),
        "pairs_mirror": float(mirror[paired].sum() / users[paired].sum()) if paired.any() else None,
        "shortfalls": [
            InterestPair(
                category_a=names[first[at]],
                category_b=names[second[at]],
                users=int(users[at]),
                served=float(served[at] / users[at]),
                mirror=float(mirror[at] / users[at]),
            )
            for at in worst_first[:SHORTFALLS]
        ],
    }
