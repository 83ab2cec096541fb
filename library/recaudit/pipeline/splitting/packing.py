"""Turns what a reader made of a batch into plain tables keyed by user, and a partition's tables back."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recaudit.core.arrays import Floats
from recaudit.core.errors import InputError
from recaudit.inputs.columns.ids import Ids, IntegerIds
from recaudit.inputs.formats.table import Table, by_row
from recaudit.inputs.formats.text import TEXT, decoded
from recaudit.inputs.meaning.keys import KeyedRows, check_keys
from recaudit.inputs.options import InputOptions
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.embeddings import Rows, read_embeddings
from recaudit.inputs.roles.interactions import Interactions, read_interactions
from recaudit.inputs.roles.labels import Labels, count_spellings
from recaudit.inputs.roles.lists import Lists, check_one_list_each, read_lists
from recaudit.inputs.roles.read import GroupColumns, naming_wrong_role
from recaudit.inputs.roles.row_ids import RowIds
from recaudit.inputs.roles.users import state_users
from recaudit.pipeline.splitting.batches import Batch
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.runs import Keyed, buckets_of

ROWS_A_VECTOR = 64
"""Ranking for a user is the work of so many rows at least."""
ROW_BITS = 40
Tables = dict[Hashable, list[pa.Table]]
Packed = Iterator[tuple[Hashable, Ids, dict[str, Any]]]
"""Each kind of row, with its users and its other columns."""


@dataclass(frozen=True)
class Packer:
    options: InputOptions
    grouped: GroupColumns
    row_ids: RowIds = field(default_factory=RowIds)

    def read(self, batch: Batch) -> Interactions | Lists | Labels | Rows:
        sources, reading = batch.sources, batch.reading
        match reading.spec.kind:
            case "interactions":
                return read_interactions(sources, reading, self.row_ids, self.options.feedback)
            case "lists":
                return read_lists(sources, reading, self.row_ids)
            case "labels":
                return state_users(sources, reading, self.grouped_by, self.grouped.binned)
            case "vectors":
                return read_embeddings(sources, reading, self.row_ids.given.get("user"))
        raise NotImplementedError(f"{reading.role} cannot be split")

    @property
    def grouped_by(self) -> list[str]:
        return sorted(self.grouped.plain | self.grouped.binned)

    def pack(
        self, batch: Batch, read: Interactions | Lists | Labels | Rows | None = None
    ) -> tuple[list[Keyed], Ledger]:
        with naming_wrong_role(batch.reading):
            read, ledger, keyed = read or self.read(batch), Ledger(), []
        match read:
            case Interactions():
                packed = _of_interactions(read, batch, ledger)
            case Lists():
                packed = _of_lists(read, batch, ledger)
            case Labels():
                packed = _of_labels(read, self.grouped.plain, ledger)
            case Rows():
                packed = _of_vectors(read, ledger)
        for kind, users, columns in packed:
            owners = users.narrow_values()
            table = pa.table({"user": owners, **columns})
            buckets = (
                buckets_of(owners)
                if isinstance(users, IntegerIds)
                else buckets_of(users.distinct)[users.codes]
            )
            keyed.append(Keyed((batch.reading.role, kind), table, buckets))
            ledger.kinds[kind] = None
            ledger.rows += len(table)
        ledger.note(batch.file, batch.reading)
        return keyed, ledger


def _of_interactions(read: Interactions, batch: Batch, ledger: Ledger) -> Packed:
    if not len(read.values):
        return
    columns, kind = {"item": read.items.narrow_values(), "value": _narrow(read.values)}, None
    ledger.items, ledger.layouts[read.kind] = read.items.used(), batch.sources[0].name
    ledger.is_matrix = read.is_matrix
    for table, column, _ in read.clocks:
        # Times are read only where they decide something, and a fault must then say where it stands.
        columns["time"], first = decoded(table.data[column]), (batch.file << ROW_BITS) + batch.first_row
        columns["place"] = np.arange(first, first + len(read.values))
        kind = table.names[column], str(columns["time"].type), table.facts.get("separator")
    yield kind, read.users, columns


def _of_lists(read: Lists, batch: Batch, ledger: Ledger) -> Packed:
    if len(read.order):
        columns = {"item": read.items.narrow_values(), "order": _narrow(read.order)}
        ledger.items, ledger.layouts[read.kind] = read.items.used(), batch.sources[0].name
        keys = {f"key {name}": key.narrow_values() for name, key in read.keys.items()}
        yield tuple(read.keys), read.users, columns | keys


def _of_labels(read: Labels, grouped_by: frozenset[str], ledger: Ledger) -> Packed:
    for columns, parts in read.tables.items():
        for names in parts:
            yield columns, Ids(np.arange(len(names)), names), {}
    for column, statements in read.statements.items():
        stated = pa.concat_tables(statements)
        if column in grouped_by:
            ledger.spellings[column] = count_spellings(stated["value"])
        yield column, Ids(np.arange(len(stated)), stated["id"].combine_chunks()), {"value": stated["value"]}


def _of_vectors(read: Rows, ledger: Ledger) -> Packed:
    if not len(read.values):
        return
    names = read.dimension_names and tuple(read.dimension_names)
    ledger.layouts[read.values.shape[1:], names, read.ids is None] = read.name
    if read.ids is not None:
        is_narrow = read.values.dtype.kind == "f" and read.values.dtype.itemsize <= 4
        flat = np.ascontiguousarray(read.values, "f4" if is_narrow else "f8").reshape(-1)
        ledger.rows += max(ROWS_A_VECTOR * len(read.values), len(flat) // 4)
        yield (
            None,
            read.ids,
            {"vector": pa.FixedSizeListArray.from_arrays(flat, len(flat) // len(read.values))},
        )


def _narrow(values: Floats) -> NDArray[Any]:
    for kind in (np.int8, np.float32):
        with np.errstate(over="ignore", invalid="ignore"):
            if (values[:1000].astype(kind) == values[:1000]).all() and (
                (narrow := values.astype(kind)) == values
            ).all():
                return narrow
    return values


def unpack_interactions(tables: Tables, ledger: Ledger, reading: Reading) -> Interactions:
    clocks: list[tuple[Table, int, int]] = []
    first = 0
    for kind, parts in tables.items():
        if isinstance(kind, tuple):
            clocks.append((_Times.of(parts, kind[0], kind[2], ledger, reading), 0, first))
        first += sum(map(len, parts))
    parts = [part for some in tables.values() for part in some]
    return Interactions(
        _ids(parts, "user"), _ids(parts, "item"), _numbers(parts, "value"), ledger.layout, clocks
    )


def unpack_lists(tables: Tables, ledger: Ledger, reading: Reading) -> Lists:
    """Only now are all of a user's rows together, to show whether they are several lists."""
    parts = [part for some in tables.values() for part in some]
    order = _numbers(parts, "order").astype(np.float64)
    lists = Lists(_ids(parts, "user"), _ids(parts, "item"), order, ledger.layout)
    shared = set.intersection(*(set(cast(tuple[str, ...], kind)) for kind in ledger.kinds))
    keys = {name: _ids(parts, f"key {name}") for name in sorted(shared)}
    check_keys([KeyedRows(lists.users, keys, lists.items, lists.order)], lists.kind, reading)
    check_one_list_each(lists, reading.files[0]["name"], reading)
    return lists


