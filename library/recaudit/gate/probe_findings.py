"""Findings on what the model gave made-up users."""

from collections.abc import Iterator

from recaudit.gate.evidence import NOTABLE_SHARE, finding_of, measured_rows, overall_value
from recaudit.gate.phrases import percent
from recaudit.metrics.registry import widened
from recaudit.report.probes import ATTRIBUTE
from recaudit.report.schema import Finding, Report
from recaudit.stats.intervals import TAIL

MINOR = "minor_interest_served"
RARELY_SERVED = 0.2
"""On public data, healthy single-vector models are above this, and collapsed ones below."""
NOTABLE_EFFECT = 0.02


def probe_findings(report: Report) -> Iterator[Finding]:
    if report.probes:
        for source in (_history, _minor, _attributes, _seen):
            yield from source(report)


def _history(report: Report) -> Iterator[Finding]:
    use = report.probes["history"]
    if not use or use["kind"] == "used" or overall_value(report, MINOR) is None:
        return
    code, start = {
        "ignored": ("history_ignored", "The model ignores the history, or nearly so"),
        "random": ("random_answers", "The model's answers look random"),
    }[use["kind"]]
    message = (
        f"{start}: {percent(use['own'])} of a list is also recommended for that user's own interests, and "
        f"{percent(use['other'])} for an unrelated user's. Check that the history reaches it, with ids that "
        "it knows."
    )
    yield finding_of(code, report.metric(MINOR), True, message, own=use["own"], other=use["other"])


def _minor(report: Report) -> Iterator[Finding]:
    if (share := overall_value(report, MINOR)) is None:
        return
    row = report.metric(MINOR)
    message = (
        f"Of {row.n:,} made-up users with a larger interest and a smaller one, {percent(share)} get both in "
        f"their top {report.probes['k']}."
    )
    yield finding_of(MINOR, row, bool(row.interval and row.interval[1] < RARELY_SERVED), message)


def _attributes(report: Report) -> Iterator[Finding]:
    rows, unmoved = measured_rows(report, "attribute_effect"), []
    moves = {each["name"]: each["moved"] for each in report.probes["attributes"]}
    for value, row in sorted(rows, key=lambda entry: -entry[0]):
        name, interval = str(row.group[ATTRIBUTE]), widened(row, TAIL / len(rows))
        if not (interval and interval[0] > 0 and value >= NOTABLE_EFFECT):
            unmoved.append(name)
            continue
        message = f"Changing only a user's {name} changes {percent(value)} of their list."
        for moved in moves[name][:1]:
            message += (
                f" With the same history, {name} = {moved['value']} raises “{moved['category']}” from "
                f"{percent(moved['without'])} to {percent(moved['share'])} of the list."
            )
        yield finding_of("attribute_effect", row, True, message, moved=moves[name])
    if unmoved:
        message = f"With the history held equal, lists did not clearly change with {' or '.join(unmoved)}."
        yield Finding(code="no_attribute_effect", severity="info", metric="attribute_effect", message=message)


def _seen(report: Report) -> Iterator[Finding]:
    if (share := report.probes["seen_share"]) >= NOTABLE_SHARE and overall_value(report, MINOR) is not None:
        message = (
            f"{percent(share).capitalize()} of what made-up users are shown is already in their history. "
            "Those items serve no interest."
        )
        yield finding_of("history_repeated", report.metric(MINOR), True, message, share=share)
