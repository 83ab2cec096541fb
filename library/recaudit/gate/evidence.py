"""What every finding is built from."""

from recaudit.report.rows import MetricRow
from recaudit.report.schema import Finding, Report

# Real differences between groups are a few hundredths.
NOTABLE_GAP = 0.05
NOTABLE_SHARE = 0.05


def measured_rows(report: Report, name: str) -> list[tuple[float, MetricRow]]:
    return [(row.value, row) for row in report.metrics if row.name == name and row.value is not None]


def overall_value(report: Report, name: str) -> float | None:
    return next((value for value, row in measured_rows(report, name) if not row.group), None)


def finding_of(code: str, row: MetricRow, warn: bool, message: str, **evidence: object) -> Finding:
    return Finding(
        code=code,
        severity="warn" if warn else "info",
        metric=row.name,
        group=row.group,
        message=message,
        evidence={"value": row.value, "interval": row.interval, "n": row.n, **evidence},
    )
