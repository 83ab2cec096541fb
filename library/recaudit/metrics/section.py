"""Measures a set of lists."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from recaudit.core.arrays import Ints
from recaudit.core.notes import Notes
from recaudit.core.sampling import stable_keys
from recaudit.data.lists import as_matrix
from recaudit.metrics.audience import Audience
from recaudit.metrics.families.amplification import CategoryShares
from recaudit.metrics.families.exposure import (
    exposure_details,
    exposure_ratio_rows,
    item_exposure,
    spread_rows,
)
from recaudit.metrics.families.stereotyping import mix_bins
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.summaries import measure_users, too_small
from recaudit.report.lists import PopularitySection, StereotypingSection
from recaudit.report.rows import Group, MetricRow

MOST_COMPARED_GROUPS = 100


@dataclass
class ListMeasures:
    users: pd.DataFrame
    """Per-user values, NaN where a user lacks what one needs."""
    items: pd.DataFrame = field(default_factory=pd.DataFrame)
    metrics: list[MetricRow] = field(default_factory=list)
    stereotyping: StereotypingSection = field(default_factory=StereotypingSection)
    popularity: PopularitySection = field(default_factory=PopularitySection)


def measure_lists(audience: Audience, lists: Ints, options: MetricOptions, notes: Notes) -> ListMeasures:
    snapshot, profiles = audience.snapshot, audience.profiles
    listed, groups = as_matrix(lists, len(snapshot.item_ids)), list(audience.groups)
    everyone = audience.groups.everyone
    values, rows = measure_users(audience, lists, options, notes)
    measures = ListMeasures(values, metrics=rows)

    if "list_mix" in measures.users and audience.interests:
        bins = mix_bins(*measures.users[["liked_mix", "list_mix"]].to_numpy()[everyone].T)
        measures.stereotyping = {"basis": audience.interests.basis, "mix_bins": bins}
    if profiles and snapshot.categories:
        shares = CategoryShares(profiles.liked, listed, snapshot.categories, everyone)
        _add_amplification(measures, shares, groups, snapshot.user_ids, options)
    else:
        notes.skip("amplification", "Needs ratings, and an items table with categories.")

    counts, exposure = item_exposure(lists[everyone], len(snapshot.item_ids))
    measures.items = pd.DataFrame({"list_count": counts, "exposure": exposure})
    if snapshot.catalog_known:
        measures.metrics += spread_rows(counts[snapshot.catalog], options.gini_variant)
        measures.popularity = exposure_details(snapshot, counts, profiles)
    else:
        notes.skip("coverage", "Needs items, ratings or item_embeddings to say what the catalogue holds.")
    if profiles:
        measures.metrics += exposure_ratio_rows(snapshot, exposure, profiles.raters, notes)

    return measures


def _add_amplification(
    measures: ListMeasures,
    shares: CategoryShares,
    groups: list[tuple[Group, Ints]],
    ids: pd.Index,
    options: MetricOptions,
) -> None:
    keys = stable_keys(ids, options.seed, "halves")
    signatures, comparisons = [], []
    for group, members in groups:
        if withheld := too_small("amplification", group, len(members), options.min_group_size):
            measures.metrics.append(withheld)
            continue
        row, signature = shares.amplification(group, members[np.argsort(keys[members], kind="stable")])
        measures.metrics.append(row)
        signatures += [signature] if signature else []
        comparisons.append((group, members))
    scores = [row for row in measures.metrics if row.name == "stereotyping"]
    worst_first = [row.group for row in sorted(scores, key=lambda row: -(row.value or 0))]
    shown = [{}, *worst_first[:MOST_COMPARED_GROUPS]]
    measures.stereotyping["signatures"] = signatures
    measures.stereotyping["category_shares"] = [
        {"group": group, "categories": shares.comparison(members)}
        for group, members in comparisons
        if group in shown
    ]
