"""What the `items` and `users` tables state, pooled and settled.

Every file is taken as a set of statements "this id has this value in this column". Pooling them appends parts
and joins tables alike, and lets a file give a row to each of an item's categories or tags.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Ints, Sparse
from recaudit.core.errors import InputError
from recaudit.data.snapshot import Categories
from recaudit.inputs.columns.ids import (
    positions,
    union,
)
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.reading import Reading


def folded(labels: pa.Array) -> pa.Array:
    """Labels that are equal in this form are one label, in every role: Sweden, SWEDEN and "Sweden."."""
    lower = pc.utf8_lower(pc.utf8_normalize(labels, "NFKC"))
    return pc.replace_substring_regex(pc.utf8_rtrim(lower, "."), r"\s+", " ")


@dataclass(frozen=True)
class Spellings:
    """How often each value of a column was seen. A label takes its commonest spelling."""

    counts: pa.Table

    @classmethod
    def of(cls, values: pa.Array | pa.ChunkedArray, counts: Ints | None = None) -> "Spellings":
        rows = pa.table(
            {"value": values, "count": np.ones(len(values), np.int64) if counts is None else counts}
        )
        summed = rows.drop_null().group_by("value", use_threads=False).aggregate([("count", "sum")])
        return cls(pa.table({"value": summed["value"], "count": summed["count_sum"]}))

    def __add__(self, other: "Spellings") -> "Spellings":
        both = pa.concat_tables([self.counts, other.counts])
        return Spellings.of(both["value"], both["count"].to_numpy())

    @cached_property
    def _ranked(self) -> tuple[pa.Array, pa.Array]:
        """Each spelling, and the usual one of its label."""
        ranked = self.counts.sort_by([("count", "descending"), ("value", "ascending")])[
            "value"
        ].combine_chunks()
        keys = folded(ranked)
        return ranked, ranked.take(pc.index_in(keys, keys))

    @property
    def labels(self) -> pa.Array:
        return self._ranked[1].unique()

    def unified(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        spellings, usual = self._ranked
        return usual.take(pc.index_in(values, spellings))

    def note_merged(self, column: str, reading: Reading) -> None:
        message = f"Labels of {column} that differ only in case, spacing or a final point were merged."
        reading.warn("merged_labels", len(self.counts) - len(self.labels), message)


@dataclass
class Labels:
    tables: dict[frozenset[str], list[pa.Array]] = field(default_factory=lambda: defaultdict(list))
    """The ids of each file, by its columns: files with the same columns are parts of one table."""
    statements: dict[str, list[pa.Table]] = field(default_factory=lambda: defaultdict(list))
    single: dict[str, pa.Table] = field(default_factory=dict)
    """Columns settled to one value an id."""
    offers: list[pa.Table] = field(default_factory=list)
    """Of files with a row for each segment and item: the `id` that stands for each `item` and `segment`."""

    def ids(self) -> pa.Array:
        return union(ids for parts in self.tables.values() for ids in parts)

    def state(self, column: str, ids: pa.Array, values: pa.Array) -> None:
        self.statements[column].append(pa.table({"id": ids, "value": values}).drop_null())

    def respell(self, column: str, spellings: Spellings) -> None:
        stated = pa.concat_tables(self.statements[column])
        self.statements[column] = [stated.set_column(1, "value", spellings.unified(stated["value"]))]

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


def unify_spellings(labels: Labels, columns: Collection[str], reading: Reading) -> None:
    for column in sorted(set(columns) & set(labels.statements)):
        spellings = Spellings.of(pa.concat_tables(labels.statements[column])["value"])
        labels.respell(column, spellings)
        spellings.note_merged(column, reading)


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
