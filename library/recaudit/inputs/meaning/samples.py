"""What the first rows of a column show. Choices rest on this, so that all batches of a file agree."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Floats
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import MISSING_NUMBER, as_labels, decoded

NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE)
TRUTHS = {"true": "1", "false": "0"}
# No rating or count is this large, and every timestamp since 1973 is.
TIMESTAMP_SIZE = 1e8
# Enough of a value to judge it by.
SAMPLED_CHARACTERS = 2000


@dataclass(frozen=True)
class Sample:
    cells: list[str | None]
    is_nested: bool = False

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell is not None]

    @cached_property
    def numbers(self) -> Floats | None:
        """A number for each cell, NaN for a blank. None if any cell is something else."""
        cells = [
            None if cell is None or re.match(MISSING_NUMBER, cell) else TRUTHS.get(cell, cell)
            for cell in self.cells
        ]
        if self.is_nested or not all(cell is None or NUMBER.fullmatch(cell) for cell in cells):
            return None
        return np.array([np.nan if cell is None else float(cell.replace(",", ".")) for cell in cells])

    @cached_property
    def finite(self) -> Floats:
        return np.zeros(0) if self.numbers is None else self.numbers[np.isfinite(self.numbers)]

    @property
    def is_numeric(self) -> bool:
        return bool(len(self.finite))

    @property
    def has_fractions(self) -> bool:
        return bool((self.finite % 1).any())

    @property
    def is_unique(self) -> bool:
        return len(set(self.cells)) == len(self.cells)

    @property
    def is_on_a_scale(self) -> bool:
        """Whether it holds whole or half stars, as people give and models do not."""
        return self.is_within(0, 10) and not (self.finite % 0.5).any()

    @property
    def is_flag(self) -> bool:
        words = {cell.lower() for cell in self.filled}
        return (self.is_within(-1, 1) and not self.has_fractions) or (
            bool(words) and words <= {"yes", "no", "y", "n"}
        )

    def is_within(self, low: float, high: float) -> bool:
        return self.is_numeric and bool(low <= self.finite.min() and self.finite.max() <= high)


def sample_of(table: Table, column: int) -> Sample:
    values = decoded(table.peek(column))
    if pa.types.is_nested(values.type):
        return Sample([None] * len(values), is_nested=True)
    return Sample([cell and cell[:SAMPLED_CHARACTERS] for cell in as_labels(values).to_pylist()])
