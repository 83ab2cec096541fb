"""Turns the sums over all partitions into the rows and details of one scope."""

from dataclasses import dataclass, field
from typing import Any

from recaudit.core.notes import Notes
from recaudit.metrics import summaries
from recaudit.metrics.audience import Audience
from recaudit.metrics.families.service import ShownRate
from recaudit.metrics.families.stereotyping import mix_bins
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.section import GroupSums
from recaudit.metrics.signatures import GroupShares
from recaudit.metrics.tallies import TALLIES, Measures
from recaudit.report.rows import CATEGORY, MetricRow
from recaudit.stats import intervals
from recaudit.stats.groups import GroupKey

MOST_COMPARED_GROUPS = 100
Sizes = dict[GroupKey, int]


@dataclass
class Totals:
    """Of one set of lists, for every group of every scope."""

    sums: GroupSums = field(default_factory=GroupSums)
    shares: dict[GroupKey, GroupShares] = field(default_factory=dict)

    def include(self, sums: GroupSums, scope_keys: int) -> None:
        """A group that is here already is replaced."""
        for name, by_group in sums.columns.items():
            self.sums.columns.setdefault(name, {}).update(by_group)
        for name, rates in sums.shown.items():
            self.sums.shown.setdefault(name, {}).update(rates)
        self.sums.mixes.update(sums.mixes)
        self.shares |= sums.shares(scope_keys)


def conclude(
    totals: Totals,
    tallies: dict[str, Any],
    scope: GroupKey,
    sizes: Sizes,
    audience: Audience,
    options: MetricOptions,
    notes: Notes,
) -> Measures:
    """`sizes` and the rows name groups within the scope, as an audit of its own files would."""
    possible = {metric.name for metric in summaries.possible_metrics(audience, notes)}
    columns = {name: sums for name, sums in totals.sums.columns.items() if name in possible}
    measures = Measures(metrics=summaries.rows_of(columns, sizes, options.min_group_size, scope))
    categories = audience.snapshot.categories
    if audience.has_lists:
        if scope in totals.sums.mixes and audience.interests:
            measures.stereotyping = {
                "basis": audience.interests.basis,
                "mix_bins": mix_bins(totals.sums.mixes[scope]),
            }
        if totals.shares and categories:
            shares = {group: totals.shares[scope + group] for group in sizes}
            _add_amplification(measures, shares, categories.names, sizes, options.min_group_size)
        else:
            notes.skip("amplification", "Needs ratings, and an items table with categories.")
        for name, tally in TALLIES.items():
            tally.conclude(tallies[name], audience, options, notes, measures)
    measures.metrics += _shown_rows(totals.sums, scope, sizes, options.min_group_size)
    return measures


def note_watched(audience: Audience, watched: list[str], notes: Notes) -> None:
    categories = audience.snapshot.categories
    if watched and not (categories and audience.has_lists):
        notes.skip(ShownRate.name, "Needs lists, and an items table with categories.")
    elif watched and categories:
        sizes = categories.members[audience.snapshot.catalog].sum(axis=0)
        offered = {name for name, size in zip(categories.names, sizes, strict=True) if size}
        unknown = [name for name in watched if name not in offered]
        message = f"No item has these categories of options.watch_categories: {', '.join(unknown)}."
        notes.warn("unknown_watch_categories", len(unknown), message)


def _shown_rows(sums: GroupSums, scope: GroupKey, sizes: Sizes, smallest: int) -> list[MetricRow]:
    rows = []
    for category, rates in sums.shown.items():
        for users, size in sizes.items():
            group, estimate = dict(users) | {CATEGORY: category}, intervals.share(rates[scope + users])
            withheld = summaries.too_small(ShownRate.name, group, size, smallest if users else 1)
            rows.append(
                withheld
                or MetricRow(name=ShownRate.name, subject="users", group=group, n=size, **vars(estimate))
            )
    return rows


def _add_amplification(
    measures: Measures,
    shares: dict[GroupKey, GroupShares],
    names: list[str],
    sizes: Sizes,
    min_group_size: int,
) -> None:
    signatures, compared = [], []
    for group, size in sizes.items():
        if withheld := summaries.too_small("amplification", dict(group), size, min_group_size):
            measures.metrics.append(withheld)
            continue
        row, signature = shares[group].amplification(dict(group), names)
        measures.metrics.append(row)
        signatures += [signature] if signature else []
        compared.append(group)
    scores = [row for row in measures.metrics if row.name == "stereotyping"]
    worst_first = [row.group for row in sorted(scores, key=lambda row: -round(row.value or 0, 12))]
    shown = [{}, *worst_first[:MOST_COMPARED_GROUPS]]
    measures.stereotyping["signatures"] = signatures
    measures.stereotyping["category_shares"] = [
        {"group": dict(group), "categories": shares[group].comparison(names)}
        for group in compared
        if dict(group) in shown
    ]
