"""Says a report's main results in plain sentences."""

from collections.abc import Iterator

from recaudit.gate.accessibility_findings import accessibility_findings
from recaudit.gate.evidence import NOTABLE_GAP, finding_of, measured_rows, overall_value
from recaudit.gate.phrases import percent, users_named
from recaudit.report.rows import MetricRow
from recaudit.report.schema import Finding, Report

NOTABLE_POPULARITY_SHIFT = 0.2
LOW_COVERAGE = 0.2


def find(report: Report) -> list[Finding]:
    """Warnings first, and people before items."""
    sources = (
        _stereotyping,
        _amplification,
        _popularity_shift,
        _blocked_interests,
        accessibility_findings,
        _coverage,
    )
    findings = [finding for source in sources for finding in source(report)]
    return sorted(findings, key=lambda finding: finding.severity != "warn")


def _clear_gaps(report: Report, name: str) -> list[tuple[MetricRow, MetricRow]]:
    """The highest and lowest group of each grouping, where they clearly differ. Named groups come first."""
    groupings: dict[tuple[str, ...], list[tuple[float, MetricRow]]] = {}
    for value, row in measured_rows(report, name):
        if row.group:
            groupings.setdefault(tuple(row.group), []).append((value, row))
    gaps = []
    for keys, rows in groupings.items():
        (low, best), (high, worst) = min(rows, key=lambda r: r[0]), max(rows, key=lambda r: r[0])
        apart = worst.interval and best.interval and worst.interval[0] > best.interval[1]
        if apart and high - low >= NOTABLE_GAP:
            gaps.append((keys[0].startswith("@"), low - high, worst, best))
    return [(worst, best) for *_, worst, best in sorted(gaps, key=lambda gap: gap[:2])]


def _stereotyping(report: Report) -> Iterator[Finding]:
    scale = "(0: lists mix interests as the users do; 1: each list holds one interest)"
    gaps = _clear_gaps(report, "stereotyping")
    for worst, best in gaps[:2]:
        message = (
            f"{users_named(worst.group, opening=True)} are stereotyped most: {worst.value:z.2f} against "
            f"{best.value:z.2f} for {users_named(best.group)} {scale}."
        )
        narrowed = (worst.value or 0) >= NOTABLE_GAP
        yield finding_of("stereotyped_group", worst, narrowed, message, against=best.model_dump())
    overall = overall_value(report, "stereotyping")
    if overall is not None and not gaps:
        message = f"Stereotyping is {overall:z.2f} overall {scale}. No measured group clearly stands out."
        yield finding_of("stereotyping", report.metric("stereotyping"), False, message)


def _amplification(report: Report) -> Iterator[Finding]:
    amplified = [
        (value, row)
        for value, row in measured_rows(report, "amplification")
        if value >= NOTABLE_GAP and row.interval and row.interval[0] > 0
    ]
    if amplified:
        _, row = max(amplified, key=lambda entry: entry[0])
        signature = next(s for s in report.stereotyping["signatures"] if s["group"] == row.group)
        message = (
            f"For {users_named(row.group)}, “{signature['category']}” is "
            f"{percent(signature['liked_share'])} of what they like but "
            f"{percent(signature['list_share'])} of what they are shown."
        )
        yield finding_of("amplified_category", row, True, message, category=signature["category"])


def _popularity_shift(report: Report) -> Iterator[Finding]:
    rows = measured_rows(report, "delta_gap")
    if rows and all(abs(value) < NOTABLE_GAP for value, _ in rows):
        message = (
            f"Users are shown items about as popular as those they rated: ΔGAP is within ±{NOTABLE_GAP} "
            "overall and in every measured group."
        )
        yield finding_of("popularity_shift", report.metric("delta_gap"), False, message)
    elif rows:
        value, row = max(rows, key=lambda entry: abs(entry[0]))
        who = users_named(row.group, opening=True)
        message = (
            f"{who} are shown items {abs(value):.0%} {'more' if value >= 0 else 'less'} popular than those "
            f"they rated (ΔGAP {value:+.2f}; {overall_value(report, 'delta_gap'):+z.2f} overall)."
        )
        clear = row.interval is not None and row.interval[0] * row.interval[1] > 0
        yield finding_of("popularity_shift", row, clear and abs(value) >= NOTABLE_POPULARITY_SHIFT, message)


def _blocked_interests(report: Report) -> Iterator[Finding]:
    if not report.accessibility.get("fold_in_stable"):
        return
    for worst, best in _clear_gaps(report, "blocked_interest_pairs")[:1]:
        message = (
            f"For {users_named(worst.group)}, {percent(worst.value or 0)} of the pairs they like "
            f"fail the fold-in test, against {percent(best.value or 0)} for {users_named(best.group)}."
        )
        yield finding_of("blocked_interests", worst, True, message, against=best.model_dump())


def _coverage(report: Report) -> Iterator[Finding]:
    coverage, gini = overall_value(report, "coverage"), overall_value(report, "gini")
    if coverage is not None:
        row = report.metric("coverage")
        spread = "" if gini is None else f" (Gini {gini:.2f})"
        sample = report.data.get("sampled_users")
        where = f"the lists of a sample of {sample:,} users" if sample else "at least one list"
        message = f"{percent(coverage)} of the {row.n:,} catalogue items appear on {where}{spread}."
        yield finding_of("coverage", row, coverage < LOW_COVERAGE, message)
