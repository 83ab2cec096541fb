"""What reading a role's batches has shown of the role as a whole. Nothing in it grows with users."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.inputs.columns.ids import union
from recaudit.inputs.formats.parts import require_rows
from recaudit.inputs.reading import MOST_KINDS, Reading, quoted

# Such a warning is about a file, however many batches it takes.
ONCE_A_FILE = ("assumed_", "unused_")
LAYOUTS = {
    "interactions": "The parts of {role} must have the same rating or weight column, but {files} differ.",
    "lists": "The parts of {role} are ordered in different ways: {layouts}.",
    "vectors": "{files} cannot all be parts of {role}: they must agree in dimensions, ids and biases.",
}


@dataclass
class Ledger:
    files: dict[int, dict[str, Any]] = field(default_factory=dict)
    """The facts of each file, by its number."""
    dropped: Counter[str] = field(default_factory=Counter)
    warnings: Counter[tuple[str, str]] = field(default_factory=Counter)
    assumed: dict[tuple[int, tuple[str, str]], int] = field(default_factory=dict)
    row_kinds: dict[str, Counter[str]] = field(default_factory=dict)
    held: dict[str, set[str]] = field(default_factory=dict)
    layouts: dict[Any, str] = field(default_factory=dict)
    """What all parts must agree on, with the first file that has it."""
    items: pa.Array = field(default_factory=lambda: union([]))
    spellings: dict[str, pa.Table] = field(default_factory=dict)
    kinds: dict[Hashable, None] = field(default_factory=dict)
    """Of its streams, in the order that they came."""
    is_matrix: bool = True
    """Whether no part is a table."""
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
            self.layouts = other.layouts | self.layouts
            self.rows += other.rows
            self.is_matrix &= other.is_matrix
        self.items = union([self.items, *(other.items for other in others)])
        for column in {column for other in others for column in other.spellings}:
            tables = [one.spellings[column] for one in (self, *others) if column in one.spellings]
            summed = pa.concat_tables(tables).group_by("value").aggregate([("count", "sum")])
            self.spellings[column] = summed.select(["value", "count_sum"]).rename_columns(["value", "count"])
        return self

    @property
    def layout(self) -> Any:
        return next(iter(self.layouts))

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
            files, layouts = quoted(sorted(self.layouts.values())), quoted(sorted(map(str, self.layouts)))
            message = LAYOUTS[reading.spec.kind].format(role=reading.role, files=files, layouts=layouts)
            raise InputError("parts_differ", message)
