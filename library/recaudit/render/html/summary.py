"""Chooses what a report says first, and what it leaves out to stay short."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from recaudit.gate.evidence import NOTABLE_SHARE
from recaudit.gate.probe_findings import MINOR
from recaudit.gate.story import OWN_CODES, failures, harmed_users
from recaudit.metrics.registry import METRICS
from recaudit.render.rules import worst_first
from recaudit.report.lists import GroupCategories
from recaudit.report.rows import Group, MetricRow
from recaudit.report.rules import RuleResult
from recaudit.report.schema import Finding, Report

MAIN_METRICS = (
    "stereotyping",
    "delta_gap",
    "coverage",
    "gini",
    "minor_interest_served",
    "interest_pairs_served",
    "accessibility_robust",
    "ndcg",
)
CHARTS = {
    "ndcg": ("Accuracy (NDCG)", "Further left, lists hold fewer of the items that users went on to choose."),
    "miscalibration": (
        "Miscalibration",
        "Further right, lists match the categories that users like less well.",
    ),
    "served_share": ("Service", "Further left, more of the group gets no list at all."),
}
PROOFS = ("accessibility_", "items_unreachable")
"""How the names of their metrics start."""
OPENING_SENTENCES = 3
MOST_CHARTED_GROUPINGS = 8
MOST_CHARTED_GROUPS = 8
MOST_MAPPED_CATEGORIES = 20
MOST_CATEGORIES_IN_A_COLUMN = 8
_BUILT_IN_ORDER = ["niche", "diverse", "blockbuster", "low", "medium", "high"]


@dataclass(frozen=True)
class Opening:
    worst: Group | None
    """The worst-served group, if a finding warns of one."""
    worst_size: int | None
    sentences: list[Finding]
    other_findings: list[Finding]
    is_hurt: bool = False
    """Whether `worst` is the group that the verdict names, which this version made worse off."""
    cause: Sequence[str] = ()


def opening_of(report: Report) -> Opening:
    """The verdict's group leads. Without one, findings come in order of weight, and the first group does."""
    if report.experiment:
        # The other findings pool the arms, and so describe none of them.
        of_arms = [each for each in report.findings if report.experiment.column in each.group][
            :OPENING_SENTENCES
        ]
        return Opening(None, None, of_arms, [each for each in report.findings if each not in of_arms])
    sizes = {frozenset(entry.group.items()): entry.size for entry in report.groups}
    warned = (
        (finding.group, size)
        for finding in report.findings
        if finding.severity == "warn"
        and ("users" in finding.evidence or report.searched_columns is None)
        and (size := finding.evidence.get("users") or sizes.get(frozenset(finding.group.items())))
    )
    worst, size = next(warned, (None, None))
    is_hurt = any(f.code == "likely_harm" and f.group == worst for f in report.findings)
    if (harmed := harmed_users(report)) and harmed.group and harmed.users and not report.experiment:
        worst, size, is_hurt = harmed.group, harmed.users, harmed.kind == "max_worsening"
    leading = [f for f in report.findings if _may_open(f, report)] or report.findings[:1]
    first = [f for f in leading if worst is None or f.group == worst or f.severity == "warn"]
    lines: list[str] = []
    cause = report.causes[0] if report.causes else None
    if cause and (harmed_items(report) or (is_hurt and cause.group == worst)):
        # What was already so of other groups is another story.
        first = [f for f in first if f.code in OWN_CODES or (f.group == worst and not harmed_items(report))]
        lines = [line for line in cause.lines if line not in cause.inputs]
    first.sort(key=lambda finding: (finding.code not in OWN_CODES, finding.group != worst))
    # The heading names users, and the sentence after it must be theirs.
    sentences = sorted(first[:OPENING_SENTENCES], key=lambda finding: finding.code == "left_catalogue")
    others = [f for f in report.findings if f not in sentences]
    return Opening(worst, size, sentences, others, is_hurt, lines[: OPENING_SENTENCES - len(sentences)])


def harmed_items(report: Report) -> RuleResult | None:
    """The first failure, if it is of an item group that lost places."""
    first = failures(report)[:1]
    return next((rule for rule in first if rule.metric == "exposure_share" and rule.before is not None), None)


def _may_open(finding: Finding, report: Report) -> bool:
    """The opening has one share of pairs, and proofs only where they show something to act on."""
    if finding.code == "inaccessible_pairs":
        return bool(1 - finding.evidence.get("value", 0) >= NOTABLE_SHARE)
    if finding.metric.startswith(PROOFS):
        return finding.severity == "warn"
    return finding.code != "interests_served" or MINOR not in overall_rows(report)


def worst_rules_first(report: Report) -> list[RuleResult]:
    return worst_first(report.rules)


