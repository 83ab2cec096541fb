"""A per-user metric as the search sees it: a line through the mean of a column, or through a ratio of two."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Floats
from recaudit.metrics.families.service import SHOWN_PREFIX, ShownRate
from recaudit.metrics.registry import user_metrics
from recaudit.report.rows import CATEGORY, Group
from recaudit.stats.search.moments import Moments


@dataclass(frozen=True)
class Measure:
    name: str
    columns: tuple[str, ...]
    scope: Group = field(default_factory=dict, hash=False)
    """What its rows have in `group` besides a group of users."""
    is_ratio: bool = False
    offset: float = 0.0
    scale: float = 1.0

    def values(self, table: pa.Table | pa.RecordBatch) -> list[Floats]:
        return [np.asarray(table[name].to_numpy(zero_copy_only=False), np.float64) for name in self.columns]

    def estimate(self, moments: Moments, first: int = 1) -> tuple[Floats, Floats]:
        """Each cell's value and influence weights, when this measure's columns start at term `first`."""
        value, weights = moments.ratio(first, first + 1 if self.is_ratio else 0)
        return self.offset + self.scale * value, self.scale * weights


def measures_in(columns: Collection[str], names: Collection[str]) -> list[Measure]:
    """Those of the named metrics that a per-user table with these columns holds."""
    measures = [
        Measure(name, metric.columns, {}, metric.is_ratio, metric.offset, metric.scale)
        for name, metric in user_metrics().items()
        if set(metric.columns) <= set(columns)
    ]
    measures += [
        Measure(ShownRate.name, (column,), {CATEGORY: column.removeprefix(SHOWN_PREFIX)})
        for column in columns
        if column.startswith(SHOWN_PREFIX)
    ]
    return [measure for measure in measures if measure.name in names]
