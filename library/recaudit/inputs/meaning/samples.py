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
    values: pa.Array | pa.ChunkedArray

    @property
    def is_nested(self) -> bool:
        return bool(pa.types.is_nested(self.values.type))

    @cached_property
    def cells(self) -> list[str | None]:
        if self.is_nested:
            return [None] * len(self.values)
        return [cell and cell[:SAMPLED_CHARACTERS] for cell in as_labels(self.values).to_pylist()]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell is not None]

    @cached_property
    def numbers(self) -> Floats | None:
        """A number for each cell, NaN for a blank. None if any cell is something else."""
        numbers = list(map(number_in, self.cells))
        return None if self.is_nested or None in numbers else np.array(numbers, np.float64)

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


def number_in(cell: str | None) -> float | None:
    """NaN for a blank."""
    if cell is None or re.match(MISSING_NUMBER, cell):
        return np.nan
    cell = TRUTHS.get(cell, cell)
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None


def sample_of(table: Table, column: int) -> Sample:
    return Sample(decoded(table.peek(column)))
