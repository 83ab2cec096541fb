"""Chooses the rows that set segments, or an experiment's arms, side by side."""

from recaudit.render.html.summary import MAIN_METRICS, harm
from recaudit.report.changes import Change
from recaudit.report.rows import MetricRow
from recaudit.report.schema import Report

SIDE_BY_SIDE = ("click_rate", *MAIN_METRICS)
MOST_SIDES, OPENING_ARMS = 20, 3


def segment_key(report: Report) -> str | None:
    key: str | None = report.provenance.get("options", {}).get("split_by")
    return key


def side_by_side(report: Report, key: str | None) -> dict[str, list[MetricRow]]:
    """For each main metric, a row for each label of `key`. Of many labels, the worst."""
    found: dict[str, list[MetricRow]] = {metric: [] for metric in SIDE_BY_SIDE}
    for row in report.metrics:
        if row.name in found and list(row.group) == [key] and row.value is not None:
            found[row.name].append(row)
    return {
        metric: rows if len(rows) <= MOST_SIDES else sorted(rows, key=harm, reverse=True)[:MOST_SIDES]
        for metric, rows in found.items()
        if rows
    }


def arms_side_by_side(report: Report) -> dict[str, dict[str, float | None]]:
    """For each main metric, the value of the control and of the first few other arms."""
    assert report.experiment
    column, names = report.experiment.column, [arm.name for arm in report.experiment.arms[:OPENING_ARMS]]
    return {
        metric: {name: row.value for name in names for row in rows if row.group[column] == name}
        for metric, rows in side_by_side(report, column).items()
    }


def of_whole_arms(changes: list[Change], column: str) -> list[Change]:
    whole = [change for change in changes if list(change.group) == [column] and change.name in SIDE_BY_SIDE]
    return sorted(whole, key=lambda change: SIDE_BY_SIDE.index(change.name))
