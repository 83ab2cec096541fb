"""Measures a set of lists, a partition of users at a time.

`measure_users` gives a partition's values and its first sums. Each of `ROUNDS` then asks the partitions for
sums that depend on the totals so far, and `conclude_users` turns them all into rows.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import pandas as pd

from recaudit.core.arrays import Ints
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.notes import Notes
from recaudit.core.sampling import stable_keys
from recaudit.core.sums import Sums, add
from recaudit.metrics import summaries
from recaudit.metrics.audience import Audience, UserBlock
from recaudit.metrics.families.stereotyping import count_mixes, mix_bins
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.signatures import CategoryShares, Signatures
from recaudit.metrics.tallies import TALLIES, Measures
from recaudit.stats.groups import GroupKey, Groups

USER_BLOCK = 32_768
MOST_COMPARED_GROUPS = 100


@dataclass(frozen=True)
class UserValues:
    columns: pd.DataFrame
    """NaN where a user lacks what one needs."""
    shares: CategoryShares | None = None


def measure_users(
    audience: Audience,
    lists: Ints | None,
    options: MetricOptions,
    only: Collection[str] | None = None,
    also: Callable[[UserBlock], Sums] = lambda block: {},
) -> tuple[UserValues, Sums]:
    """The metrics of these lists or, with none, the metrics that need no lists.

    The sums hold the total of `also` under that name. It reuses what the metrics worked out for each block.
    """
    snapshot, groups = audience.snapshot, audience.groups
    metrics = summaries.possible_metrics(audience, lists is not None, Notes())
    metrics = [metric for metric in metrics if only is None or metric.name in only]
    has_shares = lists is not None and only is None and audience.has("ratings") and audience.has("categories")

    def measure(rows: slice) -> tuple[pd.DataFrame, UserBlock, Sums]:
        block = UserBlock(audience, lists, rows, options.k)
        values = pd.DataFrame(summaries.per_user_values(metrics, block), index=range(rows.start, rows.stop))
        return values, block, also(block)

    frames, sides, further = [], [], Sums()
    for frame, block, counted in map_blocks(measure, len(snapshot.user_ids), USER_BLOCK):
        frames.append(frame)
        further = add(further, counted)
        sides += [(block.liked_categories, block.listed_categories)] if has_shares else []
    columns = pd.concat(frames, ignore_index=True)
    sums: Sums = {"columns": summaries.count_columns(columns, groups.members), "also": further}
    shares = None
    if has_shares:
        shares = CategoryShares.of(sides, stable_keys(snapshot.user_ids, options.seed, "halves"))
        sums["categories"] = shares.count(groups)
    if "list_mix" in columns:
        sums["mixes"] = count_mixes(
            *(columns[name].to_numpy()[groups.everyone] for name in ("liked_mix", "list_mix"))
        )
    if lists is not None:
        everyone = UserBlock(audience, lists, slice(None), options.k)
        sums["tallies"] = {name: tally.count(everyone) for name, tally in TALLIES.items()}
    return UserValues(columns, shares), sums


def _ask_spread(sums: Sums) -> Sums:
    cuts = {group: counted["halves"].cut for group, counted in sums.get("categories", {}).items()}
    return {"wholes": summaries.wholes_of(sums["columns"]), "cuts": cuts}


def _count_spread(values: UserValues, groups: Groups, known: Sums) -> Sums:
    return {
        "columns": summaries.count_influences(values.columns, groups.members, known["wholes"]),
        "categories": values.shares and values.shares.count_choosers(groups, known["cuts"]),
    }


def _ask_signatures(sums: Sums) -> Sums:
    return {"signatures": Signatures(sums["categories"]).chosen() if sums.get("categories") else {}}


def _count_signatures(values: UserValues, groups: Groups, known: Sums) -> Sums:
    return {"categories": values.shares and values.shares.count_signatures(groups, known["signatures"])}


Round = Callable[[UserValues, Groups, Sums], Sums]
ROUNDS: dict[str, tuple[Callable[[Sums], Sums], Round]] = {
    "intervals": (_ask_spread, _count_spread),
    "amplification": (_ask_signatures, _count_signatures),
}
"""By stage: what the partitions must be told of the sums so far, and what each then counts."""


def conclude_users(
    audience: Audience,
    of_lists: bool,
    sums: Sums,
    sizes: dict[GroupKey, int],
    options: MetricOptions,
    notes: Notes,
) -> Measures:
    summaries.possible_metrics(audience, of_lists, notes)
    measures = Measures(metrics=summaries.rows_of(sums.get("columns", {}), sizes, options.min_group_size))
    if not of_lists:
        return measures
    if "mixes" in sums and audience.interests:
        measures.stereotyping = {"basis": audience.interests.basis, "mix_bins": mix_bins(sums["mixes"])}
    if sums.get("categories") and audience.snapshot.categories:
        names = audience.snapshot.categories.names
        add_amplification(measures, Signatures(sums["categories"]), names, sizes, options.min_group_size)
    else:
        notes.skip("amplification", "Needs ratings, and an items table with categories.")
    for name, tally in TALLIES.items():
        tally.conclude(sums["tallies"][name], audience, options, notes, measures)
    return measures


def add_amplification(
    measures: Measures, found: Signatures, names: list[str], sizes: dict[GroupKey, int], min_group_size: int
) -> None:
    signatures, compared = [], []
    for group, size in sizes.items():
        if withheld := summaries.too_small("amplification", dict(group), size, min_group_size):
            measures.metrics.append(withheld)
            continue
        row, signature = found.amplification(group, names)
        measures.metrics.append(row)
        signatures += [signature] if signature else []
        compared.append(group)
    scores = [row for row in measures.metrics if row.name == "stereotyping"]
    worst_first = [row.group for row in sorted(scores, key=lambda row: -round(row.value or 0, 12))]
    shown = [{}, *worst_first[:MOST_COMPARED_GROUPS]]
    measures.stereotyping["signatures"] = signatures
    measures.stereotyping["category_shares"] = [
        {"group": dict(group), "categories": found.comparison(group, names)}
        for group in compared
        if dict(group) in shown
    ]
