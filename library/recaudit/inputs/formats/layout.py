"""Finds the table in the first lines of a text file: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from recaudit.inputs.formats.spellings import count_known, plain
from recaudit.inputs.options import ReadOptions
from recaudit.inputs.reading import Reading

NO_SEPARATOR = "\x1f"
MARKS = ("::", "\t", ";", ",", "|")
MOST_TITLE_ROWS = 50
FRACTION = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")
ID_LIKE = re.compile(r".*([_ -][iI][dD]|[a-z]I[dD])")

# A list of vectors or a description can be longer than the module's default of 128 KiB.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Row:
    cells: list[str]
    start: int
    end: int
    """The row takes the lines from `start` up to `end`, counted from 0."""


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    header: list[str] | None
    skipped_lines: int
    """All the lines above the first row of data."""
    title_rows: int = 0
    promised_rows: int | None = None
    """The count on the first line of a word2vec file."""
    first_rows: Sequence[list[str]] = ()


def find_layout(lines: list[str], reading: Reading, separator: str | None) -> Layout:
    if lines and (hint := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', lines[0])):
        return find_layout(["\n", *lines[1:]], reading, separator or hint[1])
    if reading.spec.kind in ("vectors", "words") and (word2vec := _word2vec_layout(lines)):
        return word2vec
    split = {mark: _rows(lines, mark) for mark in ([separator] if separator else (NO_SEPARATOR, *MARKS, " "))}
    headers = {mark: found for mark, rows in split.items() if (found := _named_header(rows, mark, reading))}
    if headers:
        mark = max(headers, key=lambda mark: headers[mark][0])
        return _layout(mark, split[mark], headers[mark][1], True)
    if separator is None:
        names = reading.options.names
        is_id_list = len(names) == 1 if names else reading.spec.kind == "ids"
        separator = _separator(split, names)
        if is_id_list and (names or not _is_id_table(split[separator], separator)):
            separator = NO_SEPARATOR
    rows = split[separator]
    width = _usual_width(rows)[0]
    full = (n for n, row in enumerate(rows) if len(row.cells) >= width - 1 and _filled(row) >= min(width, 2))
    first = next((n for n in full if not rows[n].cells[0].startswith("# ")), 0)
    has_header = _is_unknown_header(rows[first:], reading)
    return _layout(separator, rows, first, has_header)


def split_line(line: str, separator: str) -> list[str]:
    """For the separators that no CSV parser takes: several characters, or runs of spaces."""
    line = line.strip("\r\n")
    return re.split(" +", line.strip(" ")) if separator == " " else line.split(separator)


def _rows(lines: list[str], separator: str) -> list[Row]:
    """The rows that are not blank."""
    if len(separator.encode()) > 1 or (separator == " " and not quotes_fields(lines)):
        rows = [Row(split_line(line, separator), n, n + 1) for n, line in enumerate(lines)]
    else:
        reader, rows = csv.reader(lines, delimiter=separator, skipinitialspace=True), []
        for cells in reader:
            rows.append(Row(cells, rows[-1].end if rows else 0, reader.line_num))
    rows = [replace(row, cells=[cell.strip() for cell in row.cells]) for row in rows]
    return [row for row in rows if any(row.cells)]


def quotes_fields(lines: list[str]) -> bool:
    """Whether a space-separated file uses quotes, as R's do. In a vocabulary a quote is only a word."""
    return any(re.search(r'(^| )"[^" ][^"]* [^"]*"(\s|$)', line) for line in lines) or bool(
        lines and re.match(r'"[^"]+"\s', lines[0])
    )


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells, with its share of the rows. Titles come first, so they lose ties."""
    widths = Counter(len(row.cells) for row in reversed(rows))
    width, count = widths.most_common(1)[0] if rows else (1, 0)
    return width, count / max(len(rows), 1)


def _named_header(rows: list[Row], separator: str, reading: Reading) -> tuple[tuple[int, ...], int] | None:
    """The row that best names known columns, after a score that ranks it against other separators' rows."""
    found = []
    usual = _usual_width(rows)[0]
    for position, row in enumerate(rows[:MOST_TITLE_ROWS]):
        width, below = len(row.cells), rows[position + 1 :]
        has_values = any(map(FRACTION.fullmatch, row.cells))
        if not has_values and (known := _names_in(row.cells, reading.options)):
            alike = sum(len(other.cells) == width for other in below)
            fits = 2 * alike >= len(below) if below else known > 1 or not position
            is_table = fits and width > 1
            if separator == " ":
                # Titles and values are full of spaces.
                is_header = is_table and not any(mark in cell for cell in row.cells for mark in MARKS)
                is_header &= plain(row.cells[0]).endswith("id") or not any(map(str.isdigit, row.cells))
            elif width == 1:
                is_header = _is_alone(rows, position)
            else:
                # A header that does not fit its rows is kept, so that the ragged row gets named.
                is_header = fits or known > 1 or not position
            if is_header:
                score = is_table and separator != " ", is_table, width > 1, known, _filled(row)
                found.append((score, -position))
        # Further down than a row of data, a known name is a value: a user whose occupation is "customer".
        if _filled(row) == usual == width and (has_values or re.fullmatch(r"\S*\d\S*", row.cells[0])):
            break
    if not found:
        return None
    best, position = max(found)
    return best, -position


