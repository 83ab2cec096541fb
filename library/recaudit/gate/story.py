"""The account of a verdict that a whole report follows: who is harmed, and what stayed unknown."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recaudit.gate.audited import Audited, row_key
from recaudit.gate.comparison.item_groups import NOTABLE_SHARE, SHARE
from recaudit.gate.comparison.item_labels import NAMED_KEYS, ItemLabels
from recaudit.gate.comparison.obstacles import NOTABLE_SIZE_CHANGE
from recaudit.gate.phrases import items_named, metric_label, percent, subject_named, users_named
from recaudit.gate.user_table import UserTable
from recaudit.metrics.registry import METRICS
from recaudit.report import outputs
from recaudit.report.changes import Change
from recaudit.report.outputs import GROUP_PREFIX
from recaudit.report.rows import CHANGED_MOST, NEW_USERS
from recaudit.report.rules import Check, RuleResult
from recaudit.report.schema import Finding, Report

UNSEEN_TOLERANCES = 3
MOST_LIKELY_HARMS = 3
VECTORS = ("user_embeddings", "item_embeddings")
OWN_CODES = ("likely_harm", "new_category", "left_catalogue", "vectors_of_different_runs")
"""Findings that rest on a comparison, and are made anew each time that a report is judged."""


def failures(report: Report) -> list[RuleResult]:
    """The rules that block the release, in the policy's order.

    Symptoms come last: `@changed`, if a column describes a group that fails; and an item group's growth, if
    that is a group of users, since whatever they get instead has grown.
    """
    failed = [
        rule for rule in report.rules if (rule.result, rule.severity, rule.waived) == ("fail", "fail", None)
    ]
    described = [
        rule for rule in failed if rule.group == NEW_USERS or any(key[:1] != "@" for key in rule.group)
    ]
    of_users = any(METRICS[rule.metric].subject == "users" for rule in described)

    def is_symptom(rule: RuleResult) -> bool:
        return (
            of_users if rule.metric == "exposure_growth" else bool(described) and rule.group == CHANGED_MOST
        )

    return sorted(failed, key=is_symptom)


def harmed_users(report: Report) -> RuleResult | None:
    """The first failure that is about users."""
    return next((rule for rule in failures(report) if METRICS[rule.metric].subject == "users"), None)


def is_likely_harm(check: Check, bound: float) -> bool:
    """Whether a worsening is beyond chance, and its estimate, but not its interval, is past the bound."""
    is_open = check.result in ("not_judged", "inconclusive") and not check.waived
    return bool(is_open and check.interval and check.interval[0] > 0 and (check.value or 0) > bound)


def findings_of(report: Report, current: Audited, baseline: Audited | None) -> list[Finding]:
    """The report's findings, led by those that its rules and its comparison add."""
    added = [*_mixed_vectors(report, current, baseline), *_likely_harms(report), *_new_categories(report)]
    added += _left_catalogue(report, current, baseline) if baseline else []
    kept = [each for each in report.findings if each.code not in OWN_CODES]
    if baseline and harmed_users(report):
        kept = [each for each in kept if not _is_bystander(each, report, baseline.report)]
    return added + kept


def _likely_harms(report: Report) -> list[Finding]:
    found: dict[object, Finding] = {}
    for rule in report.rules:
        if rule.kind != "max_worsening" or rule.result == "fail" or rule.severity != "fail":
            continue
        likely = [check for check in rule.checks if is_likely_harm(check, rule.bound)]
        if check := max(likely, key=lambda check: check.value or 0, default=None):
            who = subject_named(rule.metric, check.group)
            sides = [
                percent(side) if METRICS[rule.metric].is_share else f"{side:z.3f}"
                for side in (check.before or 0, check.after or 0)
            ]
            message = (
                f"{metric_label(rule.metric)} got worse for {who}, from {sides[0]} to {sides[1]}. That is "
                "beyond chance, and probably more than the policy tolerates, but too few users show it "
                "to block the release."
            )
            users = {"users": check.users, "n": check.users} if check.users and check.group else {}
            evidence = {"value": check.after, "before": check.before} | users
            finding = Finding(
                code="likely_harm",
                severity="warn",
                metric=rule.metric,
                group=check.group,
                message=message,
                evidence=evidence,
            )
            found.setdefault(rule.metric, finding)
    return [] if report.verdict == "fail" else list(found.values())[:MOST_LIKELY_HARMS]


def _new_categories(report: Report) -> Iterator[Finding]:
    for each in report.comparison.new_categories if report.comparison else ():
        message = (
            f"{users_named(each.group, opening=True)} were never shown “{each.category}” in the baseline, "
            f"and {percent(each.shown / each.users)} of them are now."
        )
        evidence = {"category": each.category, "value": each.shown / each.users, "n": each.users}
        yield Finding(
            code="new_category",
            severity="warn",
            metric="",
            group=each.group,
            message=message,
            evidence=evidence,
        )


