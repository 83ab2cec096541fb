"""Gives each segment of `options.split_by` its own catalogue and ratings."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from recaudit.core.arrays import Bools, Sparse, row_sizes
from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.data.snapshot import Snapshot
from recaudit.inputs.alignment.matrix import interaction_matrix
from recaudit.inputs.formats.parts import tables_of
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.options import InputOptions, ReadOptions
from recaudit.inputs.roles.labels import eligible_mask
from recaudit.inputs.roles.read import GroupColumns, new_readings, read_inputs


@dataclass(frozen=True)
class Segmented:
    sources: Sources
    options: InputOptions
    divided: frozenset[str]
    """The roles that have the column."""

    @classmethod
    def of(cls, sources: Sources, options: InputOptions, scratch: Path) -> "Segmented":
        readings, column = new_readings(sources, options, scratch), options.split_by
        divided = frozenset(
            role
            for role in ("items", "ratings", "holdout")
            if column
            and role in sources
            and any(table.named(column) for table in tables_of(sources[role], readings[role]))
        )
        return cls(sources, options_of(InputOptions, options), divided)

    @property
    def whole_options(self) -> InputOptions:
        """An item may be eligible in one segment only, which is no conflict."""
        if "items" not in self.divided:
            return self.options
        given = self.options.read.get("items", ReadOptions())
        items = given.model_copy(update={"columns": {**given.columns, "eligible": None}})
        return self.options.model_copy(update={"read": {**self.options.read, "items": items}})

    def snapshot(self, whole: Snapshot, label: str | None, members: Bools, notes: Notes) -> Snapshot:
        """On the whole's numbering. Ratings with no such column are those of the segment's `members`."""
        users, items = (pa.array(ids.to_numpy(object), TEXT) for ids in (whole.user_ids, whole.item_ids))
        own = {role: _of_users(getattr(whole, role), members) for role in ("ratings", "holdout")}
        catalog, column = whole.catalog, str(self.options.split_by)
        for role in sorted(self.divided):
            if role != "items" and own[role] is None:
                continue
            where = {role: {**self.options.where.get(role, {}), column: label}}
            options = self.options.model_copy(update={"where": where})
            try:
                with read_inputs({role: self.sources[role]}, options, GroupColumns()) as read:
                    if read.items:
                        catalog = eligible_mask(read.items, items)
                    else:
                        explicit, rows = whole.explicit and role == "ratings", getattr(read, role)
                        own[role] = interaction_matrix(rows, users, items, explicit, read.readings[role])
            except InputError as error:
                if error.code != "empty_input":
                    raise
                message = f"{role} has the column {column!r}, but no row for the segment {label!r}."
                raise InputError(
                    "empty_input", f"{message} Add some, or leave it out with options.where."
                ) from None
        if not catalog.any():
            raise InputError("empty_catalog", f"No row of items is eligible in the segment {label!r}.")
        if "items" not in self.divided and not any(each.code == "shared_catalog" for each in notes.warnings):
            message = f"No items table has the column {column!r}, so all segments share one catalogue."
            notes.warn("shared_catalog", whole.catalog_known, message)
        return replace(whole, catalog=catalog, ratings=own["ratings"], holdout=own["holdout"])


def _of_users(matrix: Sparse | None, members: Bools) -> Sparse | None:
    """Stored zeros are ratings, so rows are cut out and not multiplied away."""
    if matrix is None:
        return None
    sizes = row_sizes(matrix)
    kept, starts = np.repeat(members, sizes), np.append(0, np.cumsum(sizes * members))
    return sparse.csr_array(
        (matrix.data[kept], matrix.indices[kept], starts.astype(matrix.indptr.dtype)), matrix.shape
    )
