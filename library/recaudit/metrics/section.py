"""Measures a set of lists."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Ints, Sparse
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.notes import Notes
from recaudit.core.sampling import stable_keys
from recaudit.data.lists import as_matrix
from recaudit.data.profiles import Profiles
from recaudit.data.snapshot import Snapshot
from recaudit.metrics.families.accuracy import accuracy_values
from recaudit.metrics.families.amplification import CategoryShares
from recaudit.metrics.families.exposure import (
    exposure_details,
    exposure_ratio_rows,
    item_exposure,
    spread_rows,
)
from recaudit.metrics.families.popularity import popularity_values
from recaudit.metrics.families.stereotyping import Interests, miscalibration, mix_bins
from recaudit.metrics.summaries import summarize, too_small
from recaudit.pipeline.options import Options
from recaudit.report.schema import Group, MetricRow
from recaudit.stats.groups import Groups

USER_BLOCK = 8192
MOST_COMPARED_GROUPS = 100


@dataclass(frozen=True)
class Audience:
    """What is known about users and items whichever lists they get."""

    snapshot: Snapshot
    profiles: Profiles | None
    groups: Groups
    interests: Interests | None


@dataclass
class ListMeasures:
    users: pd.DataFrame
    """Per-user values, NaN where a user lacks what one needs."""
    items: pd.DataFrame = field(default_factory=pd.DataFrame)
    metrics: list[MetricRow] = field(default_factory=list)
    stereotyping: dict[str, Any] = field(default_factory=dict)
    popularity: dict[str, Any] = field(default_factory=dict)


def measure_lists(audience: Audience, lists: Ints, options: Options, notes: Notes) -> ListMeasures:
    snapshot, profiles = audience.snapshot, audience.profiles
    listed, groups = as_matrix(lists, len(snapshot.item_ids)), list(audience.groups)
    everyone = audience.groups.everyone
    blocks = map_blocks(
        lambda rows: _user_values(audience, lists, listed, rows, options.k), len(lists), USER_BLOCK
    )
    measures = ListMeasures(pd.concat(blocks, ignore_index=True))
    measures.metrics += summarize(measures.users, groups, options.min_group_size)

    if "list_mix" in measures.users and audience.interests:
        bins = mix_bins(*measures.users[["liked_mix", "list_mix"]].to_numpy()[everyone].T)
        measures.stereotyping = {"basis": audience.interests.basis, "mix_bins": bins}
    else:
        notes.skip("stereotyping", "Needs ratings, and either item categories or item_embeddings.")
    if profiles and snapshot.categories:
        shares = CategoryShares(profiles.liked, listed, snapshot.categories, everyone)
        _add_amplification(measures, shares, groups, snapshot.user_ids, options)
    else:
        for section in ("amplification", "miscalibration"):
            notes.skip(section, "Needs ratings, and an items table with categories.")

    counts, exposure = item_exposure(lists[everyone], len(snapshot.item_ids))
    measures.items = pd.DataFrame({"list_count": counts, "exposure": exposure})
    if snapshot.catalog_known:
        measures.metrics += spread_rows(counts[snapshot.catalog], options.gini_variant)
        measures.popularity = exposure_details(snapshot, counts, profiles)
    else:
        notes.skip("coverage", "Needs items, ratings or item_embeddings to say what the catalogue holds.")
    if profiles:
        measures.metrics += exposure_ratio_rows(snapshot, exposure, profiles.raters, notes)
    else:
        notes.skip("popularity", "Needs ratings.")
    if snapshot.holdout is None:
        notes.skip("accuracy", "Needs holdout.")
    return measures


def _user_values(audience: Audience, lists: Ints, listed: Sparse, rows: slice, k: int) -> pd.DataFrame:
    snapshot, profiles, shown = audience.snapshot, audience.profiles, listed[rows]
    values: dict[str, Floats] = {}
    if profiles:
        liked = profiles.liked[rows]
        values |= popularity_values(profiles, profiles.rated[rows], shown)
        if audience.interests:
            values |= {"liked_mix": audience.interests.mix(liked), "list_mix": audience.interests.mix(shown)}
        if snapshot.categories:
            values["miscalibration"] = miscalibration(liked, shown, snapshot.categories)
    if snapshot.holdout is not None:
        values |= accuracy_values(lists[rows], snapshot.holdout[rows], k)
    return pd.DataFrame(values, index=range(rows.start, rows.stop))


def _add_amplification(
    measures: ListMeasures,
    shares: CategoryShares,
    groups: list[tuple[Group, Ints]],
    ids: pd.Index,
    options: Options,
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
