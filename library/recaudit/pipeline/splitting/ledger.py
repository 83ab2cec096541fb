"""What reading a role's batches has shown of the role as a whole. Nothing in it grows with users."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.core.sums import add
from recaudit.inputs.columns.ids import union
from recaudit.inputs.columns.log_values import MOST_POSITIONS
from recaudit.inputs.formats.parts import require_rows
from recaudit.inputs.reading import MOST_KINDS, Reading, quoted
from recaudit.inputs.roles.labels import Spellings
from recaudit.inputs.roles.row_ids import RowIds
from recaudit.pipeline.splitting.previews import Preview
from recaudit.report.provenance import InputDigest

# Such a warning is about a file, however many batches it takes.
ONCE_A_FILE = ("assumed_", "unused_", "misdated_")
LAYOUTS = {
    "interactions": "The parts of {role} must have the same rating or weight column, but {files} differ.",
    "lists": "The parts of {role} are ordered in different ways: {layouts}.",
    "vectors": "{files} cannot all be parts of {role}: they must agree in dimensions, ids and biases.",
}


@dataclass(frozen=True)
class LogFacts:
    context: list[str]
    """The unnamed columns by which the first part tells lists apart."""
    lowest: int = MOST_POSITIONS
    """Of the positions."""
    times: tuple[int, ...] = ()
    """The first and the last."""
    days: dict[int, int] = field(default_factory=dict)
    """Rows by their day since 1970, if asked for."""
    days_late: int = 0
    days_early: int = 0
    """The most by which a row's folder is dated after, and before, its own day."""
    has_clicks: bool = False
    """Whether any part tells of clicks: in a column, within its lists, or as events."""
    has_events: bool = False
    clicks: int = 0
    """In the period before the window."""
    says_unclicked: bool = False

    def __add__(self, other: "LogFacts") -> "LogFacts":
        times = self.times + other.times
        return LogFacts(
            self.context,
            min(self.lowest, other.lowest),
            (min(times), max(times)) if times else (),
            add(self.days, other.days),
            max(self.days_late, other.days_late),
            max(self.days_early, other.days_early),
            self.has_clicks or other.has_clicks,
            self.has_events or other.has_events,
            self.clicks + other.clicks,
            self.says_unclicked or other.says_unclicked,
        )


@dataclass
class Ledger:
    files: dict[int, dict[str, Any]] = field(default_factory=dict)
    """The facts of each file, by its number."""
    digests: dict[int, InputDigest] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    warnings: Counter[tuple[str, str]] = field(default_factory=Counter)
    assumed: dict[tuple[int, tuple[str, str]], int] = field(default_factory=dict)
    row_kinds: dict[str, Counter[str]] = field(default_factory=dict)
    held: dict[str, set[str]] = field(default_factory=dict)
    layouts: dict[Any, str] = field(default_factory=dict)
    """What all parts must agree on, with the first file that has it."""
    items: pa.Array = field(default_factory=lambda: union([]))
    clicked_items: pa.Array = field(default_factory=lambda: union([]))
    """In a log, those of the period before the window."""
    spellings: dict[str, Spellings] = field(default_factory=dict)
    kinds: dict[Hashable, None] = field(default_factory=dict)
    """Of its rows, in the order that they came."""
    is_matrix: bool = True
    """Whether no part names its own users."""
    row_ids: RowIds = field(default_factory=RowIds)
    """What was numbered or named by `user_ids` and `item_ids`."""
    log: LogFacts | None = None
    preview: Preview = field(default_factory=list)
    rows: int = 0
    """A measure of the work: a vector counts as several."""

    def note(self, file: int, reading: Reading) -> None:
        """Takes the account of a batch's own reading."""
        self.files = dict(enumerate(reading.files, file))
        self.dropped, self.row_kinds, self.held = reading.dropped, dict(reading.kinds), reading.held
        for warning, count in reading.warnings.items():
            if warning[0].startswith(ONCE_A_FILE):
                self.assumed[file, warning] = count
            else:
                self.warnings[warning] = count

    def absorb(self, others: list["Ledger"]) -> "Ledger":
        for other in others:
            for number, facts in other.files.items():
                if (ours := self.files.setdefault(number, facts)) is not facts:
                    ours["rows"] += facts["rows"]
                    if "shape" in ours:
                        ours["shape"] = [ours["rows"], *ours["shape"][1:]]
            self.dropped.update(other.dropped)
            self.warnings.update(other.warnings)
            self.assumed |= other.assumed
            for column, counts in other.row_kinds.items():
                if len(known := self.row_kinds.setdefault(column, Counter())) <= MOST_KINDS:
                    known.update(counts)
            for column, values in other.held.items():
                self.held[column] = set(sorted(values | self.held.get(column, set()))[: MOST_KINDS + 1])
            self.kinds |= other.kinds
            self.layouts = self.layouts | other.layouts | self.layouts
            self.rows += other.rows
            self.is_matrix &= other.is_matrix
            self.digests |= other.digests
            self.spellings, self.log = add((self.spellings, self.log), (other.spellings, other.log))
            self.preview = self.preview or other.preview
            self.row_ids.numbered += other.row_ids.numbered
            self.row_ids.matrix_sides |= other.row_ids.matrix_sides
        self.items = union([self.items, *(other.items for other in others)])
        self.clicked_items = union([self.clicked_items, *(other.clicked_items for other in others)])
        return self

    @property
    def layout(self) -> Any:
        layout = next(iter(self.layouts))
        return layout._replace(has=layout.has | {"clicked"}) if self.log and self.log.has_clicks else layout

    @property
    def next_file(self) -> int:
        return max([*self.files, *self.digests], default=-1) + 1

    @property
    def rows_kept(self) -> int:
        return int(sum(file.get("rows", 0) for file in self.files.values()) - self.dropped.total())

    def close(self, reading: Reading) -> None:
        """Writes the account to the role's reading, and makes the checks that span its parts."""
        reading.files = [self.files[number] for number in sorted(self.files)]
        for (_, warning), count in self.assumed.items():
            reading.warnings[warning] += count
        reading.dropped.update(self.dropped)
        reading.warnings.update(self.warnings)
        reading.kinds, reading.held, reading.opened = self.row_kinds, self.held, None
        require_rows(reading)
        if len(self.layouts) > 1 and reading.role != "holdout":
            raise InputError("parts_differ", self._difference(reading))

    def _difference(self, reading: Reading) -> str:
        if reading.spec.kind != "log":
            files, layouts = quoted(sorted(self.layouts.values())), quoted(sorted(map(str, self.layouts)))
            return LAYOUTS[reading.spec.kind].format(role=reading.role, files=files, layouts=layouts)
        first, other = list(self.layouts)[:2]
        differing = {*(first.has ^ other.has), *(set(first.named) ^ set(other.named))}
        what = f"columns for {quoted(sorted(differing))}" if differing else "a row for each request"
        return f"{self.layouts[other]} is unlike the other parts of impressions: only some have {what}."
