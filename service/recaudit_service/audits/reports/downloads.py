"""Serves a Parquet table filtered and paged, or whole, a batch at a time."""

import json
from collections.abc import Iterator
from functools import reduce
from operator import and_
from tempfile import TemporaryFile
from typing import Any, BinaryIO, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from flask import Response, jsonify, send_file
from pyarrow import csv, parquet
from pydantic import Field, model_validator

from recaudit_service.platform.paging import Query

ROW_NUMBER = "__row"
BATCH = 32_768
# Spreadsheets run a cell that starts with one of these as a formula. Plain negative numbers are harmless.
FORMULA, NUMBER = r"^\s*[=+\-@]|^[\t\r]", r"^-\d+(\.\d+)?$"


class TableQuery(Query):
    format: Literal["json", "parquet", "csv"] = Field(
        "json", description="parquet and csv hold every matching row."
    )
    limit: int = Field(100, ge=1, le=10_000)
    cursor: int = Field(0, ge=0, lt=2**62, description="The previous page's next_cursor.")

    @model_validator(mode="after")
    def _pages_only_json(self) -> Self:
        if self.format != "json" and {"limit", "cursor"} & self.model_fields_set:
            raise ValueError(f"{self.format} holds every matching row, so it takes no limit or cursor")
        return self


def table_response(file: BinaryIO, name: str, conditions: list[Any], query: TableQuery) -> Response:
    if query.format == "parquet" and not conditions:
        return _attachment(file, name)
    table = parquet.ParquetFile(file)
    condition = reduce(and_, conditions, pc.scalar(True))
    if query.format == "csv":
        response = Response(_csv_chunks(table, condition), mimetype="text/csv")
        response.headers["Content-Disposition"] = f"attachment; filename={name.removesuffix('.parquet')}.csv"
        response.call_on_close(file.close)
        return response
    with file:
        if query.format == "json":
            return jsonify(_page(table, condition, query))
        copy = TemporaryFile()  # noqa: SIM115 - the response closes it
        with parquet.ParquetWriter(copy, table.schema_arrow) as writer:
            for batch in _matching(table, condition, 0):
                writer.write_table(batch.drop_columns(ROW_NUMBER))
        copy.seek(0)
        return _attachment(copy, name)


def _attachment(file: Any, name: str) -> Response:
    return send_file(file, "application/vnd.apache.parquet", as_attachment=True, download_name=name)


def _matching(table: parquet.ParquetFile, condition: Any, first_row: int) -> Iterator[pa.Table]:
    sizes = [table.metadata.row_group(group).num_rows for group in range(table.num_row_groups)]
    skipped = int(np.searchsorted(np.cumsum(sizes), first_row, side="right"))
    row = sum(sizes[:skipped])
    for batch in table.iter_batches(BATCH, range(skipped, len(sizes))):
        numbered = pa.table(batch).append_column(ROW_NUMBER, pa.array(np.arange(row, row + batch.num_rows)))
        yield numbered.filter(condition & (pc.field(ROW_NUMBER) >= first_row))
        row += batch.num_rows


def _page(table: parquet.ParquetFile, condition: Any, query: TableQuery) -> dict[str, Any]:
    rows: list[dict[str, Any]] = []
    for batch in _matching(table, condition, query.cursor):
        rows += batch.slice(0, query.limit + 1 - len(rows)).to_pylist()
        if len(rows) > query.limit:
            break
    following = str(rows.pop()[ROW_NUMBER]) if len(rows) > query.limit else None
    for row in rows:
        del row[ROW_NUMBER]
        if keys := [column for column in row if column.startswith("group:")]:
            row["groups"] = {column.removeprefix("group:"): row.pop(column) for column in keys}
    return {"data": rows, "next_cursor": following}


def _csv_chunks(table: parquet.ParquetFile, condition: Any) -> Iterator[bytes]:
    for number, batch in enumerate(_matching(table, condition, 0)):
        cells = {name: _inert(batch[name]) for name in table.schema_arrow.names}
        sink = pa.BufferOutputStream()
        csv.write_csv(pa.table(cells), sink, csv.WriteOptions(include_header=number == 0))
        yield sink.getvalue().to_pybytes()


def _inert(column: pa.ChunkedArray) -> Any:
    if pa.types.is_nested(column.type):
        values = column.to_pylist()
        return pa.array(
            [None if value is None else json.dumps(value, ensure_ascii=False) for value in values],
            pa.string(),
        )
    if column.type not in (pa.string(), pa.large_string()):
        return column
    risky = pc.and_not(pc.match_substring_regex(column, FORMULA), pc.match_substring_regex(column, NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)
