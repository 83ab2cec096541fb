"""What a verdict does not cover."""

from collections.abc import Iterator, Sequence

from recaudit.gate.doubts import doubts_of
from recaudit.metrics.registry import METRICS
from recaudit.report.rules import RuleResult
from recaudit.report.schema import Report

NO_BASELINE = "Nothing to compare with."
INCOMPLETE = ("rows_fell", "days_missing")
"""Warnings that a part of the data is missing. A report that has one never passes."""
# Their own messages may quote ids, and these stand on shared pages.
DOUBTS = {
    "users_without_vectors": "Some users in the ratings have no vector.",
    "items_without_vectors": "Some items in the ratings have no vector.",
    "stand_in_model": "This is a stand-in model trained on the ratings, not the model that ships.",
    "holdout_in_ratings": "Some held-out items are also in the ratings.",
    "unknown_holdout_items": "Some held-out items are not in the catalogue.",
    "users_without_labels": "Some users are not in the users table, so their groups are unknown.",
    "sampled_users": "Only a sample of the users was measured.",
    "unknown_watch_categories": "No item has one of the watched categories.",
}


def why_unjudged(report: Report) -> str | None:
    """Why a report that did not fail still vouches for nothing."""
    if report.verdict is None:
        return "No policy judged this version."
    if all(rule.result == "not_judged" for rule in report.rules):
        return "No rule of the policy could be judged."
    return None


def caveats_of(report: Report) -> list[str]:
    """Doubts about the inputs, then what was not checked."""
    codes = {warning.code for warning in report.warnings}
    doubts = []
    if not (report.comparison or report.experiment):
        is_sound = report.verdict != "fail" and not doubts_of(report)
        doubts.append(NO_BASELINE + " This version becomes the baseline." * is_sound)
    doubts += [warning.message for warning in doubts_of(report)]
    matches = report.provenance.get("id_matches", [])
    doubts += [
        f"Under half of the {match['side']} ids match between {' and '.join(match['inputs'])}."
        for match in matches
        if 2 * match["matched"] < min(match["ids"])
    ]
    return [*doubts, *(doubt for code, doubt in DOUBTS.items() if code in codes), *_unchecked(report)]


def is_uncompared(report: Report, rules: Sequence[RuleResult]) -> bool:
    """Whether rules on change would count toward the verdict, and have no baseline or control."""
    return not (report.comparison or report.experiment) and any(
        rule.kind == "max_worsening" and rule.severity == "fail" for rule in rules
    )


def unsupported_metrics(report: Report) -> list[str]:
    """Those of the policy that the inputs give no value of."""
    has, names = _measured(report), dict.fromkeys(rule.metric for rule in report.rules)
    return [name for name in names if name not in has and not METRICS[name].needs_baseline]


def _measured(report: Report) -> set[str]:
    return {row.name for row in report.metrics if row.value is not None or row.doubt}


def _unchecked(report: Report) -> Iterator[str]:
    has = _measured(report)
    if report.experiment:
        yield "Rules on worsening judged each arm against the control, and not against a baseline."
    elif report.comparison and report.drift is None and any(rule.drift for rule in report.rules):
        yield "Slow drift was not checked: there is no anchor."
    if "ndcg" not in has:
        yield "Accuracy was not checked: it needs lists and a holdout."
    searches = any(rule.cells for rule in report.rules) and report.searched_columns
    if not searches and all(key.startswith("@") for entry in report.groups for key in entry.group):
        yield "No groups of your own were checked: that needs a users file, and groupings or a search."
    if absent := [name for name in unsupported_metrics(report) if name != "ndcg"]:
        yield f"The inputs do not support these metrics of the policy: {', '.join(absent)}."
    if report.comparison:
        new = {c.name for c in report.comparison.changes if not c.group and c.before is None} & has
        if uncompared := sorted(new & {rule.metric for rule in report.rules if rule.kind == "max_worsening"}):
            yield f"The baseline lacks these metrics, so they were not compared: {', '.join(uncompared)}."
