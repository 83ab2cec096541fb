"""Accuracy over what users with as many held-out items get, since it moves with that number by itself."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Floats, Ints
from recaudit.gate.cells.measures import Measure
from recaudit.gate.user_table import UserTable
from recaudit.report.outputs import HOLDOUT_SIZE

STEPS = 128


@dataclass(frozen=True)
class AtEqualHoldout(Measure):
    usual: tuple[float, ...] = field(default=(), hash=False)
    """The mean at each step of holdout size."""

    @classmethod
    def of(cls, table: UserTable, name: str) -> "AtEqualHoldout | None":
        if not {name, HOLDOUT_SIZE} <= set(table.columns):
            return None
        sums = np.zeros((2, STEPS))
        for batch in table.batches({name, HOLDOUT_SIZE}):
            values = batch[name].to_numpy(zero_copy_only=False)
            known = table.uniform(batch) & ~np.isnan(values)
            steps = _steps(batch)[known]
            sums += np.bincount(steps, values[known], STEPS), np.bincount(steps, minlength=STEPS)
        return cls(name, (name, HOLDOUT_SIZE), is_ratio=True, usual=tuple(sums[0] / np.maximum(sums[1], 1)))

    def values(self, table: pa.Table | pa.RecordBatch) -> list[Floats]:
        return [super().values(table)[0], np.array(self.usual)[_steps(table)]]


def _steps(rows: pa.Table | pa.RecordBatch) -> Ints:
    """Four to each doubling."""
    return np.asarray(4 * np.log2(np.maximum(rows[HOLDOUT_SIZE].to_numpy(), 1)), np.int64)
