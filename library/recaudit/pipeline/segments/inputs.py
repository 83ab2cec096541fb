"""Finds the segments in the inputs, and reads a segment's own rows of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from recaudit.core.arrays import Bools, Sparse, row_sizes
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.data.snapshot import Categories, Snapshot
from recaudit.inputs.alignment.matrix import interaction_matrix
from recaudit.inputs.columns.ids import positions
from recaudit.inputs.formats.parts import as_table, parts_of
from recaudit.inputs.formats.sources import Source, Sources, is_spark_frame
from recaudit.inputs.formats.spellings import plain
from recaudit.inputs.formats.text import TEXT, as_labels, decoded
from recaudit.inputs.options import InputOptions, ReadOptions
from recaudit.inputs.reading import Reading
from recaudit.inputs.role_table import Role
from recaudit.inputs.roles.impressions import BATCH_ROWS, batches_in
from recaudit.inputs.roles.items import eligible_mask
from recaudit.inputs.roles.labels import Labels
from recaudit.inputs.roles.read import GroupColumns, new_readings, read_inputs
from recaudit.pipeline.splitting.batches import is_table

Label = str | None


@dataclass(frozen=True)
class Segmented:
    sources: Sources
    options: InputOptions
    labels: dict[Role, set[Label]]
    """For each role that has the column, its values as they are spelled there."""

    @classmethod
    def of(cls, sources: Sources, options: InputOptions, scratch: Path, roles: Iterable[Role]) -> "Segmented":
        readings, column = new_readings(sources, options, scratch), options.split_by
        labels = {
            role: found
            for role in roles
            if column and role in sources and (found := _labels_in(sources[role], readings[role], column))
        }
        return cls(sources, options_of(InputOptions, options), labels)

    @property
    def column(self) -> str:
        return str(self.options.split_by)

    @property
    def whole_options(self) -> InputOptions:
        """An item may be eligible in one segment only, or have another provider, which is no conflict."""
        if "items" not in self.labels:
            return self.options
        given = self.options.read.get("items", ReadOptions())
        items = given.model_copy(update={"columns": {**given.columns, "eligible": None, "provider": None}})
        return self.options.model_copy(update={"read": {**self.options.read, "items": items}})

    def spellings(self, role: Role, label: Label) -> list[Label]:
        """Those of the role's labels that stand for this segment, if `options.where` keeps them."""
        kept = self.labels.get(role, set())
        for name, given in self.options.where.get(role, {}).items():
            if plain(name) == plain(self.column):
                values = given if isinstance(given, list) else [given]
                wanted = pa.array([None if value is None else str(value) for value in values], TEXT)
                kept = kept & set(as_labels(wanted).to_pylist())
        return sorted((each for each in kept if folded(each) == folded(label)), key=str)

    def only(self, options: InputOptions, labels: dict[Role, Label]) -> InputOptions:
        """The options that read only one segment's rows of each of these roles."""
        where = dict(options.where)
        for role, label in labels.items():
            if not (spellings := self.spellings(role, label)):
                raise self.lacking(role, label)
            others = where.get(role, {}).items()
            where[role] = {name: kept for name, kept in others if plain(name) != plain(self.column)}
            where[role][self.column] = [*spellings]
        return options.model_copy(update={"where": where})

    def lacking(self, role: Role, label: Label) -> InputError:
        message = f"{role} has the column {self.column!r}, but no row for the segment {label!r}."
        return InputError("empty_input", f"{message} Add some, or leave it out with options.where.")

    def note_shared(self, whole: Snapshot, notes: Notes) -> None:
        message = f"No items table has the column {self.column!r}, so all segments share one catalogue."
        notes.warn("shared_catalog", whole.catalog_known and "items" not in self.labels, message)

    def with_items(self, whole: Snapshot, label: Label) -> tuple[Snapshot, Bools]:
        """On the whole's numbering of items and categories. Also, which items the segment's rows name."""
        if "items" not in self.labels:
            return whole, whole.catalog
        options, items = self.only(self.options, {"items": label}), _as_array(whole.item_ids)
        with read_inputs({"items": self.sources["items"]}, options, GroupColumns()) as read:
            labels = read.items or Labels()
        if not (catalog := eligible_mask(labels, items)).any():
            raise InputError("empty_catalog", f"No row of items is eligible in the segment {label!r}.")
        named = positions(items, labels.ids()) >= 0
        categories = whole.categories and _among(whole.categories, labels.members("categories", items), named)
        own = replace(whole, catalog=catalog, items=labels.frame(items), categories=categories)
        return replace(own, attributes=labels.attributes(items)), named

    def snapshot(self, whole: Snapshot, label: Label, members: Bools) -> Snapshot:
        """On the whole's numbering. Ratings with no such column are those of the segment's `members`."""
        own = {role: _of_rows(getattr(whole, role), members) for role in ("ratings", "holdout")}
        for role in (role for role in self.labels if own.get(role) is not None):
            options = self.only(self.options, {role: label})
            with read_inputs({role: self.sources[role]}, options, GroupColumns()) as read:
                ids = _as_array(whole.user_ids), _as_array(whole.item_ids)
                explicit = whole.explicit and role == "ratings"
                own[role] = interaction_matrix(getattr(read, role), *ids, explicit, read.readings[role])
        return replace(self.with_items(whole, label)[0], ratings=own["ratings"], holdout=own["holdout"])


