"""Gives text files to the parsers as UTF-8."""

import math
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from recaudit.errors import InputError
from recaudit.inputs.files import File
from recaudit.inputs.reading import Reading

BLOCK = 2**20
# With more to choose from, cp1252 is taken for cp1250.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            yield block


def as_utf8(file: File, reading: Reading) -> tuple[Path, str]:
    """The file itself or a copy in UTF-8, and the encoding that it had."""
    encoding = reading.options.encoding or _encoding_of(file.path)
    path = file.path
    try:
        if encoding not in ("utf_8", None):
            path = reading.new_path()
            with (
                file.path.open(encoding=encoding, newline="") as text,
                path.open("w", encoding="utf-8", newline="") as copy,
            ):
                shutil.copyfileobj(text, copy)
    except UnicodeError as error:
        raise InputError(
            "unknown_encoding",
            f"{file.name} is not {encoding} text ({error}). Set {reading.option('encoding')}.",
        ) from None
    start = next(blocks(path), b"")[:4096].decode(errors="replace")
    is_binary = len(CONTROL.findall(start)) > max(2, len(start) // 50) and not reading.options.separator
    if encoding is None or is_binary:
        raise InputError(
            "unknown_format",
            f"{file.name} is not Parquet, xlsx, .npy, .npz, safetensors, gzip or zip, nor text in UTF-8, "
            "UTF-16 or cp1252. Export it as one of those or, if it is text, "
            f"set {reading.option('encoding')}.",
        )
    return path, encoding.replace("_", "-")


def _encoding_of(path: Path) -> str | None:
    """The first that fits. The library's own ranking can take UTF-8 with few accents for cp1252."""
    matches = charset_normalizer.from_bytes(
        _telling_part(path), cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in ENCODINGS if name in fitting), None)


def _telling_part(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, which may lie gigabytes in."""
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            if not block.isascii():
                # Two ASCII bytes end a character in each of the encodings.
                more = file.read(BLOCK)
                ends = (n for n in range(2, len(more), 2) if more[n - 2 : n].isascii())
                return block + more[: next(ends, len(more))]
    return b""