def leading_breaches(rules: list[RuleResult], most: int | None = OPENING_SENTENCES) -> list[RuleResult]:
    """A sudden change breaks the rule on drift too, which need not be said twice."""
    first: dict[tuple[str, frozenset[tuple[str, str | None]]], RuleResult] = {}
    for rule in rules:
        first.setdefault((rule.metric, frozenset(rule.group.items())), rule)
    return list(first.values())[:most]


def overall_rows(report: Report) -> dict[str, MetricRow]:
    return {row.name: row for row in report.metrics if not row.group and row.value is not None}


def charted_metrics(report: Report) -> list[str]:
    """Those that the report has and that ask for a chart by group."""
    overall = overall_rows(report)
    names = [name for name in CHARTS if name in overall]
    # A chart on which every dot is at 100% says nothing.
    names = [name for name in names if name != "served_share" or overall[name].value != 1]
    return [
        name for name, metric in METRICS.items() if metric.chart and name in overall and name not in CHARTS
    ] + names


def chart_words(metric: str) -> tuple[str, str]:
    return CHARTS.get(metric) or METRICS[metric].chart or (metric, "")


def harm(row: MetricRow) -> float:
    """Sorts the rows of one metric from best to worst."""
    return METRICS[row.name].harm(row.value or 0.0)


@dataclass(frozen=True)
class Grouping:
    keys: tuple[str, ...]
    rows: list[MetricRow]
    """Of many groups, the worst few and the best. Else all, in one order for every metric."""
    measured: int


def groupings_of(report: Report, metric: str) -> list[Grouping]:
    """Groupings that the caller asked for come before the built-in ones."""
    by_keys: dict[tuple[str, ...], list[MetricRow]] = {}
    for row in report.rows:
        if row.name == metric and row.group and row.value is not None:
            by_keys.setdefault(tuple(row.group), []).append(row)
    groupings = []
    for keys, rows in by_keys.items():
        shown = sorted(rows, key=lambda row: natural_place(row.group))
        if len(rows) > MOST_CHARTED_GROUPS:
            *others, best = sorted(rows, key=harm, reverse=True)
            shown = [*others[: MOST_CHARTED_GROUPS - 1], best]
        groupings.append(Grouping(keys, shown, len(rows)))
    worst = set(opening_of(report).worst or ())
    groupings.sort(key=lambda each: (set(each.keys) != worst, any(key.startswith("@") for key in each.keys)))
    return groupings[:MOST_CHARTED_GROUPINGS]


def natural_place(group: Group) -> list[int]:
    return [_BUILT_IN_ORDER.index(label) if label in _BUILT_IN_ORDER else 0 for label in group.values()]


def group_table(report: Report, metrics: list[str]) -> list[dict[str, Any]]:
    """Each user group's size and rows, in the report's order."""
    rows = {(row.name, *row.group.items()): row for row in report.metrics if row.name in metrics}
    return [
        {
            "group": entry.group,
            "size": entry.size,
            "rows": [rows.get((metric, *entry.group.items())) for metric in metrics],
        }
        for entry in report.groups
    ]


def category_shares(report: Report, group: Group | None) -> GroupCategories | None:
    """What `group` likes and is shown, or failing that, what everyone is."""
    entries = [entry for entry in report.stereotyping.get("category_shares", []) if entry["categories"]]
    return next((entry for wanted in (group, {}) for entry in entries if entry["group"] == wanted), None)


@dataclass(frozen=True)
class CategoryMaps:
    names: list[str]
    """The categories with most pairs, in alphabetical order."""
    levels: list[str]
    """Those whose map has something to show."""
    wide: bool


def category_maps(section: dict[str, Any]) -> CategoryMaps:
    cells = section.get("by_category") or []
    pairs: Counter[str] = Counter()
    for cell in cells:
        pairs.update({cell["category_a"]: cell["pairs"], cell["category_b"]: cell["pairs"]})
    names = sorted(name for name, _ in pairs.most_common(MOST_MAPPED_CATEGORIES))
    wide = len(names) > MOST_CATEGORIES_IN_A_COLUMN
    trusted = ["exact", "fold_in", "observed"] if section.get("fold_in_stable") else ["exact", "observed"]
    shares = {level: {cell.get(level) for cell in cells} - {None} for level in trusted}
    measured = [level for level in trusted if shares[level]]
    levels = [level for level in measured if shares[level] != {1.0}] or measured
    if wide and len(levels) > 1:
        levels = [level for level in levels if level != "observed"]
    return CategoryMaps(names, levels[:2], wide)


def flattened(options: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested options under dotted names, less those that are unset."""
    flat: dict[str, Any] = {}
    for name, value in options.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{name}.")
        elif value not in (None, []):
            flat[prefix + name] = value
    return flat
