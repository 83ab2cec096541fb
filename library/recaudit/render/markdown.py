"""A report's summary as Markdown, for a CI job's page or a pull request."""

import re
from collections.abc import Iterable, Sequence

from recaudit.gate.phrases import group_name, group_of, metric_label, names_of
from recaudit.gate.story import failures, verdict_line
from recaudit.render.html import wording
from recaudit.render.html.reading import in_words, not_checked, without_advice
from recaudit.render.html.summary import leading_breaches, opening_of
from recaudit.render.rules import MOST_RATES, decision_lines, rate_phrase, worst_first
from recaudit.report.changes import Change, Comparison
from recaudit.report.rules import RuleResult
from recaudit.report.schema import Finding, Report

MARKS = {"pass": "✅ pass", "fail": "❌ fail", "inconclusive": "❔ inconclusive", "not_judged": "not judged"}
KINDS = {"max_gap": ": gap between groups", "max_worsening": ": worsening"}
SHOWN_PAIRS = 5


def render_markdown(report: Report, title: str) -> str:
    with names_of(report):
        return _markdown(report, title)


def _markdown(report: Report, title: str) -> str:
    verdict = MARKS[report.verdict] if report.verdict else "no policy"
    verdict += verdict_line(report).removeprefix(str(report.verdict))
    blocks = [
        f"## {_text(title)}: {verdict}" + " (with waivers)" * bool(report.waivers),
        ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in report.data.items()),
    ]
    if decisions := decision_lines(report):
        blocks.append("\n".join(f"- {_text(line)}" for line in decisions))
    blocks += _section("What is wrong, and why", list(map(in_words, _faults(report))))
    blocks += _section("What was not checked", [*map(in_words, report.caveats), *not_checked(report)])
    read = [in_words(without_advice(each.message)) + _count(each.count) for each in report.warnings]
    blocks += _section("How the files were read", read)
    details = _section(
        "Other findings", [in_words(f.message) for f in report.findings if f not in _leading_findings(report)]
    )
    if judged := [rule for rule in worst_first(report.rules) if rule.value is not None]:
        details += ["### Rules", _table(["Result", "Rule", "Worst group", "Value"], map(_rule_cells, judged))]
    details += ["### Overall figures", _metrics(report)]
    details += _lost_pairs(report.comparison) if report.comparison else []
    blocks += ["<details><summary>Every rule and figure</summary>", *details, "</details>"]
    return "\n\n".join(blocks) + "\n"


def _faults(report: Report) -> list[str]:
    def sentences(result: str, severity: str) -> list[str]:
        rules = [rule for rule in report.rules if (rule.result, rule.severity) == (result, severity)]
        rules = failures(report) if result == severity == "fail" else rules
        told = [(rule.metric, rule.group) for rule in failures(report)] if severity == "warn" else []
        rules = [rule for rule in rules if (rule.metric, rule.group) not in told]
        counted = [rule for rule in rules if not rule.waived and rule.value is not None]
        return [
            wording.rule_sentence(rule, bool(report.experiment)) for rule in leading_breaches(counted, None)
        ]

    cheapest = report.remedies.get("cheapest")
    reasons = {
        rule.reason for rule in report.rules if (rule.result, rule.severity) == ("inconclusive", "fail")
    }
    spots = report.comparison.blind_spots if report.comparison and report.verdict == "inconclusive" else []
    return [
        *sentences("fail", "fail"),
        *sentences("inconclusive", "fail"),
        *dict.fromkeys(spot.message for spot in spots if spot.message in reasons),
        *(f"Warning: {sentence}" for sentence in sentences("fail", "warn")),
        *(line for cause in report.causes[:1] for line in cause.lines),
        *([cheapest["message"]] if cheapest else []),
        *(finding.message for finding in _leading_findings(report)),
    ]


def _leading_findings(report: Report) -> list[Finding]:
    return [finding for finding in opening_of(report).sentences if finding.severity == "warn"]


def _count(count: int) -> str:
    return f" ({count:,} cases)" if count > 1 else ""


def _rule_cells(rule: RuleResult) -> list[str]:
    warns = rule.severity == "warn"
    result = "⚠️ warning" if warns and rule.result == "fail" else MARKS[rule.result]
    kind = ": drift" if rule.drift else KINDS.get(rule.kind, "")
    groups = " against ".join(group_of(rule.metric, group) for group in (rule.group, rule.versus) if group)
    rates = "; ".join(f"{group_name(rate.group)}: {rate_phrase(rate)}" for rate in rule.rates[:MOST_RATES])
    return [
        f"{rule.result} (waived)" if rule.waived else result,
        f"{metric_label(rule.metric)}{kind} {wording.rule_bound(rule)}" + " (warns)" * warns,
        (groups or "overall") + (f" ({rates})" if rates else ""),
        wording.rule_value(rule) + (f" ({wording.rule_range(rule)})" if any(rule.interval or ()) else ""),
    ]


def _metrics(report: Report) -> str:
    cells = {
        row.name: [
            metric_label(row.name),
            wording.number(row.value, row.name)
            + (f" ({wording.span(row.interval, row.name)})" if row.interval else ""),
        ]
        for row in report.metrics
        if not row.group and row.value is not None
    }
    if report.comparison is None:
        return _table(["Metric", "Value"], cells.values())
    changes = {change.name: _change(change) for change in report.comparison.changes if not change.group}
    baseline = report.comparison.baseline_version or "the baseline"
    rows = ([*shown, changes.get(name, "")] for name, shown in cells.items())
    return _table(["Metric", "Value", f"Change from {baseline}"], rows)


def _change(change: Change) -> str:
    if change.reason:
        return in_words(change.reason)
    ends = " to ".join(wording.change(end, change.name) for end in change.interval or ())
    return wording.change(change.change, change.name) + (f" ({ends})" if ends else "")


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


def _text(text: str) -> str:
    """Titles and labels come from uploads, and must not format, link or mention anyone."""
    line = "".join(char if char.isprintable() else " " for char in text)
    line = re.sub(r"[\\`*\[\]<>|~&#$]|(?<![a-z])_|_(?![a-z])", r"\\\g<0>", line)
    # No escape stops a mention or a bare link, but an invisible joiner does.
    return re.sub(r"@|:(?=//)|www(?=\.)", "\\g<0>&#8288;", line)
