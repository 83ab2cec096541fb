"""A report's summary as Markdown, for a CI job's page or a pull request."""

import re
from collections.abc import Iterable, Sequence

from recaudit.gate.judging.results import amount, limit_of, skipped_note
from recaudit.gate.phrases import group_name, names_of
from recaudit.render.rules import MOST_RATES, decision_lines, rate_phrase, worst_first
from recaudit.report.changes import Comparison
from recaudit.report.rows import Interval
from recaudit.report.rules import RuleResult
from recaudit.report.schema import Report

MARKS = {"pass": "✅ pass", "fail": "❌ fail", "inconclusive": "❔ inconclusive", "not_judged": "not judged"}
BOUNDS = {"min": "at least", "max": "at most", "max_gap": "gap at most", "max_worsening": "worsening at most"}
SHOWN_PAIRS = 5


def render_markdown(report: Report, title: str) -> str:
    with names_of(report):
        return _markdown(report, title)


def _markdown(report: Report, title: str) -> str:
    verdict = MARKS[report.verdict] if report.verdict else "no policy"
    blocks = [
        f"## {_text(title)}: {verdict}" + " (with waivers)" * bool(report.waivers),
        ", ".join(f"{count:,} {_text(name)}" for name, count in report.data.items()),
    ]
    if decisions := decision_lines(report):
        blocks.append("\n".join(f"- {_text(line)}" for line in decisions))
    if report.caveats:
        blocks.append("\n".join(f"> - {_text(caveat)}" for caveat in report.caveats))
    if report.rules:
        header = ["Result", "Rule", "Worst group", "Value", "Note"]
        blocks.append(_table(header, map(_rule_cells, worst_first(report.rules))))
    blocks += _section("Causes", [line for cause in report.causes[:1] for line in cause.lines])
    cheapest = report.remedies.get("cheapest")
    blocks += _section("Remedy", [cheapest["message"]] if cheapest else [])
    blocks += _section("Findings", [finding.message for finding in report.findings])
    blocks += ["### Metrics", _metrics(report)]
    warnings = list(report.warnings)
    if report.comparison:
        blocks += _lost_pairs(report.comparison)
        warnings += report.comparison.warnings
    blocks += _section("Warnings", [f"{warning.message} ({warning.count:,})" for warning in warnings])
    return "\n\n".join(blocks) + "\n"


def _rule_cells(rule: RuleResult) -> list[str]:
    warns = rule.severity == "warn"
    result = "⚠️ warning" if warns and rule.result == "fail" else MARKS[rule.result]
    bound = "drift at most" if rule.drift else BOUNDS.get(rule.kind, rule.kind)
    wanted = f"{rule.metric}: {bound} {limit_of(rule)}"
    span = f" ({' to '.join(amount(rule, end) for end in rule.interval)})" if rule.interval else ""
    notes = [rule.reason, None if rule.result == "fail" else skipped_note(rule)]
    notes += [f"{group_name(rate.group)}: {rate_phrase(rate)}." for rate in rule.rates[:MOST_RATES]]
    group = " against ".join(group_name(group) for group in (rule.group, rule.versus) if group)
    return [
        f"{rule.result} (waived)" if rule.waived else result,
        wanted + " (warns)" * warns,
        "" if rule.result == "not_judged" else group,
        "" if rule.value is None else amount(rule, rule.value) + span,
        " ".join(filter(None, notes)),
    ]


def _metrics(report: Report) -> str:
    rows = [row for row in report.metrics if not row.group and row.value is not None]
    if report.comparison is None:
        return _table(["Metric", "Value"], ([row.name, _number(row.value, row.interval)] for row in rows))
    changes = {
        change.name: change.reason or _number(change.change, change.interval, "+")
        for change in report.comparison.changes
        if not change.group
    }
    baseline = report.comparison.baseline_version or "the baseline"
    cells = ([row.name, _number(row.value, row.interval), changes.get(row.name, "")] for row in rows)
    return _table(["Metric", "Value", f"Change from {baseline}"], cells)


def _lost_pairs(comparison: Comparison) -> list[str]:
    if (pairs := comparison.pairs) is None:
        return []
    title = f"Pairs that became inaccessible: {pairs.became_inaccessible:,} of {pairs.shared:,}"
    names = [
        f"{pair.title_a or pair.item_a} with {pair.title_b or pair.item_b}"
        for pair in pairs.lost[:SHOWN_PAIRS]
    ]
    return _section(title, names)


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return [f"### {title}", "\n".join(f"- {_text(line)}" for line in lines)] if lines else []


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(_text, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _number(value: float | None, interval: Interval | None, sign: str = "") -> str:
    span = f" ({interval[0]:{sign}z.3f} to {interval[1]:{sign}z.3f})" if interval else ""
    return "" if value is None else f"{value:{sign}z.3f}{span}"


def _text(text: str) -> str:
    """Titles and labels come from uploads, and must not format, link or mention anyone."""
    line = "".join(char if char.isprintable() else " " for char in text)
    line = re.sub(r"[\\`*\[\]<>|~&#$]|(?<![a-z])_|_(?![a-z])", r"\\\g<0>", line)
    # No escape stops a mention or a bare link, but an invisible joiner does.
    return re.sub(r"@|:(?=//)|www(?=\.)", "\\g<0>&#8288;", line)
