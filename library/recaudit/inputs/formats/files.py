"""Unwraps gzip and zip within the limits, and tells a file's format from its first bytes."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit, check_unpacked
from recaudit.inputs.formats.folders import choose_files
from recaudit.inputs.reading import Reading, parsing
from recaudit_client.folders import data_files

BLOCK = 16 * 2**20
START_BYTES = 128
MOST_WRAPPERS = 3
SIGNATURES = {
    # A safetensors file opens with a length, whose low bytes can pass for any other signature.
    "safetensors": rb'.{4}\0{4}\{\s*["}]',
    "gzip": rb"\x1f\x8b",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1[\x15\x00-\x1f]",
    "npy": rb"\x93NUMPY",
    "Matrix Market": rb"%%MatrixMarket",
    "pickle": rb"\x80[\x02-\x05]|(\([dl]|[\]}]|c[\w.]+\n\w+\n)(p0\n|q\0)",
}
# What a failed download or checkout leaves in place of the data.
NOT_DATA = {
    "HTML or XML": rb"(?i)\s*<(!doctype html|html|\?xml)",
    "a Git LFS pointer": rb"version https://git-lfs",
}
PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib", ".pt", ".pth", ".ckpt"}


@dataclass(frozen=True)
class File:
    name: str
    path: Path
    format: str
    arrays: dict[str, Path] = field(default_factory=dict)
    """The members of an `.npz`."""


def refuse_pickle(name: str) -> InputError:
    return InputError(
        "pickle_refused",
        f"{name} holds a pickle, which can run code and is never loaded. Export numbers with "
        "numpy.save(path, array) or safetensors, ids as text with one a line, and tables as Parquet or CSV.",
    )


def unpack(name: str, path: Path, reading: Reading) -> Iterator[File]:
    return _Unpacker(name, path.stat().st_size, reading).files(name, path, 0)


@dataclass
class _Unpacker:
    """All the layers of one upload draw on one allowance."""

    name: str
    packed: int
    reading: Reading
    unpacked: int = 0

    def files(self, name: str, path: Path, depth: int) -> Iterator[File]:
        form = _format_of(name, path)
        if form == "pickle":
            raise refuse_pickle(name)
        if form in ("gzip", "zip") and depth == MOST_WRAPPERS:
            raise InputError("limit_exceeded", f"{name} is packed over the limit of {MOST_WRAPPERS} times.")
        if form == "gzip":
            with parsing(name, "gzip"), path.open("rb") as packed, gzip.open(packed) as stream:
                # gzip does not declare its size, so it is judged by the part that has been read.
                inner = self._copy(stream, None if depth else packed)
            yield from self.files(name, inner, depth + 1)
        elif form == "zip":
            with parsing(name, "a zip"), zipfile.ZipFile(path) as archive:
                files = self._members(name, path, archive, depth)
            yield from files
        else:
            yield File(name, path, form)

    def _members(self, name: str, path: Path, archive: zipfile.ZipFile, depth: int) -> list[File]:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        check_limit("max_archive_files", len(entries), f"The number of files in {name}")
        check_unpacked(self.name, self.packed, self.unpacked + sum(entry.file_size for entry in entries))
        names = [entry.filename for entry in entries]
        if len(set(names)) < len(names):
            raise InputError("unreadable_file", f"{name} holds two files of the same name.")
        if any(member.endswith("/data.pkl") for member in names):
            raise refuse_pickle(name)
        if "xl/workbook.xml" in names:
            return [File(name, path, "xlsx")]
        if names and all(member.endswith(".npy") and "/" not in member for member in names):
            return [
                File(name, path, "npz", {member[:-4]: self._extract(archive, member) for member in names})
            ]
        sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
        role, select = self.reading.role, self.reading.options.select
        if self.reading.only_ids:
            # The rows that a Delta table has deleted are still in the upload.
            chosen = data_files(sizes, role, select)
        else:
            chosen = choose_files(name, sizes, role, archive.open, select)
        return [
            file
            for member in chosen
            for file in self.files(f"{name}/{member}", self._extract(archive, member), depth + 1)
        ]

    def _extract(self, archive: zipfile.ZipFile, member: str) -> Path:
        with archive.open(member) as stream:
            return self._copy(stream)

    def _copy(self, stream: IO[bytes] | BufferedIOBase, packed: IO[bytes] | None = None) -> Path:
        path = self.reading.new_path()
        with path.open("wb") as copy:
            while block := stream.read(BLOCK):
                self.unpacked += len(block)
                check_unpacked(self.name, packed.tell() if packed else self.packed, self.unpacked)
                copy.write(block)
        return path


def is_one_table(path: Path) -> bool:
    """Whether it is Parquet or text, perhaps in gzip. Anything doubtful is left for `unpack` to name."""
    with suppress(OSError, EOFError, zlib.error):
        for opener in (open, gzip.open):
            with opener(path, "rb") as file:
                start = file.read(START_BYTES)
            if (form := _signed_as(start)) != "gzip":
                return bool(start) and form in ("parquet", None)
    return False


def _format_of(name: str, path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(START_BYTES)
    for what, signature in NOT_DATA.items():
        if re.match(signature, start):
            raise InputError("unknown_format", f"{name} is {what}, not data. Its download may have failed.")
    return _signed_as(start) or (
        "pickle" if PurePosixPath(name.lower()).suffix in PICKLE_SUFFIXES else "text"
    )


def _signed_as(start: bytes) -> str | None:
    return next((form for form, mark in SIGNATURES.items() if re.match(mark, start, re.DOTALL)), None)