def folded(label: Label) -> Label:
    return label and label.lower()


def _as_array(ids: pd.Index) -> pa.Array:
    return pa.array(ids.to_numpy(object), TEXT)


def _labels_in(sources: list[Source], reading: Reading, column: str) -> set[Label]:
    """Empty if no part has the column."""
    found: set[Label] = set()
    for part in parts_of(sources, reading):
        if isinstance(part, Source) and is_spark_frame(part.data):
            names = [name for name in part.data.columns if plain(name) == plain(column)]
            if not names:
                continue
            part = Source(part.name, part.data.select(names[0]).distinct().toArrow())
        # A mapping may be a table's columns, or each user's items.
        if not (is_table(part) or (isinstance(part, Source) and _has_key(part.data, column))):
            continue
        table = as_table(part, reading)
        for place in table.named(column)[:1]:
            for (values,), _ in batches_in(table, [place], BATCH_ROWS):
                if pa.types.is_nested(values.type):
                    raise table.fault(
                        "invalid_value", place, 0, "it holds lists, which cannot name a segment."
                    )
                found.update(as_labels(decoded(values).unique()).to_pylist())
                check_limit("max_groups", len(found), f"The number of groups by {column}")
    return found


def _has_key(data: object, column: str) -> bool:
    first = data[0] if isinstance(data, list) and data else data
    names = first if isinstance(first, dict) else getattr(first, "columns", ())
    return any(isinstance(name, str) and plain(name) == plain(column) for name in names)


def _among(whole: Categories, own: Categories | None, named: Bools) -> Categories:
    """A segment's categories keep the whole's numbers, so that sums by category add up over segments."""
    numbers = {name.lower(): number for number, name in enumerate(whole.names)}
    if own is None or any(name.lower() not in numbers for name in own.names):
        return Categories(whole.names, Sparse(_of_rows(whole.members, named)))
    rows, columns = own.members.nonzero()
    places = np.array([numbers[name.lower()] for name in own.names])[columns]
    return Categories(whole.names, Sparse((np.ones(len(rows)), (rows, places)), whole.members.shape))


def _of_rows(matrix: Sparse | None, members: Bools) -> Sparse | None:
    """Stored zeros are ratings, so rows are cut out and not multiplied away."""
    if matrix is None:
        return None
    sizes = row_sizes(matrix)
    kept, starts = np.repeat(members, sizes), np.append(0, np.cumsum(sizes * members))
    return sparse.csr_array(
        (matrix.data[kept], matrix.indices[kept], starts.astype(matrix.indptr.dtype)), matrix.shape
    )
