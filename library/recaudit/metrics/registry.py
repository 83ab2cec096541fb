"""Every metric by name. Reports, comparisons, policies, charts and the API all read this."""

import pkgutil
from importlib import import_module

from recaudit.core.records import Record
from recaudit.metrics import families
from recaudit.metrics.metric import REGISTERED, Direction, UserMetric
from recaudit.report.rows import Interval, MetricRow, Subject

# The order of a report's rows. Any other module in `families/` comes after these.
_FIRST = ("stereotyping", "calibration", "popularity", "accuracy")

for _family in (*_FIRST, *(module.name for module in pkgutil.iter_modules(families.__path__))):
    import_module(f"{families.__name__}.{_family}")

METRICS = REGISTERED


class MetricDefinition(Record):
    name: str
    subject: Subject
    better: Direction
    description: str


def metric_definitions() -> list[MetricDefinition]:
    return [MetricDefinition.model_validate(metric, from_attributes=True) for metric in METRICS.values()]


def user_metrics() -> dict[str, UserMetric]:
    return {name: metric for name, metric in METRICS.items() if isinstance(metric, UserMetric)}


def widened(row: MetricRow, tail: float) -> Interval | None:
    """The row's interval, restated to leave out `tail` on each side."""
    if row.value is None or row.interval is None:
        return None
    return METRICS[row.name].widen(row.value, row.interval, row.n, tail)
