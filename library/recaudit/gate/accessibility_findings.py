"""Findings on which items can be recommended together."""

from collections.abc import Iterator

from recaudit.gate.evidence import NOTABLE_SHARE, finding_of, overall_value
from recaudit.gate.phrases import percent
from recaudit.report.schema import Finding, Report


def accessibility_findings(report: Report) -> Iterator[Finding]:
    for source in (_pairs, _fragile, _catalog, _sets):
        yield from source(report)


def _pairs(report: Report) -> Iterator[Finding]:
    section = report.accessibility
    exact = overall_value(report, "accessibility_exact")
    if exact is not None:
        row = report.metric("accessibility_exact")
        scope = f"the {row.n:,} pairs of {section['pool_size']:,} examined items"
        examples = section["inaccessible_examples"]
        if examples:
            first, second = (item["title"] or item["id"] for item in examples[0]["items"])
            message = (
                f"{round((1 - exact) * row.n):,} of {scope} ({percent(1 - exact)}) can never be a "
                f"single-vector user's top 2, such as “{first}” with “{second}”."
            )
            yield finding_of("inaccessible_pairs", row, True, message, example=examples[0])
        else:
            yield finding_of(
                "accessible_pairs", row, False, f"Each of {scope} is the top 2 of some user vector."
            )
    fold_in = overall_value(report, "accessibility_fold_in")
    if fold_in is not None and section["fold_in_stable"]:
        message = (
            f"A user who likes just two of the examined items gets those two for {percent(fold_in)} of "
            "pairs. This fold-in test is no proof that the other pairs are impossible."
        )
        yield finding_of("fold_in_pairs", report.metric("accessibility_fold_in"), False, message)
    observed = overall_value(report, "accessibility_observed")
    if observed is not None:
        message = (
            f"{percent(observed)} of pairs are some real user's top 2; with this many users, "
            f"{percent(section['observed_ceiling'] or 0)} could be."
        )
        yield finding_of("observed_pairs", report.metric("accessibility_observed"), False, message)


def _fragile(report: Report) -> Iterator[Finding]:
    share = overall_value(report, "accessibility_fragile")
    if share is not None and share >= NOTABLE_SHARE:
        message = (
            f"{percent(share)} of the examined pairs are possible but fragile: "
            "only a very narrow range of user vectors gets them."
        )
        yield finding_of("fragile_pairs", report.metric("accessibility_fragile"), True, message)


def _catalog(report: Report) -> Iterator[Finding]:
    share = overall_value(report, "accessibility_exact_catalog")
    catalog = report.accessibility.get("catalog")
    if share is None or catalog is None or catalog["items"] == report.accessibility["pool_size"]:
        return
    row, items = report.metric("accessibility_exact_catalog"), catalog["items"]
    estimated = ""
    if row.interval:
        low, high = row.interval
        estimated = f" (estimated from {row.n:,} pairs; 95% interval {percent(low)} to {percent(high)})"
    message = f"Among all {items:,} items, {percent(share)} of pairs can be some user's top 2{estimated}."
    near_twins = sum(warning.count for warning in report.warnings if warning.code == "nearly_tied_items")
    if near_twins >= NOTABLE_SHARE * items:
        message += f" Some can only by a hair: {near_twins:,} items all but share a vector with another."
    yield finding_of("catalog_pairs", row, False, message)


def _sets(report: Report) -> Iterator[Finding]:
    asked = report.accessibility.get("sets", [])
    if blocked := [proof for proof in asked if not proof["accessible"]]:
        names = [f"“{item['title'] or item['id']}”" for item in blocked[0]["items"]]
        message = (
            f"{len(blocked):,} of the {len(asked):,} sets asked about can never be the top of a "
            f"single-vector user's list, such as {', '.join(names[:5])}{' and others' * (len(names) > 5)}."
        )
        evidence = {"example": blocked[0]}
        yield Finding(
            code="inaccessible_sets",
            severity="warn",
            metric="accessibility_exact",
            message=message,
            evidence=evidence,
        )
