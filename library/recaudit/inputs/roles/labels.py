"""What the `items` and `users` tables state, pooled and settled.

Every file is taken as a set of statements "this id has this value in this column". Pooling them appends parts
and joins tables alike, and lets a file give a row to each of an item's categories or tags.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Sparse
from recaudit.core.errors import InputError
from recaudit.data.snapshot import Categories
from recaudit.inputs.columns.ids import (
    positions,
    union,
)
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.reading import Reading


@dataclass
class Labels:
    tables: dict[frozenset[str], list[pa.Array]] = field(default_factory=lambda: defaultdict(list))
    """The ids of each file, by its columns: files with the same columns are parts of one table."""
    statements: dict[str, list[pa.Table]] = field(default_factory=lambda: defaultdict(list))
    single: dict[str, pa.Table] = field(default_factory=dict)
    """Columns settled to one value an id."""
    spellings: dict[str, pa.Table] = field(default_factory=dict)
    """If these are only some of the ids: by column, each value with its count among all."""

    def ids(self) -> pa.Array:
        return union(ids for parts in self.tables.values() for ids in parts)

    def state(self, column: str, ids: pa.Array, values: pa.Array) -> None:
        self.statements[column].append(pa.table({"id": ids, "value": values}).drop_null())

    def frame(self, everyone: pa.Array) -> pd.DataFrame:
        columns = {}
        for name, stated in self.single.items():
            rows = positions(everyone, stated["id"].combine_chunks())
            columns[name] = stated["value"].take(pa.array(rows, mask=rows < 0)).to_pandas()
        return pd.DataFrame(columns, pd.RangeIndex(len(everyone)))

    def members(self, column: str, everyone: pa.Array) -> Categories | None:
        if not sum(map(len, self.statements.get(column, ()))):
            return None
        stated = pa.concat_tables(self.statements[column])
        names = stated["value"].unique().sort()
        cells = positions(stated["id"], everyone), positions(stated["value"], names)
        members = Sparse((np.ones(len(stated)), cells), (len(everyone), len(names)))
        members.data[:] = 1
        return Categories(names.to_pylist(), members)

    def attributes(self, everyone: pa.Array) -> dict[str, Categories]:
        kinds = sorted(set(self.statements) - {"categories"})
        return {kind: members for kind in kinds if (members := self.members(kind, everyone))}


def count_spellings(values: pa.ChunkedArray) -> pa.Table:
    return pa.table(pc.value_counts(values).flatten(), ["value", "count"])


def unify_spellings(labels: Labels, columns: Collection[str], reading: Reading) -> None:
    """Labels that were typed differently, as Comedy and COMEDY, take the commonest spelling."""
    for column in sorted(set(columns) & set(labels.statements)):
        stated = pa.concat_tables(labels.statements[column])
        spellings = labels.spellings.get(column) or count_spellings(stated["value"])
        ranked = spellings.sort_by([("count", "descending"), ("value", "ascending")])[
            "value"
        ].combine_chunks()
        folded = pc.utf8_lower(pc.utf8_normalize(ranked, "NFKC"))
        keys = pc.replace_substring_regex(pc.utf8_rtrim(folded, "."), r"\s+", " ")
        if merged := len(keys) - pc.count_distinct(keys).as_py():
            usual = ranked.take(pc.index_in(keys, keys))
            labels.statements[column] = [
                stated.set_column(1, "value", usual.take(pc.index_in(stated["value"], ranked)))
            ]
            message = f"Labels of {column} that differ only in case, spacing or a final point were merged."
            reading.warn("merged_labels", merged, message)


def settle(labels: Labels, columns: list[str], must_agree: Collection[str], reading: Reading) -> None:
    """Gives each id one value in each of the columns. Where a number depends on it, a conflict is refused."""
    for column in columns:
        stated = pa.concat_tables(labels.statements.pop(column))
        if pc.count_distinct(stated["id"]).as_py() < len(stated):
            stated = stated.set_column(0, "id", stated["id"].cast(TEXT))
            spans = stated.group_by("id").aggregate([("value", "min"), ("value", "max")]).sort_by("id")
            conflicts = spans.filter(pc.not_equal(spans["value_min"], spans["value_max"]))
            if len(conflicts) and column in must_agree:
                first = conflicts.slice(0, 1).to_pylist()[0]
                raise InputError(
                    "conflicting_values",
                    f"{', '.join(file['name'] for file in reading.files[:3])}: "
                    f"the id {first['id']!r} has both "
                    f"{first['value_min']!r} and {first['value_max']!r} as its {column}. Keep one row an id.",
                )
            message = (
                f"Some ids in {reading.role} have several values of {column}; the first as text was kept."
            )
            reading.warn("conflicting_values", len(conflicts), message)
            stated = pa.table({"id": spans["id"], "value": spans["value_min"]})
        labels.single[column] = stated