def _left_catalogue(report: Report, current: Audited, baseline: Audited) -> list[Finding]:
    """No rule sees these, as a delisting is no fault of the model. A broken export looks the same."""
    shares = {
        row_key(SHARE, row.group): row.value
        for row in baseline.report.metrics
        if row.name == SHARE
        and row.value
        and row.value >= NOTABLE_SHARE
        and row.group.keys() <= {*NAMED_KEYS}
    }
    changes = report.comparison.changes if report.comparison else []
    held = [(shares[key], each) for each in changes if (key := row_key(each.name, each.group)) in shares]
    items = ItemLabels.of(current, baseline) if any(each.after is None for _, each in held) else None

    def has_left(share: float, change: Change) -> bool:
        if change.after is None:
            return bool(items and items.has_left(change.group))
        # A paired change counts only the items that are in both catalogues.
        return change.paired and max(change.before or 0, change.after) < share / 10

    if not (gone := [pair for pair in held if has_left(*pair)]):
        return []
    share, largest = max(gone, key=lambda pair: pair[0])
    others = sum(each.group.keys() == largest.group.keys() for _, each in gone) - 1
    message = (
        f"{'All' if largest.after is None else 'The most shown'} {items_named(largest.group)} have left "
        f"the catalogue. That group had {percent(share)} of the baseline's list places."
    )
    message += f" {others:,} more such {'group has' if others == 1 else 'groups have'} left too." * bool(
        others
    )
    return [
        Finding(
            code="left_catalogue",
            severity="warn",
            metric=SHARE,
            group=largest.group,
            message=message,
            evidence={"before": share},
        )
    ]


def _mixed_vectors(report: Report, current: Audited, baseline: Audited | None) -> Iterator[Finding]:
    """Folding new users into frozen item vectors is sound, so only a harmful version gets this."""
    if baseline is None or not all(side.digests(role) for side in (current, baseline) for role in VECTORS):
        return
    is_at_chance = any(each.code == "scores_at_chance" for each in report.warnings)
    new = [role for role in VECTORS if current.digests(role) != baseline.digests(role)]
    if len(new) == 1 and (is_at_chance or harmed_users(report)):
        changed, kept = ("user", "item") if new == ["user_embeddings"] else ("item", "user")
        message = (
            f"The user and item vectors seem to come from different training runs: the {changed} vectors are "
            f"new, and the {kept} vectors are still the baseline's."
        )
    elif new and is_at_chance:
        message = (
            "The user vectors no longer fit the item vectors, as the baseline's did. They may come from "
            "different training runs, or their ids may be out of order."
        )
    else:
        return
    yield Finding(code="vectors_of_different_runs", severity="warn", metric="", message=message)


def _is_bystander(finding: Finding, report: Report, baseline: Report) -> bool:
    """Whether a group stands out only now, and only because the harmed users moved the others' average."""
    if "against" not in finding.evidence or not report.comparison:
        return False
    if any((each.code, each.group) == (finding.code, finding.group) for each in baseline.findings):
        return False
    gap = abs(finding.evidence["value"] - finding.evidence["against"]["value"])
    changes = {row_key(each.name, each.group): each.change for each in report.comparison.changes}
    own, overall = (changes.get(row_key(finding.metric, group)) for group in (finding.group, {}))
    if own is not None:
        return abs(own) < gap / 2 and abs(overall or 0) > abs(own)
    # A cell has no row. It is a bystander if the harm lies wholly outside it.
    harmed = harmed_users(report)
    return bool(harmed and any(finding.group.get(key, label) != label for key, label in harmed.group.items()))


def reservations_of(report: Report, current: Audited, baseline: Audited | None) -> list[str]:
    """What the line of a `pass` must itself say. Each follows "Pass, but"."""
    if report.verdict != "pass":
        return []
    found = ["accuracy could not be checked"] * _is_blind_to_accuracy(report)
    if count := _small_unserved_groups(report, current):
        groups = "a group that is" if count == 1 else f"{count:,} groups that are"
        found.append(f"{groups} too small to judge got no lists")
    # A log's users come and go. A snapshot's may have been lost with a part of an export.
    if baseline and "lists" not in report.data:
        lost = 1 - report.data.get("users", 0) / (baseline.report.data.get("users") or np.nan)
        found += [f"it has {lost:.0%} fewer users than its baseline"] * (lost > NOTABLE_SIZE_CHANGE)
    return found


def _is_blind_to_accuracy(report: Report) -> bool:
    rules = [rule for rule in report.rules if (rule.metric, rule.kind) == ("ndcg", "max_worsening")]
    if not (rules and report.comparison) or report.experiment:
        return False
    overall = next(
        (each for each in report.comparison.changes if each.name == "ndcg" and not each.group), None
    )
    if overall is None or not overall.interval or not overall.before:
        return True
    tolerance = min(rule.bound * (overall.before if rule.relative else 1) for rule in rules)
    return tolerance > 0 and -overall.interval[0] >= UNSEEN_TOLERANCES * tolerance


def _small_unserved_groups(report: Report, current: Audited) -> int:
    rows = [row for row in report.metrics if row.name == "served_share"]
    small = [row.group for row in rows if row.withheld and None not in row.group.values()]
    small = [group for group in small if all(key[:1] != "@" for key in group)]
    if not small or all(row.value == 1 for row in rows if not row.group) or UserTable.of(current) is None:
        return 0
    table = current.table(outputs.USERS, lambda name: name == "served_share" or name.startswith(GROUP_PREFIX))
    assert table is not None
    count = 0
    for keys in {tuple(group) for group in small}:
        served = table.groupby([GROUP_PREFIX + key for key in keys])["served_share"].max()
        unserved = {tuple(np.atleast_1d(labels)) for labels in pd.Index(served.index[served == 0])}
        count += sum(tuple(group.values()) in unserved for group in small if tuple(group) == keys)
    return count


def verdict_line(report: Report) -> str:
    """Such as "pass, but accuracy could not be checked"."""
    return f"{report.verdict}" + f", but {' and '.join(report.reservations)}" * bool(report.reservations)
