"""Opens the sources of a role as tables, arrays or sparse matrices, whatever their format."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from recaudit.core.cores import thread_count
from recaudit.core.errors import InputError
from recaudit.inputs.formats.decoding import as_utf8
from recaudit.inputs.formats.delimited import delimited_table
from recaudit.inputs.formats.files import File, unpack
from recaudit.inputs.formats.kinds import settle_kinds
from recaudit.inputs.formats.nesting import with_fields
from recaudit.inputs.formats.parquet_batches import parquet_batches, spans_of, streamed
from recaudit.inputs.formats.parquet_sizes import ParquetSizes
from recaudit.inputs.formats.records import json_table, memory_table
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.table import Loaded, Table, by_row
from recaudit.inputs.formats.tensors import TENSOR_FORMATS, Tensors
from recaudit.inputs.formats.text import Values
from recaudit.inputs.formats.text_files import SAMPLE_LINES
from recaudit.inputs.formats.workbooks import workbook_table
from recaudit.inputs.reading import MOST_KINDS, Reading, parsing, quoted

Part = File | Source
# A comment or a fence above JSON is let through, for the parser to name.
JSON_START = re.compile(rb'\s*((//|```).*\s*)?(\{\s*["}]|\[\s*([\[{"\]\d-]|$))')
PART_OR_PARTITION = re.compile(r"part[-_]|[^=]+=|[\d_-]+(\.|$)")
NO_DATA = ("blank_rows", "repeated_headers", "total_rows")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def parts_of(sources: list[Source], reading: Reading) -> list[Part]:
    """Unpacked files and objects in memory. Spark writes an empty part for a task with no rows."""
    parts: list[Part] = []
    for source in sources:
        parts += unpack(source.name, source.data, reading) if isinstance(source.data, Path) else [source]
    empty = [part for part in parts if isinstance(part, File) and not part.path.stat().st_size]
    for file in empty:
        if len(empty) == len(parts) or "part-" not in file.name or file.name.endswith(".parquet"):
            raise InputError("empty_input", f"{file.name} is empty.")
    reading.warn("empty_parts", len(empty), f"Parts of {reading.role} have 0 bytes. Is the export complete?")
    return [part for part in parts if not any(part is file for file in empty)]


def tables_of(sources: list[Source], reading: Reading) -> Iterator[Table]:
    for part in parts_of(sources, reading):
        yield as_table(part, reading)


def require_rows(reading: Reading) -> None:
    """Settles what only all the rows of a role can show."""
    if reading.is_batched:
        return
    names = ", ".join(file["name"] for file in reading.files[:3])
    if not reading.account()["rows_kept"]:
        if others := sorted(reading.dropped.keys() - {"where", *NO_DATA}):
            causes = " ".join(message for code, message in reading.warnings if code in others)
            events = {file.get("columns", {}).get("event") for file in reading.files} - {None}
            causes += ("other_events" in others) * (
                f"By {quoted(sorted(events))}, all are clicks or other events, and none says what was shown. "
                f"If that column means something else, name it in {reading.option('ignore')}."
            )
            raise InputError("empty_input", f"{names} has no rows of {reading.role} left. {causes}".strip())
        if reading.dropped["where"]:
            held = "; ".join(
                f"{name!r} holds {quoted(sorted(values), MOST_KINDS)}"
                for name, values in reading.held.items()
            )
            raise InputError("empty_input", f"options.where.{reading.role} keeps no row of {names}: {held}.")
        raise InputError("empty_input", f"{names} has no rows of {reading.role}.")
    if reading.where and not reading.held:
        raise InputError(
            "invalid_options",
            f"options.where.{reading.role} needs a table with its columns, which {names} is not.",
        )
    settle_kinds(reading)


def as_table(part: Part, reading: Reading) -> Table:
    if isinstance(part, Source) and isinstance(part.data, Table):
        return part.data
    table = _opened(part, reading)
    if (name := reading.options.file_column) and table.has_names and not table.named(name):
        table.add_column(name, partial(_repeated, pa.scalar(stem_of(part.name))))
    return table


def stem_of(name: str) -> str:
    """bts.csv.gz and bts/date=2026-03-01/part-0.parquet are both bts."""
    steps = [step for step in name.split("/") if not PART_OR_PARTITION.match(step)] or [name]
    return re.sub(r"(\.[A-Za-z]\w{0,6})+$", "", steps[-1])


def _opened(part: Part, reading: Reading) -> Table:
    facts: dict[str, Any] = {"name": part.name, "format": part.format if isinstance(part, File) else "memory"}
    if isinstance(part, Source):
        return memory_table(part.name, part.data, reading, facts)
    if part.format in TENSOR_FORMATS:
        tensors = Tensors(part, reading)
        return memory_table(part.name, tensors.load(tensors.choose(reading.role, facts)), reading, facts)
    if part.format == "Matrix Market":
        raise InputError(
            "wrong_role",
            f"{part.name} came as {reading.role}. This looks like ratings, in Matrix Market form.",
        )
    if part.format == "xlsx":
        return workbook_table(part, reading)
    if part.format == "parquet":
        return _with_partitions(_parquet_table(part, reading, facts))
    path, facts["encoding"] = as_utf8(part, reading)
    with path.open("rb") as file:
        start = file.read(4096)
    if JSON_START.match(start) and not reading.options.separator:
        return _with_partitions(json_table(part.name, path, reading, facts))
    return _with_partitions(delimited_table(part.name, path, reading, facts, reading.options.separator))


def _parquet_table(file: File, reading: Reading, facts: dict[str, Any]) -> Table:
    with parsing(file.name, "Parquet"), file.path.open("rb") as stream:
        metadata = parquet.read_metadata(stream)
        schema = metadata.schema.to_arrow_schema()
        names, index_columns = schema.names, (schema.pandas_metadata or {}).get("index_columns", [])
        # pandas keeps an index of evenly spaced ids only as its start and step.
        ranges = [(i["name"], int(i["start"]), int(i["step"])) for i in index_columns if isinstance(i, dict)]
    sizes = ParquetSizes(file.name, file.path, metadata)

    def load(columns: list[int]) -> Loaded:
        wanted = [names[column] for column in columns]
        with (
            parsing(file.name, "Parquet"),
            parquet.ParquetFile(file.path, page_checksum_verification=True) as opened,
        ):
            sizes.check(wanted)
            read = partial(opened.read_row_groups, columns=wanted, use_threads=thread_count() > 1)
            table = pa.concat_tables(map(read, spans_of(opened)))
            table.validate(full=True)
            return [table[name] for name in wanted], by_row

    def batches(columns: list[int], rows: int) -> Iterator[Loaded]:
        wanted, start = [names[column] for column in columns], 0
        with parsing(file.name, "Parquet"), streamed(file.path) as opened:
            sizes.check(wanted)
            for batch in parquet_batches(opened, rows, columns=wanted, use_threads=thread_count() > 1):
                batch.validate(full=True)
                yield [pa.chunked_array([batch[name]]) for name in wanted], _from_row(start)
                start += len(batch)

    @cache
    def first_rows() -> Any:
        with parsing(file.name, "Parquet"), streamed(file.path) as opened:
            sizes.check(names, SAMPLE_LINES)
            batch = next(parquet_batches(opened, SAMPLE_LINES), schema.empty_table())
            batch.validate(full=True)
            return batch

    table = Table(
        file.name, reading, list(names), load, facts, peek=lambda n: first_rows().column(n), batches=batches
    )
    with_fields(table, schema.types)
    for name, start, step in ranges:
        if (name, start, step) != (None, 0, 1) and name not in names:
            table.add_column(
                "__index_level_0__" if name is None else str(name), partial(_evenly_spaced, start, step)
            )
    return table


def _from_row(start: int) -> Callable[[int], str]:
    return lambda row: by_row(start + row)


def _evenly_spaced(first: int, step: int, stored: Values, start: int) -> pa.Array:
    return pa.array(first + step * np.arange(start, start + len(stored)))


def _repeated(value: pa.Scalar, stored: Values, _start: int) -> pa.Array:
    codes = np.zeros(len(stored), np.int8)
    return (
        pa.DictionaryArray.from_arrays(codes, pa.repeat(value, 1), safe=False)
        if value.is_valid
        else pa.repeat(value, len(stored))
    )


def _with_partitions(table: Table) -> Table:
    """Adds the columns that Spark and Hive move into folder names, as in `country=DE/part-0.parquet`."""
    for name, text in re.findall(r"([^/=]+)=([^/]*)(?=/)", table.name):
        if table.has_names and name not in table.names:
            value = pa.scalar(None if text == HIVE_NULL else unquote(text), pa.string())
            table.add_column(name, partial(_repeated, value))
    return table
