"""Withholds what a doubt about the inputs spoils."""

from typing import Any

from recaudit.core.codes import DOUBTS
from recaudit.core.notes import ReportWarning, Skipped
from recaudit.metrics.families.probes import OfProbes
from recaudit.metrics.families.service import SHOWN_PREFIX
from recaudit.metrics.metric import UserMetric
from recaudit.metrics.registry import METRICS, user_metrics
from recaudit.report.outputs import ALL_ITEMS, DAY_PREFIX, HELD_OUT
from recaudit.report.schema import Report

LIST_COLUMNS = {"items": "served_share", ALL_ITEMS: "served_share", HELD_OUT: "ndcg"}
"""Each column that comparisons work figures out from, with a metric that is spoiled when it is."""
OF_VECTORS = ("accessibility_", "item_", "items_unreachable", "effective_rank", "blocked_interest_pairs")
SECTIONS = {
    "accessibility": "accessibility_exact",
    "stereotyping": "stereotyping",
    "popularity": "delta_gap",
    "probes": "minor_interest_served",
}
"""Each of the report's sections of details, with a metric that it explains."""


def doubts_of(report: Report) -> list[ReportWarning]:
    accepted = report.provenance.get("options", {}).get("accept_doubts", ())
    return [each for each in report.warnings if each.code in DOUBTS and each.code not in accepted]


def spoiled_metrics(report: Report) -> dict[str, ReportWarning]:
    doubts = reversed(doubts_of(report))
    return {name: doubt for doubt in doubts for name in METRICS if _spoils(doubt.code, name)}


def doubt_about_arms(report: Report) -> ReportWarning | None:
    return next((each for each in doubts_of(report) if DOUBTS[each.code].spoils == "arms"), None)


def _spoils(code: str, name: str) -> bool:
    metric = METRICS[name]
    needs = metric.needs if isinstance(metric, UserMetric) else ()
    match DOUBTS[code].spoils:
        case spoils if isinstance(metric, OfProbes):
            return spoils == "probes"
        case "accuracy":
            return "holdout" in needs
        case "clicks":
            return "clicks" in needs
        case "vectors":
            return name.startswith(OF_VECTORS) and name != "accessibility_listed"
        case spoils:
            return spoils == "everything"


def spoiled_columns(report: Report, columns: list[str]) -> set[str]:
    """Of the per-user table."""
    spoiled = spoiled_metrics(report)
    own = {column for name, metric in user_metrics().items() if name in spoiled for column in metric.columns}
    own |= {column for column, name in LIST_COLUMNS.items() if name in spoiled}
    own |= {name for name in columns if name.startswith(SHOWN_PREFIX) and "shown_rate" in spoiled}
    return own | {DAY_PREFIX + name for name in own}


def withhold(report: Report) -> Report:
    """Without the values that its doubts spoil, nor the details and remedies that rest on them."""
    spoiled = spoiled_metrics(report)
    if not (doubts := [spoiled[row.name] for row in report.metrics if row.name in spoiled]):
        return report
    rows = [
        row.model_copy(update={"value": None, "interval": None, "reason": doubt.message, "doubt": doubt.code})
        if (doubt := spoiled.get(row.name))
        else row
        for row in report.metrics
    ]
    cleared: dict[str, Any] = {section: {} for section, name in SECTIONS.items() if name in spoiled}
    skipped = [Skipped(section="remedies", reason=doubts[0].message)] if report.remedies else []
    return report.model_copy(
        update=cleared | {"metrics": rows, "remedies": {}, "skipped": report.skipped + skipped}
    )
