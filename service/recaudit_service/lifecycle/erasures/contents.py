"""Searches all that an upload holds: every column, sheet, array and member, read by an audit or not."""

import gzip
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook

from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit, check_unpacked
from recaudit.inputs.columns.values import as_text
from recaudit.inputs.formats.decoding import as_utf8
from recaudit.inputs.formats.files import MOST_WRAPPERS, SIGNATURES, File
from recaudit.inputs.formats.parquet_batches import parquet_batches, streamed
from recaudit.inputs.formats.parquet_sizes import ParquetSizes
from recaudit.inputs.formats.parts import as_table
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.tensors import Tensors
from recaudit.inputs.formats.workbooks import _check_extent as check_extent
from recaudit.inputs.reading import Reading, parsing
from recaudit_service.lifecycle.erasures.ids import ErasedUsers, Finder

BLOCK = 2**22
BATCH_ROWS = 2**20
FEW_ROWS = 64
LONGEST_SPELLING = 2**14


def column_holds(values: pa.Array | pa.ChunkedArray, finder: Finder) -> bool:
    if not finder.ids:
        return False
    for leaf in leaves_of(values):
        if pa.types.is_integer(leaf.type) or pa.types.is_floating(leaf.type):
            if finder.numbers and np.isin(leaf.drop_null().to_numpy(), finder.numbers).any():
                return True
        elif not pa.types.is_temporal(leaf.type) and finder.finds(
            "\n".join(pc.unique(as_text(leaf)).drop_null().to_pylist())
        ):
            return True
    return False


