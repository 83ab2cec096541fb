"""Cuts a role's tables into batches that its reader takes for files, so its checks all apply."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

import pandas as pd
import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.inputs.formats.files import File
from recaudit.inputs.formats.parts import Part
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Loaded, Table
from recaudit.inputs.formats.tensors import TENSOR_FORMATS
from recaudit.inputs.meaning.likeness import explained
from recaudit.inputs.reading import Reading

VALUES_A_ROW_OF_TEXT = 16
"""Checking labels is the work of so many numbers at least."""


@dataclass(frozen=True)
class Batch:
    sources: list[Source]
    reading: Reading
    """Its own, so that batches can be read side by side."""
    file: int = 0
    first_row: int = 0
    size: int = 0
    """In rows of four values."""


class _Asked(Exception):
    """Stops a reader once it has said which columns it wants."""


@contextmanager
def naming_wrong_role(reading: Reading) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise explained(error, reading.opened) from None
    finally:
        reading.opened = None


def is_table(part: Part) -> bool:
    if isinstance(part, File):
        return part.format not in (*TENSOR_FORMATS, "Matrix Market")
    return isinstance(part.data, pd.DataFrame | pa.Table)


def apart(reading: Reading) -> Reading:
    """A reading with the same options and an empty account."""
    own = copy.copy(reading)
    own.files, own.dropped, own.warnings = [], Counter(), Counter()
    own.kinds, own.held, own.opened, own.is_batched = defaultdict(Counter), {}, None, True
    return own


def batches_of(table: Table, file: int, read: Callable[[Batch], object], rows: int) -> Iterator[Batch]:
    """`read` is the role's reader, which chooses the columns. A batch has about `rows` rows of four."""

    def ask(columns: list[int]) -> Loaded:
        raise _Asked(columns)

    table.peek = cache(table.peek)
    columns: list[int] = []
    try:
        with naming_wrong_role((probe := _batch(table, ask, file)).reading):
            read(probe)
    except _Asked as asked:
        columns, table.spare = asked.args[0], probe.sources[0].data.spare
    if (
        table.reading.spec.kind in ("interactions", "lists")
        and "user_id" not in probe.reading.files[0]["columns"]
    ):
        # Only a row's place in the whole table says whose it is.
        yield _batch(table, table.loader, file, size=rows)
        return
    width = max(4, _values_a_row(table, columns))
    rows, first = max(1, rows * 4 // width), 0
    for loaded in table.batches(columns, rows) if table.batches else _slices(table, columns, rows):
        yield _batch(table, partial(_given, loaded), file, first, len(loaded[0][0]) * width // 4)
        first += len(loaded[0][0])
    if not first:
        yield _batch(table, table.loader, file)


def _values_a_row(table: Table, columns: list[int]) -> int:
    """A row of lists or vectors may hold any number of values, which only the first rows can show."""
    if table.reading.spec.kind == "labels":
        return max(VALUES_A_ROW_OF_TEXT, len(columns))
    if not table.batches:
        return len(columns)
    for arrays, _ in table.batches(columns, 256):
        return int(sum(values.nbytes for values in arrays) // (8 * max(1, len(arrays[0]))))
    return 0


def _given(loaded: Loaded, columns: list[int]) -> Loaded:
    return loaded


def _slices(table: Table, columns: list[int], rows: int) -> Iterator[Loaded]:
    """For a table that can only be loaded whole."""
    arrays, where = table.loader(columns)
    for start in range(0, len(arrays[0]), rows):
        yield [values.slice(start, rows) for values in arrays], partial(_shifted, where, start)


def _shifted(where: Callable[[int], str], start: int, row: int) -> str:
    return where(start + row)


def _batch(
    table: Table, loader: Callable[[list[int]], Loaded], file: int, first_row: int = 0, size: int = 0
) -> Batch:
    part = copy.copy(table)
    part.reading, part.loader, part.data = apart(table.reading), loader, {}
    part.names, part.told, part.facts = list(table.names), dict(table.told), copy.deepcopy(table.facts)
    part.spare, part.reading.files, part.reading.opened = set(table.spare), [part.facts], part
    return Batch([Source(table.name, part)], part.reading, file, first_row, size)
