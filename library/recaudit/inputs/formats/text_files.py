"""Looks at the lines and the quotes of a UTF-8 file before it is parsed."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 2**18
BLOCK = 4 * 2**20
NOT_QUOTE_OR_LINE_END = bytes(set(range(256)) - set(b'"\r\n'))
ESCAPED_FIELD = re.compile(rb'"(?:[^"\\]++|\\.)*+(?:"|\\?\Z)', re.DOTALL)


def open_text(path: Path) -> TextIO:
    """Keeps line ends and stray bytes as they are, so that lines can be measured in bytes."""
    return path.open(encoding="utf-8", errors="surrogateescape", newline="")


def first_lines(path: Path) -> list[str]:
    lines: list[str] = []
    size = 0
    with open_text(path) as file:
        while len(lines) < SAMPLE_LINES and (size < SAMPLE_CHARACTERS or len(lines) < 3):
            if not (line := file.readline(BLOCK)):
                break
            lines.append(line)
            size += len(line)
    return [line.encode(errors="replace").decode() for line in lines]


def scan_quotes(path: Path) -> tuple[bool, bool]:
    """Whether a backslash stands before any quote, and whether any line holds an odd number of quotes."""
    has_escapes = has_open_quote = False
    for lines in _whole_lines(path):
        if b'"' in lines:
            has_escapes |= b'\\"' in lines
            has_open_quote |= b'"' in lines.translate(None, NOT_QUOTE_OR_LINE_END).replace(b'""', b"")
    return has_escapes, has_open_quote


def badly_quoted_line(path: Path, separator: str, skipped_lines: int) -> int | None:
    with open_text(path) as file:
        skipped = sum(1 for _ in islice(file, skipped_lines))
        reader, line = csv.reader(file, delimiter=separator, strict=True), 0
        try:
            for _ in reader:
                line = reader.line_num
        except csv.Error:
            return skipped + line + 1
    return None


def with_doubled_quotes(source: Path, copy: Path) -> Path:
    """Rewrites the backslashes with which Spark escapes inside quotes. Outside quotes they are text."""

    def doubled(field: re.Match[bytes]) -> bytes:
        return b"\\".join(piece.replace(b'\\"', b'""') for piece in field[0].split(b"\\\\"))

    with copy.open("wb") as file:
        file.writelines(ESCAPED_FIELD.sub(doubled, lines) for lines in _whole_lines(source))
    return copy


def pads_quotes(lines: list[str], separator: str) -> bool:
    """Whether a space stands between a separator and an opening quote, as in: 1, "Up, Up and Away"."""

    def cells(skip: bool) -> list[str]:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=skip)
        return [cell.strip() for row in rows for cell in row]

    return cells(True) != cells(False)


def _whole_lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            yield block + file.readline(BLOCK)