def _names_in(cells: list[str], options: ReadOptions) -> int:
    """How many known columns the row names, or 0 if it is more like data, as in: 7, 24, artist."""
    known = count_known(cells, options)
    if options.names:
        return known if 2 * known > len(cells) else 0
    has_id = count_known(cells[:1], options) or any(plain(cell).endswith("id") for cell in cells)
    return known if has_id or not any(map(str.isdigit, cells)) else 0


def _is_alone(rows: list[Row], position: int) -> bool:
    """Whether the row heads a single column, and is neither a one-word title nor an id such as "book"."""
    if position and not plain(rows[position].cells[0]).endswith("id"):
        return False
    rows = rows[position:]
    below = [row.cells[0] for row in rows[1:]]
    is_split = below and any(all(mark in cell for cell in below) for mark in MARKS)
    return _usual_width(rows)[0] == 1 and not is_split


def _separator(split: dict[str, list[Row]], names: list[str] | None) -> str:
    """With no header to go by: the first separator that splits most rows alike and leaves a clean id."""

    def standing(mark: str) -> tuple[bool, ...]:
        width, share = _usual_width(split[mark])
        ids = [row.cells[0] for row in split[mark] if len(row.cells) == width]
        is_clean = not all(any(other in cell for other in MARKS) for cell in ids)
        splits = width > 1 and share >= 0.5
        return (width == len(names or ()), splits, splits and is_clean, splits and share > 0.9)

    return max(split, key=standing)


def _is_id_table(rows: list[Row], separator: str) -> bool:
    """Whether the lines of a list of ids have further columns, rather than ids such as "Toy Story"."""
    width, share = _usual_width(rows)
    if width < 2 or share < 1 or len(rows) < 2:
        return False
    columns = list(zip(*(row.cells for row in rows[len(rows) > 2 :]), strict=True))
    is_numbered = any(all(map(str.isdigit, column)) for column in columns)
    are_distinct = all(len(set(column)) == len(column) for column in columns[:2])
    return separator == "\t" or (are_distinct and is_numbered)


def _is_unknown_header(rows: list[Row], reading: Reading) -> bool:
    """Whether the first row names columns, though none that we know."""
    first = rows[0].cells if rows else []
    below = [row.cells for row in rows[1:] if len(row.cells) == len(first)]
    if reading.spec.kind in ("vectors", "words") and below and len(first) > 1:
        # pandas numbers the columns of a bare array.
        numbers = first if first[0] == "0" else first[1:]
        if numbers == [str(n) for n in range(len(numbers))]:
            return not first[0] or (len(numbers) > 1 and all(map(FRACTION.fullmatch, below[0][1:])))
        return all(re.match(r"(?i)(?!nan$|inf)[^\W\d]", cell) for cell in first[1:] if cell)
    if any(cell.isdigit() or FRACTION.fullmatch(cell) for cell in first):
        return False
    if any(map(ID_LIKE.fullmatch, first)):
        return True
    # With the names given, only a word above plain numbers is taken for a header.
    value = r"[\d.,]+" if reading.options.names else r".*\d.*"
    return len(first) > 1 and any(
        re.fullmatch(r"\D+", cell) and below and all(re.fullmatch(value, row[n]) for row in below)
        for n, cell in enumerate(first)
    )


def _layout(separator: str, rows: list[Row], first: int, has_header: bool) -> Layout:
    if not rows:
        return Layout(separator, 1, None, 0)
    top, below = rows[first], rows[first + 1 :]
    if not has_header:
        return Layout(
            separator,
            _usual_width(rows[first:])[0],
            None,
            top.start,
            first,
            first_rows=[row.cells for row in rows[first:]],
        )
    header, width = top.cells, _usual_width(below)[0] if below else len(top.cells)
    # A separator at the end of only the header, or of only the rows, adds no column.
    if not any(header[width:]) and not any(any(row.cells[len(header) :]) for row in below):
        header = (header + [""] * width)[:width]
    return Layout(separator, len(header), header, top.end, first, first_rows=[row.cells for row in below])


def _word2vec_layout(lines: list[str]) -> Layout | None:
    sizes = re.fullmatch(r"(\d{1,12}) (\d{1,9})\s*", lines[0]) if len(lines) > 1 else None
    if not sizes:
        return None
    rows, width = int(sizes[1]), int(sizes[2]) + 1
    body = [line for line in islice(lines, 1, None) if line.strip()]
    if not body or len(split_line(body[0], " ")) != width or (width == 2 and len(body) != rows):
        return None
    return Layout(" ", width, None, 1, promised_rows=rows)
