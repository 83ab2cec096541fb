"""Groups of users who now get another group's items in place of their own, as when markets are mixed up."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from recaudit.core.arrays import Bools, Ints, Sparse, row_sizes
from recaudit.data.lists import as_matrix
from recaudit.gate.phrases import users_named
from recaudit.report.outputs import COLUMN_PREFIX, GROUP_PREFIX
from recaudit.report.rows import MetricRow
from recaudit.stats.search.conditions import MOST_VALUES

FOREIGN = "foreign_share"
MOST_SAMPLED = 50_000
# An item that a group would get this often by chance is missing from it once in a thousand times.
TELLING_PLACES = 7
Places = dict[str, dict[str, tuple[int, Sparse]]]
"""By key and label: the users, and 2 × items with their places before and after."""


def shared_labels(before: list[str], after: list[str]) -> dict[str, str]:
    """By key, a column of both tables. That of `group_by` replaces the raw one."""
    found = {
        name.removeprefix(prefix).lower(): (name.removeprefix(prefix), name)
        for prefix in (COLUMN_PREFIX, GROUP_PREFIX)
        for name in before
        if name.startswith(prefix) and name in after
    }
    return {key: name for key, name in found.values() if key[:1] != "@"}


def count_places(
    labels: tuple[pa.Table, pa.Table], lists: tuple[Ints, Ints], items: int, counted: Bools, stride: int
) -> Places:
    """Of every `stride`-th `counted` user who has kept their label."""
    rows = np.flatnonzero(counted)[::stride]
    both = Sparse(sparse.hstack([as_matrix(side[rows], items) for side in lists], "csr"))
    is_taken = np.zeros(len(counted), bool)
    is_taken[rows] = True
    places: Places = {}
    for key, name in shared_labels(*(side.schema.names for side in labels)).items():
        old, new = (side[name].filter(is_taken).cast(pa.large_string()).to_pandas() for side in labels)
        codes, names = pd.factorize(old.where(old == new))
        if len(names) <= MOST_VALUES:
            kept = np.flatnonzero(codes >= 0)
            inside = Sparse((np.ones(len(kept), np.float32), (codes[kept], kept)), (len(names), len(rows)))
            sums, sizes = inside @ both, row_sizes(inside)
            places[key] = {
                label: (int(sizes[at]), Sparse(sums[[at]].reshape(2, items)))
                for at, label in enumerate(names)
            }
    return places


def foreign_rows(places: Places, smallest: int) -> Iterator[MetricRow]:
    for key, by_label in places.items():
        labels = sorted(label for label, (users, _) in by_label.items() if users >= smallest)
        if len(labels) < 2:
            continue
        users = np.array([by_label[label][0] for label in labels])
        earlier = Sparse(sparse.vstack([by_label[label][1][[0]] for label in labels]))
        rates = Sparse(earlier.multiply(earlier >= TELLING_PLACES).multiply(1 / users[:, None]))
        highest = rates.max(axis=0).toarray().ravel()
        for label, size in zip(labels, users.tolist(), strict=True):
            before, after = by_label[label][1].toarray()
            gained = after * ((before == 0) & (highest * size >= TELLING_PLACES))
            lost = before * ((after == 0) & (before >= TELLING_PLACES))
            share = float(min(gained.sum() / max(after.sum(), 1), lost.sum() / max(before.sum(), 1)))
            source = users_named({key: labels[int(np.argmax(rates @ gained))]})
            reason = f"The baseline showed these items to {source}, and never to them." if share else None
            yield MetricRow(
                name=FOREIGN, subject="users", group={key: label}, n=size, value=share, reason=reason
            )
