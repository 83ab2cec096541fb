"""A report as terminal text."""

import textwrap

from recaudit.gate.phrases import group_name
from recaudit.metrics.registry import METRICS
from recaudit.render.remedies import remedy_lines
from recaudit.report.changes import Comparison
from recaudit.report.rows import MetricRow
from recaudit.report.rules import RuleResult
from recaudit.report.schema import Report


def render_text(report: Report) -> str:
    lines = [", ".join(f"{count:,} {name}" for name, count in report.data.items())]
    if report.verdict:
        lines.append(f"Verdict: {report.verdict}")
    by_group = {name for name, metric in METRICS.items() if metric.chart}
    shown = [
        row for row in report.metrics if row.value is not None and (not row.group or row.name in by_group)
    ]
    warnings = report.warnings + (report.comparison.warnings if report.comparison else [])
    sections = {
        "Rules": [
            _bullet(f"{_outcome(rule)}: {rule.message}", "!" if rule.result == "fail" else "-")
            for rule in report.rules
        ],
        "Findings": [_bullet(f.message, "!" if f.severity == "warn" else "-") for f in report.findings],
        "Metrics": [_metric_line(row) for row in shown],
        "Changes from the baseline": _change_lines(report.comparison) if report.comparison else [],
        "Remedies": remedy_lines(report.remedies),
        "Warnings": [_bullet(f"{warning.message} [{warning.count:,}]") for warning in warnings],
        "Skipped": [_bullet(f"{skipped.section}: {skipped.reason}") for skipped in report.skipped],
    }
    for title, body in sections.items():
        if body:
            lines += ["", title, *body]
    # Titles and labels come from uploads, and must not drive the terminal.
    return "".join(char if char.isprintable() or char == "\n" else " " for char in "\n".join(lines))


def _bullet(text: str, mark: str = "-") -> str:
    return textwrap.fill(text, 100, initial_indent=f"  {mark} ", subsequent_indent="    ")


def _metric_line(row: MetricRow) -> str:
    label = f"  {group_name(row.group)}" if row.group else row.name
    interval = f"  [{row.interval[0]:z.3f}, {row.interval[1]:z.3f}]" if row.interval else ""
    return f"  {label:<34}{row.value:>z8.3f}{interval}"


def _outcome(rule: RuleResult) -> str:
    if rule.severity == "warn" and rule.result in ("fail", "inconclusive"):
        return "warning" if rule.result == "fail" else "inconclusive (only warns)"
    return rule.result.replace("_", " ")


def _change_lines(comparison: Comparison) -> list[str]:
    lines = []
    for change in comparison.changes:
        if change.change is not None and not change.group:
            interval = (
                f"  [{change.interval[0]:+z.3f}, {change.interval[1]:+z.3f}]" if change.interval else ""
            )
            lines.append(f"  {change.name:<34}{change.change:>+z8.3f}{interval}")
    if pairs := comparison.pairs:
        lines.append(f"  {pairs.became_inaccessible:,} of {pairs.shared:,} shared pairs became inaccessible.")
    return lines