def leaves_of(values: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    if isinstance(values, pa.ChunkedArray):
        inner = values.chunks
    elif pa.types.is_dictionary(values.type):
        inner = [values.dictionary]
    elif pa.types.is_map(values.type):
        inner = [values.keys, values.items]
    elif pa.types.is_struct(values.type):
        inner = values.flatten()
    elif pa.types.is_nested(values.type):
        inner = [values.flatten()]
    else:
        yield values
        return
    for each in inner:
        yield from leaves_of(each)


def table_batches(table: Table, columns: list[int]) -> Iterator[list[pa.ChunkedArray]]:
    if columns:
        loads = table.batches(columns, BATCH_ROWS) if table.batches else [table.loader(columns)]
        yield from (arrays for arrays, _ in loads)


@dataclass
class Contents:
    """Raises `InputError` for what cannot be searched."""

    users: ErasedUsers
    reading: Reading
    packed: int
    understood: bool
    """Whether it is known which of its columns hold users. If not, short ids count anywhere."""
    unpacked: int = 0

    def _finder(self, column: str = "") -> Finder:
        finder = self.users.finder(column)
        return finder if self.understood or finder is not self.users.telling else self.users.unshared

    def _is_special(self, column: str) -> bool:
        """Whether more ids count in it than elsewhere."""
        return len(self._finder(column).ids) > len(self._finder().ids)

    def hold_users(self, name: str, path: Path, depth: int = 0) -> bool:
        with path.open("rb") as file:
            start = file.read(128)
        form = next((form for form, mark in SIGNATURES.items() if re.match(mark, start, re.DOTALL)), "text")
        with parsing(name, form):
            if form in ("gzip", "zip"):
                return self._in_archive(File(name, path, form), depth)
            if form == "parquet":
                return self._in_parquet(path)
            if form in ("npy", "safetensors"):
                return self._in_arrays(File(name, path, form))
            return self._in_text(File(name, path, "text"), depth)

    def _in_archive(self, file: File, depth: int) -> bool:
        if depth > MOST_WRAPPERS:
            raise InputError("limit_exceeded", f"{file.name} is packed too many times.")
        if file.format == "gzip":
            with gzip.open(file.path) as stream:
                return self._in_member(file.name, stream, depth)
        with zipfile.ZipFile(file.path) as archive:
            entries = archive.infolist()
            check_limit("max_archive_files", len(entries), f"The number of files in {file.name}")
            if any(self.users.hidden(entry.filename) != entry.filename for entry in entries):
                return True
            if "xl/workbook.xml" in archive.namelist():
                # Its XML is full of small numbers, and of words such as "row".
                return self._in_workbook(file, archive)
            for entry in entries:
                with archive.open(entry) as member:
                    if entry.file_size and self._in_member(entry.filename, member, depth):
                        return True
        return False

    def _in_member(self, name: str, stream: IO[bytes] | BufferedIOBase, depth: int) -> bool:
        path = self._copied(name, stream)
        try:
            return self.hold_users(name, path, depth + 1)
        finally:
            path.unlink()

    def _copied(self, name: str, stream: IO[bytes] | BufferedIOBase) -> Path:
        path = self.reading.new_path()
        with path.open("wb") as copy:
            while block := stream.read(BLOCK):
                self.unpacked += len(block)
                check_unpacked(name, self.packed, self.unpacked)
                copy.write(block)
        return path

    def _in_workbook(self, file: File, archive: zipfile.ZipFile) -> bool:
        for entry in archive.infolist():
            with archive.open(entry) as member:
                if _text_holds(self._copied(file.name, member), "utf-8", self.users.telling):
                    return True
        check_extent(file)
        with file.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        for sheet in book.sheet_names:
            for cells in zip(*book.get_sheet_by_name(sheet).to_python(), strict=True):
                headings = (cell for cell in cells[:20] if isinstance(cell, str))
                heading = next(filter(self._is_special, headings), "")
                if self._finder(heading).finds("\n".join(map(str, cells))):
                    return True
        return False

    def _in_parquet(self, path: Path) -> bool:
        with streamed(path) as file:
            # A matrix has users for columns, and a writer may leave anything in the metadata.
            notes = [value.decode(errors="replace") for value in (file.metadata.metadata or {}).values()]
            if self.users.telling.finds("\n".join([*file.schema_arrow.names, *notes])):
                return True
            try:
                ParquetSizes(path.name, path, file.metadata).check(file.schema_arrow.names)
                rows = BATCH_ROWS // 16
            except InputError:  # A column that no audit reads may decode to too much.
                rows = FEW_ROWS
            return any(
                column_holds(values, self._finder(name))
                for batch in parquet_batches(file, rows)
                for name, values in zip(batch.schema.names, batch.columns, strict=True)
            )

    def _in_arrays(self, file: File) -> bool:
        tensors = Tensors(file, self.reading)
        for name in tensors.names:
            array, finder = tensors.load(name), self._finder(name or Path(file.name).stem)
            for field in array.dtype.names or [None]:
                flat = (array[field] if field else array).ravel("K")
                wanted = self._finder(field) if field else finder
                for start in range(0, len(flat), BLOCK):
                    block = flat[start : start + BLOCK]
                    if block.dtype.kind in "US":
                        if column_holds(pa.array(block.tolist()), wanted):
                            return True
                    elif (
                        block.dtype.kind in "iuf" and wanted.numbers and np.isin(block, wanted.numbers).any()
                    ):
                        return True
        return False

    def _in_text(self, file: File, depth: int) -> bool:
        # A guess at the encoding is made from the start of a file, so a second is tried too.
        others = [] if all(map(str.isascii, self.users.ids)) else ["utf-8", "cp1252"]
        try:
            path = as_utf8(file, self.reading)[0]
        except InputError:
            if not (depth or self.understood or self.reading.spec.kind == "words"):
                raise
            return any(_text_holds(file.path, each, self.users.telling) for each in others or ["utf-8"])
        copies = dict.fromkeys([(path, "utf-8"), *((file.path, encoding) for encoding in others)])
        return any(_text_holds(*copy, self._finder()) for copy in copies) or self._in_special_columns(file)

    def _in_special_columns(self, file: File) -> bool:
        if len(self.users.ids) > len(self._finder().ids):
            with suppress(InputError):
                table = as_table(file, self.reading)
                special = {n: name for n, name in enumerate(table.names) if self._is_special(name)}
                return any(
                    column_holds(values, self._finder(name))
                    for arrays in table_batches(table, list(special))
                    for name, values in zip(special.values(), arrays, strict=True)
                )
        return False


def _text_holds(path: Path, encoding: str, finder: Finder) -> bool:
    with path.open(encoding=encoding, errors="replace", newline="") as text:
        carried = ""
        while finder.ids and (block := text.read(BLOCK) + text.readline(BLOCK)):
            if finder.finds(carried + block):
                return True
            carried = "" if block.endswith("\n") else block[-LONGEST_SPELLING:]
    return False
