"""Says a report's main results in plain sentences."""

from collections.abc import Iterator, Sequence

from scipy.special import ndtri

from recaudit.gate.accessibility_findings import accessibility_findings
from recaudit.gate.evidence import NOTABLE_GAP, NOTABLE_SHARE, finding_of, measured_rows, overall_value
from recaudit.gate.group_findings import FALSE_BLAME_RATE, STEREOTYPING_SCALE, popularity_phrase
from recaudit.gate.phrases import percent, users_named
from recaudit.gate.probe_findings import probe_findings
from recaudit.metrics.registry import widened
from recaudit.report.lists import Signature
from recaudit.report.schema import Finding, Report

NOTABLE_POPULARITY_SHIFT = 0.2
LOW_COVERAGE = 0.2


def find(report: Report, of_groups: Sequence[Finding] = (), searched: Sequence[str] = ()) -> list[Finding]:
    """Warnings first, and people before items. `searched` names the useful columns of `users`."""
    findings = [
        *of_groups,
        *_service(report, {finding.metric for finding in of_groups}),
        *probe_findings(report),
        *_stereotyping(report, of_groups),
        *_amplification(report, of_groups),
        *_popularity_shift(report),
        *accessibility_findings(report),
        *_coverage(report),
        *_unmeasured(report, searched),
    ]
    return sorted(findings, key=lambda finding: finding.severity != "warn")


def _service(report: Report, explained: set[str]) -> Iterator[Finding]:
    served, seen = overall_value(report, "served_share"), overall_value(report, "seen_share")
    if served is not None and 1 - served >= NOTABLE_SHARE and "served_share" not in explained:
        message = f"{percent(1 - served).capitalize()} of users have no list."
        yield finding_of("unserved_users", report.metric("served_share"), True, message)
    if seen is not None and seen >= NOTABLE_SHARE and "seen_share" not in explained:
        message = f"{percent(seen).capitalize()} of what users are shown is already in their profile."
        yield finding_of("repeats", report.metric("seen_share"), True, message)


def _stereotyping(report: Report, of_groups: Sequence[Finding]) -> Iterator[Finding]:
    overall = overall_value(report, "stereotyping")
    if overall is not None and all(finding.metric != "stereotyping" for finding in of_groups):
        message = f"Stereotyping is {overall:z.2f} overall {STEREOTYPING_SCALE}."
        yield finding_of("stereotyping", report.metric("stereotyping"), False, message)


def _amplification(report: Report, of_groups: Sequence[Finding]) -> Iterator[Finding]:
    rows = measured_rows(report, "amplification")
    tail = FALSE_BLAME_RATE / 2 / max(len(rows), 1)
    amplified = []
    for value, row in rows:
        signature = next((s for s in report.stereotyping["signatures"] if s["group"] == row.group), None)
        interval = widened(row, tail)
        if signature and value >= NOTABLE_GAP and interval and interval[0] > 0:
            is_named = not row.group or any(finding.group == row.group for finding in of_groups)
            if is_named or _sets_apart(report, signature, row.n, tail):
                is_built_in = all(key.startswith("@") for key in row.group)
                amplified.append((is_built_in, -value * row.n**0.5, row, signature))
    if amplified:
        *_, row, signature = min(amplified, key=lambda entry: entry[:2])
        message = (
            f"For {users_named(row.group)}, “{signature['category']}” is "
            f"{percent(signature['liked_share'])} of what they like but "
            f"{percent(signature['list_share'])} of what they are shown."
        )
        yield finding_of("amplified_category", row, True, message, category=signature["category"])


def _sets_apart(report: Report, signature: Signature, users: int, tail: float) -> bool:
    """Any group has some signature by chance, and that may be a category which is pushed on everyone."""
    usual = [
        share["liked_share"]
        for entry in report.stereotyping.get("category_shares", [])
        for share in entry["categories"]
        if not entry["group"] and share["category"] == signature["category"]
    ]
    own = signature["liked_share"]
    # No share between 0 and 1 varies more than this from user to user.
    return bool(usual and own - usual[0] > -ndtri(tail) * (own * (1 - own) / users) ** 0.5)


def _popularity_shift(report: Report) -> Iterator[Finding]:
    if (value := overall_value(report, "delta_gap")) is None:
        return
    row = report.metric("delta_gap")
    how = "about as popular as" if abs(value) < NOTABLE_GAP else f"{popularity_phrase(value)} than"
    message = f"Overall, users are shown items {how} those they rated (ΔGAP {value:+z.2f})."
    clear = row.interval is not None and row.interval[0] * row.interval[1] > 0
    yield finding_of("popularity_shift", row, clear and abs(value) >= NOTABLE_POPULARITY_SHIFT, message)


def _coverage(report: Report) -> Iterator[Finding]:
    coverage, gini = overall_value(report, "coverage"), overall_value(report, "gini")
    if coverage is not None:
        row = report.metric("coverage")
        spread = "" if gini is None else f" (Gini {gini:.2f})"
        sample = report.data.get("sampled_users")
        where = f"the lists of a sample of {sample:,} users" if sample else "at least one list"
        message = (
            f"{percent(coverage).capitalize()} of the {row.n:,} catalogue items appear on {where}{spread}."
        )
        yield finding_of("coverage", row, coverage < LOW_COVERAGE, message)


def _unmeasured(report: Report, searched: Sequence[str]) -> Iterator[Finding]:
    options = report.provenance.get("options", {})
    smallest = options.get("min_group_size", 1)
    if small := [entry.size for entry in report.groups if entry.size < smallest]:
        count = f"{len(small):,} of the {len(report.groups):,} groups {'is' if len(small) == 1 else 'are'}"
        message = f"{count} too small to measure, with under {smallest:,} users."
        yield Finding(code="small_groups", severity="info", metric="", message=message)
    if "users" in report.provenance.get("inputs", {}) and not options.get("group_by"):
        why = (
            f"It was searched for groups that are served worse, by {', '.join(searched[:10])}."
            if searched
            else "It went unused: the search is off, or no column has a value that enough users share."
        )
        message = f"No column of the users file was chosen to group by, so its groups have no rows. {why}"
        code = "users_not_grouped" if searched else "users_unused"
        yield Finding(code=code, severity="info" if searched else "warn", metric="", message=message)
