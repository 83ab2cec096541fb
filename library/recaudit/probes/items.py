"""The titles and categories of the items in probes, by id."""

from collections.abc import Sequence

import numpy as np

from recaudit.core.arrays import Sparse
from recaudit.data.probes import Probes
from recaudit.data.snapshot import Snapshot
from recaudit.report.accessibility import NamedItem


class Items:
    def __init__(self, probes: Probes, snapshot: Snapshot) -> None:
        ids = list({id_: None for each in probes.questions for id_ in (*each.history, *(each.answer or ()))})
        numbers = snapshot.item_ids.get_indexer(ids)
        self._numbers = {id_: int(number) for id_, number in zip(ids, numbers, strict=True) if number >= 0}
        self._titles = dict(zip(self._numbers, snapshot.titles(numbers[numbers >= 0]), strict=True))
        self._categories = snapshot.categories
        self.category_names = snapshot.categories.names if snapshot.categories else []
        self.catalog = {id_ for id_, number in self._numbers.items() if snapshot.catalog[number]}
        """Those of them that are in the catalogue."""

    def titles(self, ids: Sequence[str]) -> list[str | None]:
        return [self._titles.get(id_) for id_ in ids]

    def named(self, ids: Sequence[str]) -> list[NamedItem]:
        return [{"id": id_, "title": self._titles.get(id_)} for id_ in ids]

    def category_shares(self, lists: Sequence[Sequence[str]]) -> Sparse:
        """Lists × categories: the share of the list's items that carry the category."""
        assert self._categories
        cells = [
            (1 / len(ids), row, self._numbers[id_])
            for row, ids in enumerate(lists)
            for id_ in ids
            if id_ in self._numbers
        ]
        weights, rows, columns = np.array(cells, float).reshape(-1, 3).T
        members = self._categories.members
        listed = Sparse((weights, (rows.astype(int), columns.astype(int))), (len(lists), members.shape[0]))
        return Sparse(listed @ members)

    def telling_categories(self, lists: Sequence[Sequence[str]]) -> list[str | None]:
        """For each list, a category that over half of it carries, and more than is usual.

        Broad ones are preferred, so that several probes share each.
        """
        if not self._categories or not lists:
            return [None] * len(lists)
        shares = self.category_shares(lists)
        usual = shares.mean(axis=0)[shares.indices]
        excess = (shares.data - usual) * np.sqrt(usual)
        excess[shares.data <= 0.5 + 1e-9] = 0
        names: list[str | None] = []
        for start, end in zip(shares.indptr, shares.indptr[1:], strict=False):
            best = max(range(start, end), key=lambda n: (excess[n], -shares.indices[n]), default=None)
            is_telling = best is not None and excess[best] > 0
            names.append(self.category_names[shares.indices[best]] if is_telling else None)
        return names
