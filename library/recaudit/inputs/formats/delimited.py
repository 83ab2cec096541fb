"""Reads a UTF-8 text table with pyarrow. Every value stays text, so that 007 and NA stay ids."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from recaudit.core.arrays import Ints
from recaudit.core.cores import thread_count
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.inputs.formats.layout import NO_SEPARATOR, Layout, find_layout, quotes_fields, split_line
from recaudit.inputs.formats.lines import check_skipped_lines, has_line_a_user, lines_table
from recaudit.inputs.formats.table import Loaded, Table, check_columns
from recaudit.inputs.formats.text_files import (
    BLOCK,
    badly_quoted_line,
    first_lines,
    open_text,
    pads_quotes,
    scan_quotes,
    with_doubled_quotes,
)
from recaudit.inputs.reading import Reading, parsing, quoted

FEW_ROWS = 1000
# Comments, and the row count with which a database client ends its output.
REMARK = re.compile(r"\s*(#|```|\(\d+ rows?( affected)?\)\s*$)")
TOTAL = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE)


def delimited_table(
    name: str, path: Path, reading: Reading, facts: dict[str, Any], separator: str | None
) -> Table:
    lines = first_lines(path)
    if not "".join(lines).strip():
        raise InputError("empty_input", f"{name} has no rows.")
    with parsing(name, "a text table"):
        layout = find_layout(lines, reading, separator)
    if facts["format"] == "text" and has_line_a_user(lines, layout, reading):
        return lines_table(name, path, reading, facts)
    check_columns(name, layout.width)
    check_skipped_lines(name, lines, layout, reading)
    reading.warn("title_rows", layout.title_rows, f"Rows above the table in {reading.role} were skipped.")
    facts["header"] = layout.header is not None
    if facts["format"] == "text":
        facts["format"] = "csv" if layout.promised_rows is None else "word2vec"
        facts["separator"] = None if layout.separator == NO_SEPARATOR else layout.separator
    text = _Text(name, path, reading, layout, layout.separator, lines, facts)
    names = layout.header or [f"column {n + 1}" for n in range(layout.width)]
    has_names = layout.header is not None
    first_rows = [
        cells
        for cells in layout.first_rows
        if len(cells) == layout.width and cells != layout.header and not TOTAL.fullmatch(cells[0])
    ]
    return Table(
        name,
        reading,
        names,
        text.load,
        facts,
        has_names,
        lambda n: pa.array([cells[n] for cells in first_rows], pa.string()),
        batches=text.batches,
    )


@dataclass
class _Text:
    name: str
    path: Path
    reading: Reading
    layout: Layout
    separator: str
    sample: list[str]
    facts: dict[str, Any]
    has_quotes: bool = True
    spans_lines: bool = False
    """Whether a value may hold a line end, which slows the parser."""
    is_prepared: bool = False

    def load(self, columns: list[int]) -> Loaded:
        return next(self.batches(columns, None))

    def batches(self, columns: list[int], rows: int | None) -> Iterator[Loaded]:
        """About `rows` rows at a time, or all at once."""
        start = 0
        with parsing(self.name, "a text table"):
            self._prepare()
            # The first column is where a spreadsheet writes "Total".
            for table, is_last in self._parse(list(dict.fromkeys([*columns, 0])), rows):
                promised, held = self.layout.promised_rows, start + table.num_rows
                if is_last and promised is not None and promised != held:
                    raise InputError(
                        "unreadable_file",
                        f"{self.name} promises {promised:,} vectors on its first line but holds {held:,}; "
                        "it may be cut short.",
                    )
                dropped = self._rows_without_data(table, columns, is_last)
                kept = table.select(range(len(columns)))
                yield (
                    (_without(kept, dropped) if len(dropped) else kept).columns,
                    partial(self._where, start, dropped),
                )
                start = held

    def _where(self, start: int, dropped: Ints, row: int) -> str:
        row += int(np.searchsorted(dropped - np.arange(len(dropped)), row, "right"))
        full = (line for line, cells in self._records() if len(cells) == self.layout.width)
        return f"line {next(islice(full, start + row, None), '?')}"

    def _prepare(self) -> None:
        """Brings the file into a form that pyarrow takes, once."""
        if self.is_prepared:
            return
        self.is_prepared, source = True, self.path
        has_escapes, has_open_quote = scan_quotes(source)
        if has_escapes and len(self.separator) == 1 and self._badly_quoted_line(source):
            copy = with_doubled_quotes(source, self.reading.new_path())
            if not self._badly_quoted_line(copy):
                self.path, self.sample = copy, first_lines(copy)
        self._simplify()
        has_open_quote = has_open_quote if self.path == source else scan_quotes(self.path)[1]
        self.spans_lines = self.has_quotes and has_open_quote
        # pyarrow lets a quote that is never closed swallow the rows after it, so a stricter parser looks.
        if self.spans_lines and (line := self._badly_quoted_line(self.path)):
            # Tab-separated dumps and lists of ids often do not quote at all.
            if self.layout.separator not in ("\t", NO_SEPARATOR):
                raise InputError(
                    "unclosed_quote",
                    f"{self.name}, line {line}: a quoted value is not closed where its field ends. "
                    'Close it, and write a quote inside a value as "".',
                )
            self.has_quotes = False

    def _badly_quoted_line(self, path: Path) -> int | None:
        return badly_quoted_line(path, self.separator, self.layout.skipped_lines)

    def _simplify(self) -> None:
        """Copies the file line for line if it separates its fields in a way that pyarrow does not take."""
        separator, is_long = self.separator, len(self.separator.encode()) > 1
        is_unquoted = is_long or (separator == " " and not quotes_fields(self.sample))
        if not (is_unquoted or separator == " " or pads_quotes(self.sample, separator)):
            return
        source, self.path = self.path, self.reading.new_path()
        with (
            open_text(source) as file,
            self.path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as copy,
        ):
            if is_long:
                while lines := file.readlines(BLOCK):
                    copy.write("".join(lines).replace(separator, NO_SEPARATOR))
            elif is_unquoted:
                copy.writelines(NO_SEPARATOR.join(split_line(line, " ")) + "\n" for line in file)
            else:
                rows = csv.reader(file, delimiter=separator, skipinitialspace=True)
                csv.writer(copy, delimiter=NO_SEPARATOR).writerows(rows)
        self.separator, self.has_quotes = NO_SEPARATOR, not is_unquoted

    def _parse(self, columns: list[int], rows: int | None) -> Iterator[tuple[pa.Table, bool]]:
        """Tables of about `rows` rows, each with whether it is the last."""
        names = [str(n) for n in range(self.layout.width)]
        schema = pa.schema([(names[column], pa.string()) for column in columns])
        with open_text(self.path) as file:
            above = "".join(islice(file, self.layout.skipped_lines))
            if not file.read(1):
                yield schema.empty_table(), True
                return
        remarks: list[str] = []
        ragged: list[str] = []

        def judge(row: Any) -> str:
            if row.text.replace(self.separator, "").strip(' \t"\x1a'):
                (remarks if REMARK.match(row.text) else ragged).append(row.text)
            return "error" if ragged else "skip"

        how = (
            arrow_csv.ReadOptions(column_names=names, block_size=BLOCK, use_threads=thread_count() > 1),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.has_quotes and '"',
                newlines_in_values=self.spans_lines,
                invalid_row_handler=judge,
            ),
            arrow_csv.ConvertOptions(column_types=schema, include_columns=schema.names),
        )
        try:
            with pa.OSFile(str(self.path)) as stream:
                stream.seek(len(above.encode(errors="surrogateescape")))
                held = arrow_csv.read_csv(stream, *how) if rows is None else schema.empty_table()
                for block in () if rows is None else arrow_csv.open_csv(stream, *how):
                    if len(held) >= (rows or 0):
                        yield held, False
                        held = schema.empty_table()
                    held = pa.concat_tables([held, pa.Table.from_batches([block])])
        except pa.ArrowInvalid:
            self._name_bad_line()
            raise
        self.reading.warn(
            "comment_lines", len(remarks), f"Comment lines in {self.reading.role} were skipped."
        )
        yield held, True

    def _name_bad_line(self) -> None:
        for line, cells in self._records():
            if (longest := max(map(len, cells), default=0)) >= BLOCK:
                check_limit("max_id_length", longest, f"The length of a value in {self.name}, line {line}")
            text = self.layout.separator.join(cells)
            if re.search("[\udc80-\udcff]", text):
                raise InputError(
                    "unknown_encoding",
                    f"{self.name}, line {line} is not in the encoding of the lines above it. "
                    f"Save the file as UTF-8, or set {self.reading.option('encoding')}.",
                )
            if len(cells) != self.layout.width and "".join(cells).strip() and not REMARK.match(text):
                raise InputError(
                    "ragged_row",
                    f"{self.name}, line {line} has {len(cells)} fields where the "
                    f"table has {self.layout.width}: "
                    f"{quoted([text])}. The file may be cut short, or a value may hold the separator "
                    f"{self.layout.separator!r} without quotes. To use another, set "
                    f"{self.reading.option('separator')}."
                    + self.reading.lines_advice()
                    * (not self.layout.header),
                )

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header with its line number. It is slow, and only serves messages."""
        with open_text(self.path) as file:
            skipped = sum(1 for _ in islice(file, self.layout.skipped_lines))
            reader, line = (
                csv.reader(file, delimiter=self.separator, quotechar='"' if self.has_quotes else None),
                0,
            )
            for cells in reader:
                yield skipped + line + 1, cells
                line = reader.line_num

    def _rows_without_data(self, table: pa.Table, columns: list[int], is_last: bool) -> Ints:
        """Blank rows, the headers of files that were concatenated, and a last row of totals."""
        role, header = self.reading.role, self.layout.header
        # Only a value that sorts before "!" can be blank, which spares trimming a whole column.
        blank = _rows_where(pc.less(table[0], "!"))
        for values in table.columns:
            if len(blank):
                blank = blank[_rows_where(pc.equal(pc.utf8_trim_whitespace(values.take(blank)), ""))]
        repeated = totals = blank[:0]
        if header and table.num_rows:
            repeated = (
                _rows_where(pc.ends_with(table[0], header[columns[0]])) if header[columns[0]] else repeated
            )
            for column, values in zip(columns, table.columns, strict=False):
                if len(repeated):
                    names = pc.utf8_trim(values.take(repeated), " \ufeff")
                    repeated = repeated[_rows_where(pc.equal(names, header[column]))]
            last = np.setdiff1d(np.arange(max(0, table.num_rows - len(blank) - 1), table.num_rows), blank)[
                -1:
            ]
            label = table["0"][last[0]].as_py() if len(last) else ""
            if is_last and TOTAL.fullmatch(label) and pc.index(table["0"], label).as_py() == last[0]:
                totals = last
        self.reading.drop("blank_rows", len(blank))
        self.reading.drop("repeated_headers", len(repeated), f"Repeated header rows in {role} were skipped.")
        self.reading.drop("total_rows", len(totals), f"A last row of totals in {role} was skipped.")
        dropped = np.sort(np.concatenate([blank, repeated, totals]))
        self.facts["rows"] += len(dropped)
        return dropped


def _without(table: pa.Table, rows: Ints) -> pa.Table:
    """A few rows are cut out without copying the rest."""
    if len(rows) > FEW_ROWS:
        return table.filter(np.isin(np.arange(len(table)), rows, invert=True))
    edges = pairwise([-1, *rows, len(table)])
    return pa.concat_tables([table[above + 1 : below] for above, below in edges])


def _rows_where(mask: pa.ChunkedArray) -> Ints:
    return np.flatnonzero(mask.to_numpy()) if pc.any(mask).as_py() else np.zeros(0, np.intp)
