"""Which pairs of interests lists serve, beside their *mirror*: lists drawn from the users' own likes."""

import numpy as np
from scipy import sparse

from recaudit.core.arrays import Bools, Sparse, pattern, row_sizes
from recaudit.data.products import column_products
from recaudit.metrics.audience import UserBlock
from recaudit.report.accessibility import InterestPair, InterestsSection

# Chances are counted in whole units, so that their sums are the same however users are split.
UNIT = 2**16
SHORTFALLS = 10


def count_interests(counted: Bools, users: UserBlock) -> dict[str, Sparse]:
    """Categories × categories. The diagonal is for single interests, and the upper triangle for pairs.

    `counted` marks users of the block's whole audience.
    """
    (shares, served), lengths = users.held_interests, row_sizes(users.listed)
    if not (kept := counted[users.rows]).all():
        shares, served, lengths = shares[kept], served[kept], lengths[kept]
    chances = 1 - (1 - shares.data) ** np.repeat(lengths, row_sizes(shares))
    mirror = Sparse((np.rint(UNIT * chances).astype(np.int64), shares.indices, shares.indptr), shares.shape)
    singles = sparse.diags_array(UNIT * mirror.sum(axis=0), dtype=np.int64)
    return {
        "interests_held": column_products(pattern(shares)),
        "interests_served": column_products(served),
        "interests_mirror": Sparse(column_products(mirror, 1) + singles),
    }


def interests_section(counts: dict[str, Sparse], names: list[str], min_group_size: int) -> InterestsSection:
    held = counts["interests_held"].tocoo()
    first, second = held.coords
    if not held.nnz:
        return {"mirror": None, "pairs_mirror": None, "shortfalls": []}
    users, served = held.data, counts["interests_served"][first, second]
    mirror, paired = counts["interests_mirror"][first, second] / UNIT**2, first != second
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
