"""Reads per-user tables a part at a time, alone or two side by side."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, cast

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from recaudit.core.arrays import Bools, Ints
from recaudit.core.cores import thread_count
from recaudit.core.work import map_in_order
from recaudit.gate.audited import Audited
from recaudit.gate.doubts import spoiled_columns
from recaudit.gate.paired_lists import PairedLists
from recaudit.inputs.formats.parquet_batches import parquet_batches
from recaudit.report import outputs
from recaudit.report.outputs import COLUMN_PREFIX, GROUP_PREFIX
from recaudit.report.rows import Group
from recaudit.stats.search.conditions import meets

BATCH = 65_536
PART_USERS = 2**20
SPLIT_MEMORY = "1GB"
SAMPLE_ORDER = "sample_order"


@dataclass(frozen=True)
class UserTable:
    audit: Audited
    schema: pa.Schema
    users: int

    @property
    def columns(self) -> list[str]:
        return list(self.schema.names)

    @classmethod
    def of(cls, audit: Audited) -> Self | None:
        if (file := audit.open(outputs.USERS)) is None:
            return None
        with file:
            source = parquet.ParquetFile(file)
            table = cls(audit, source.schema_arrow, source.metadata.num_rows)
        return table.without(spoiled_columns(audit.report, table.columns))

    def without(self, columns: Collection[str]) -> Self:
        return replace(self, schema=pa.schema([each for each in self.schema if each.name not in columns]))

    def batches(self, wanted: Collection[str], labels_coded: bool = True) -> Iterator[pa.RecordBatch]:
        """Those of the wanted columns that the table has, and `sample_order`."""
        columns = [name for name in self.columns if name in wanted or name == SAMPLE_ORDER]
        labels = [name for name in columns if labels_coded and name.startswith((COLUMN_PREFIX, GROUP_PREFIX))]
        labels += [
            f"{name}.list.element" for name in columns if labels_coded and name in outputs.LIST_COLUMNS
        ]
        if (file := self.audit.open(outputs.USERS)) is None:
            raise FileNotFoundError("A per-user table was removed while it was being read.")
        with file:
            source = parquet.ParquetFile(file, read_dictionary=labels)
            yield from parquet_batches(source, BATCH, columns=columns, use_threads=thread_count() > 1)

    def whole(self, wanted: Collection[str]) -> pa.Table:
        """As `batches`, but in one table. No column is read twice."""
        columns = [name for name in self.columns if name in wanted or name == SAMPLE_ORDER]
        known = self.audit.remembered.setdefault(self.audit.open, {})
        if missing := set(columns) - set(known):
            batches = list(self.batches(missing))
            read = pa.Table.from_batches(batches) if batches else self.schema.empty_table()
            # In one piece, numbers reach NumPy with no copy, and text has one dictionary.
            known |= {name: read[name].unify_dictionaries().combine_chunks() for name in missing}
        return pa.table({name: known[name] for name in columns})

    def uniform(self, rows: pa.Table | pa.RecordBatch) -> Bools:
        """A sampled audit's table also holds extra users for small groups, who would bias any other group."""
        if SAMPLE_ORDER not in self.columns:
            return np.ones(len(rows), bool)
        return np.asarray(rows[SAMPLE_ORDER].to_numpy() < self.audit.option("sample_users"))


@dataclass(frozen=True, eq=False)
class Part:
    """Some users of two audits. A user who is in both tables is in the same part of each."""

    before: pa.Table
    after: pa.Table
    places: Ints
    """For each row of `before`, its user's row in `after`, or −1."""
    paired: list[PairedLists] = field(default_factory=list)
    """Holds `lists` once they are made. Parts with other columns of the same users share it."""

    def shared(self, without: str | None = None) -> tuple[pa.Table, pa.Table]:
        old, new = (side.drop_columns([without] if without else []) for side in (self.before, self.after))
        if np.array_equal(self.places, np.arange(len(new))):
            return old, new
        return old.filter(self.places >= 0), new.take(self.places[self.places >= 0])

    @property
    def lists(self) -> PairedLists:
        """In the order of `shared`."""
        if not self.paired:
            self.paired.append(PairedLists.of(self.before["items"], self.after["items"], self.places))
        return self.paired[0]


