"""What is valid in a policy, but cannot be what its author meant."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from recaudit.core.errors import InputError
from recaudit.gate.policy import EVERY_GROUP, Policy, Rule, parse_policy
from recaudit.metrics.registry import METRICS
from recaudit.pipeline.options import Options
from recaudit.report.rows import SCOPES
from recaudit.report.schema import Report

BUILT_IN_GROUPINGS = [{"@popularity"}, {"@activity"}]
ACCURACY = ("ndcg", "precision", "recall")
FROM_ZERO_TO_ONE = (*ACCURACY, "gini")


def doubts_about(policy: Policy | None, report: Report | None = None) -> list[str]:
    """`report` is that of the model's newest version."""
    return [
        f"Rule {number}, on {rule.metric}: {doubt}"
        for number, rule in enumerate(policy.rules if policy else (), 1)
        for doubt in (*_out_of_range(rule), *(_unknown_groups(rule, report) if report else ()))
    ]


def never_judged(policy: Policy, options: Options, roles: Collection[str]) -> list[str]:
    """Rules that leave every audit with these options inconclusive. No `roles` means unknown files."""
    scopes = {*SCOPES, options.split_by, options.experiment and options.experiment.column}
    entries = (entry if isinstance(entry, list) else [entry] for entry in options.group_by)
    groupings = [{part if isinstance(part, str) else part.column for part in entry} for entry in entries]
    faults = []
    for number, rule in enumerate(policy.rules, 1):
        start, keys = f"Rule {number}, on {rule.metric}, can never be judged:", _keys(rule) - scopes
        if rule.optional:
            continue
        if keys and METRICS[rule.metric].subject == "users" and keys not in groupings + BUILT_IN_GROUPINGS:
            faults.append(f"{start} users are not grouped by {' + '.join(sorted(keys))}.")
        elif roles and "impressions" not in roles and rule.metric == "click_rate":
            faults.append(f"{start} it needs a source of impressions.")
        elif roles and not {"holdout", "impressions"} & set(roles) and rule.metric in ACCURACY:
            faults.append(f"{start} it needs a source for the holdout.")
    return faults


def doubts_about_runs(policy: Any, options: dict[str, Any], roles: Collection[str]) -> list[str]:
    """Of a stored policy and options, which a later release may no longer understand."""
    with suppress(ValidationError, InputError):
        if policy:
            rules = parse_policy(policy)
            return never_judged(rules, Options.model_validate(options), roles) + doubts_about(rules)
    return []


def _keys(rule: Rule) -> set[str]:
    return {*rule.group, *([rule.each] if isinstance(rule.each, str) else rule.each or ())} - {EVERY_GROUP}


def _out_of_range(rule: Rule) -> Iterator[str]:
    is_share = METRICS[rule.metric].is_share or rule.metric in FROM_ZERO_TO_ONE
    for kind, limit in rule.bounds().items():
        is_level = kind in ("min", "max")
        # A metric that is better when lower can more than double, but not by five times its value.
        most = 5 if rule.relative and not is_level and METRICS[rule.metric].better != "higher" else 1
        if limit > most and (is_share or (rule.relative and not is_level)):
            effect = "no version can pass it" if kind == "min" else "it blocks next to nothing"
            yield f"{kind} is a share, and is {limit:g}, so {effect}. For {limit:g}%, write {limit / 100:g}."


def _unknown_groups(rule: Rule, report: Report) -> Iterator[str]:
    groups = [row.group for row in report.metrics if row.name == rule.metric]
    if not groups and not rule.optional:
        yield "the newest version's files do not support this metric."
    for key in sorted(_keys(rule)) if groups and not rule.optional else ():
        labels = {group[key] for group in groups if key in group}
        if not labels:
            yield f"the newest version is not grouped by “{key}”."
        elif key in rule.group and rule.group[key] not in labels:
            nearest = get_close_matches(str(rule.group[key]), sorted(filter(None, labels)), 3, 0)
            known = ", ".join(f"“{label}”" for label in nearest)
            yield f"nobody in the newest version has {key} “{rule.group[key]}”. The nearest: {known}."