def unpack_labels(tables: Tables, ledger: Ledger) -> Labels:
    """With every table and column that any partition has."""
    labels = Labels(spellings=ledger.spellings)
    for kind in ledger.kinds:
        parts = tables.get(kind, [])
        users = _joined(parts, "user")
        if isinstance(kind, frozenset):
            labels.tables[kind].append(users.combine_chunks())
        else:
            labels.state(str(kind), users, _joined(parts, "value").cast(TEXT))
    return labels


def unpack_vectors(tables: Tables, ledger: Ledger) -> Rows | None:
    if not (parts := tables.get(None)):
        return None
    (shape, names, _), name = next(iter(ledger.layouts.items()))
    values = np.concatenate([pc.list_flatten(part["vector"]).to_numpy() for part in parts])
    return Rows(name, values.reshape(-1, *shape), _ids(parts, "user"), None, names and list(names))


def _joined(parts: list[pa.Table], name: str) -> pa.ChunkedArray:
    """Integers, unless some part has text."""
    columns = [part[name] for part in parts]
    types = {column.type for column in columns}
    common = next(iter(types)) if len(types) == 1 else TEXT if TEXT in types else pa.int64()
    return pa.chunked_array([chunk for column in columns for chunk in column.cast(common).chunks], common)


def _ids(parts: list[pa.Table], name: str) -> Ids:
    values = _joined(parts, name)
    if values.type != TEXT and len(values) and not values.null_count:
        integers = np.concatenate([chunk.to_numpy() for chunk in values.chunks])
        if integers.min() >= 0:
            return IntegerIds(integers)
    encoded = values.combine_chunks().dictionary_encode()
    return Ids(np.asarray(encoded.indices.fill_null(-1)), encoded.dictionary)


def _numbers(parts: list[pa.Table], name: str) -> NDArray[Any]:
    """As narrow as they were packed, which makes them quicker to sort."""
    chunks = (chunk.to_numpy() for part in parts for chunk in part[name].chunks)
    return np.concatenate([np.zeros(0, np.int8), *chunks])


class _Times(Table):
    """The timestamps of a partition's ratings, which come from any files and rows."""

    places: pa.ChunkedArray
    files: dict[int, dict[str, Any]]

    @classmethod
    def of(
        cls, parts: list[pa.Table], name: str, separator: str | None, ledger: Ledger, reading: Reading
    ) -> "_Times":
        rows = pa.concat_tables(part.select(["time", "place"]) for part in parts)
        times = cls(
            reading.role,
            reading.aside(),
            [name],
            lambda _: ([rows["time"]], by_row),
            {"separator": separator},
        )
        times.reading.options = reading.options
        times.data, times.rows, times.places, times.files = (
            {0: rows["time"]},
            len(rows),
            rows["place"],
            ledger.files,
        )
        return times

    def fault(self, code: str, column: int, row: int, cause: str) -> InputError:
        file, first = divmod(self.places[int(row)].as_py(), 2**ROW_BITS)
        return InputError(
            code, f"{self.files[file]['name']}, {by_row(first)}, column {self.names[0]!r}: {cause}"
        )