class Pairing(ExitStack):
    """Some columns of two tables, to go through as often as needed. Large ones are split on scratch disk."""

    EXTRA_COLUMNS: tuple[str, ...] = ()

    def __init__(self, before: UserTable, after: UserTable, columns: Collection[str]) -> None:
        super().__init__()
        self.before, self.after, self._columns = before, after, {"user_id", *columns, *self.EXTRA_COLUMNS}
        self._count = -(-max(before.users, after.users, 1) // PART_USERS)
        self._whole: Part | None = None
        self._folder: Path | None = None

    @property
    def is_whole(self) -> bool:
        return self._count == 1

    def __iter__(self) -> Iterator[Part]:
        if self.is_whole:
            self._whole = self._whole or self.derived(self._read())
            yield self._whole
            return
        folder = self._folder = self._folder or self._split()
        for number in range(self._count):
            yield self.derived(
                _part(*(self._read_part(folder, side, number) for side in ("before", "after")))
            )

    def derived(self, part: Part) -> Part:
        """The part as it is handed out."""
        return part

    def _read(self) -> Part:
        before, after = map_in_order(lambda table: table.whole(self._columns), (self.before, self.after), 2)
        known, key = self.after.audit.remembered, (self.before.audit.open, self.after.audit.open)
        known[key] = replace(known[key], before=before, after=after) if key in known else _part(before, after)
        return cast(Part, known[key])

    def _schema(self, table: UserTable) -> pa.Schema:
        return pa.schema([each for each in table.schema if each.name in self._columns | {SAMPLE_ORDER}])

    def _split(self) -> Path:
        import duckdb  # Most audits never need it, and the client must not load it.

        folder = Path(self.enter_context(TemporaryDirectory(prefix="recaudit-pairing-")))
        settings: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": SPLIT_MEMORY,
            "preserve_insertion_order": False,
            "temp_directory": str(folder / "spill"),
        }
        with duckdb.connect(config=settings) as database:
            for side in ("before", "after"):
                schema = self._schema(table := getattr(self, side))
                # Users' column names stay out of SQL, which also ignores their case.
                names = [
                    "id" if name == "user_id" else f"c{place}" for place, name in enumerate(schema.names)
                ]
                batches = (batch.rename_columns(names) for batch in table.batches(self._columns, False))
                rows = pa.RecordBatchReader.from_batches(
                    schema.empty_table().rename_columns(names).schema, batches
                )
                parted = database.from_arrow(rows).project(f"*, hash(id::VARCHAR) % {self._count} AS part")
                parted.write_parquet(str(folder / side), partition_by=["part"])
        return folder

    def _read_part(self, folder: Path, side: str, number: int) -> pa.Table:
        schema = self._schema(getattr(self, side))
        files = sorted((folder / side / f"part={number}").glob("*.parquet"))
        tables = [parquet.ParquetFile(path).read().select(range(len(schema))) for path in files]
        return pa.concat_tables(tables).rename_columns(schema.names) if tables else schema.empty_table()


def _part(before: pa.Table, after: pa.Table) -> Part:
    old, new = (side["user_id"].cast(pa.large_string()) for side in (before, after))
    if old.equals(new):
        return Part(before, after, np.arange(len(before)))
    return Part(before, after, compute.index_in(old, new.combine_chunks()).fill_null(-1).to_numpy())


def label_columns(columns: Sequence[str], key: str) -> list[str]:
    return [
        name
        for name in columns
        if name.lower() in (f"{p}{key}".lower() for p in (GROUP_PREFIX, COLUMN_PREFIX))
    ]


def members_of(rows: pa.Table, group: Group) -> Bools:
    inside = np.ones(len(rows), bool)
    for key, label in group.items():
        found = [meets(rows[name], label) for name in label_columns(rows.schema.names, key)]
        inside &= np.any(found, axis=0) if found else False
    return inside
