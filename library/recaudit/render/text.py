"""A report as terminal text."""

import textwrap
from collections.abc import Sequence

from recaudit.gate.phrases import group_name, names_of
from recaudit.gate.story import verdict_line
from recaudit.metrics.registry import METRICS
from recaudit.render.remedies import remedy_lines
from recaudit.render.rules import MOST_RATES, decision_lines, rate_phrase, worst_first
from recaudit.report.changes import Cause, Comparison
from recaudit.report.rows import MetricRow
from recaudit.report.rules import RuleResult
from recaudit.report.schema import Report


def render_text(report: Report) -> str:
    with names_of(report):
        return printable(_text(report))


def render_differences(report: Report) -> str:
    """The rules that do not pass, and the causes."""
    with names_of(report):
        rules = _rule_lines([rule for rule in report.rules if rule.result in ("fail", "inconclusive")])
    causes = [_bullet(line) for line in cause_lines(report.causes)]
    return printable("\n".join(["Rules", *(rules or [_bullet("No rule fails.")]), "", "Causes", *causes]))


def printable(text: str) -> str:
    """Titles and labels come from uploads, and must not drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def cause_lines(causes: Sequence[Cause]) -> list[str]:
    """The inputs are the same for every group, so they are told once."""
    lines = [line for cause in causes for line in cause.lines if line not in cause.inputs]
    return lines + (causes[0].inputs if causes else [])


def _text(report: Report) -> str:
    lines = [", ".join(f"{count:,} {name}" for name, count in report.data.items())]
    if report.verdict:
        lines.append(f"Verdict: {verdict_line(report)}" + " (with waivers)" * bool(report.waivers))
    lines += [_bullet(line) for line in decision_lines(report)]
    lines += [_bullet(caveat, "?") for caveat in report.caveats]
    by_group = {name for name, metric in METRICS.items() if metric.chart}
    shown = [
        row for row in report.metrics if row.value is not None and (not row.group or row.name in by_group)
    ]
    warnings = report.warnings + (report.comparison.warnings if report.comparison else [])
    sections = {
        "Rules": _rule_lines(report.rules),
        "Causes": [_bullet(line) for line in cause_lines(report.causes)],
        "Findings": [_bullet(f.message, "!" if f.severity == "warn" else "-") for f in report.findings],
        "Metrics": _arm_lines(report) or [_metric_line(row) for row in shown],
        "Changes from the baseline": _change_lines(report.comparison) if report.comparison else [],
        "Remedies": remedy_lines(report.remedies),
        "Warnings": [_bullet(f"{warning.message} [{warning.count:,}]") for warning in warnings],
        "Skipped": [_bullet(f"{skipped.section}: {skipped.reason}") for skipped in report.skipped],
    }
    for title, body in sections.items():
        if body:
            lines += ["", title, *body]
    return "\n".join(lines)


def _arm_lines(report: Report) -> list[str]:
    """A figure that pools an experiment's arms would describe none of them."""
    keys, lines = [report.experiment.column] if report.experiment else None, dict[str, list[str]]()
    for row in report.metrics:
        if list(row.group) == keys and row.value is not None:
            lines.setdefault(row.name, [f"  {row.name}"]).append(_metric_line(row))
    return [line for own in lines.values() for line in own]


def _rule_lines(rules: Sequence[RuleResult]) -> list[str]:
    """The worst first. Rules that one reason leaves unjudged or inconclusive share a line."""
    lines, by_reason = [], dict[tuple[str, str], list[RuleResult]]()
    for rule in worst_first(rules):
        shares = rule.value is None and rule.reason
        by_reason.setdefault((_outcome(rule), str(rule.reason) if shares else rule.message), []).append(rule)
    for (outcome, reason), alike in by_reason.items():
        metrics = dict.fromkeys(rule.metric for rule in alike)
        message = f"{', '.join(metrics)}: {reason}" if len(metrics) > 1 else alike[0].message
        lines.append(_bullet(f"{outcome}: {message}", "!" if alike[0].result == "fail" else "-"))
        lines += [
            _bullet(f"{group_name(rate.group)}: {rate_phrase(rate)}", " ")
            for rate in alike[0].rates[:MOST_RATES]
        ]
    return lines


def _bullet(text: str, mark: str = "-") -> str:
    return textwrap.fill(text, 100, initial_indent=f"  {mark} ", subsequent_indent="    ")


def _metric_line(row: MetricRow) -> str:
    label = f"  {group_name(row.group)}" if row.group else row.name
    interval = f"  [{row.interval[0]:z.3f}, {row.interval[1]:z.3f}]" if row.interval else ""
    return f"  {label:<34}{row.value:>z8.3f}{interval}"


def _outcome(rule: RuleResult) -> str:
    if rule.waived:
        return f"{rule.result} (waived)"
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
