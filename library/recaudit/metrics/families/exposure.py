"""How lists share attention among items."""

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Ints, Sparse, normalize_rows
from recaudit.core.notes import Notes
from recaudit.data.lists import rank_discounts
from recaudit.data.profiles import Profiles
from recaudit.data.snapshot import Snapshot
from recaudit.metrics.audience import Audience, UserBlock
from recaudit.metrics.metric import LIST_OPTIONS, Metric, register
from recaudit.metrics.options import GiniVariant, MetricOptions
from recaudit.metrics.tallies import Measures, Tally, register_tally
from recaudit.report.lists import PopularitySection
from recaudit.report.rows import MetricRow

MOST_ITEM_GROUPS = 1000
CURVE_POINTS = 101


@register
class Coverage(Metric):
    """Share of the catalogue that is on at least one list.

    listed items / catalogue items

    >>> ratings = {"u": ["a", "b"], "v": ["c", "d"]}
    >>> report = audit(ratings=ratings, recommendations={"u": ["c"], "v": ["a"]})
    >>> round(report.metric("coverage").value, 3)
    0.5
    """

    name = "coverage"
    label = "Coverage"
    subject = "items"
    better = "higher"
    is_share = True
    grows_with_users = True


@register
class Gini(Metric):
    """Inequality of how often catalogue items are listed: 0 equal, 1 all on one item.

    Σ(2i − n − 1)·xᵢ / ((n − 1)·Σx), over the ascending list counts x of the n catalogue items.

    >>> ratings = {"u": ["a", "b"], "v": ["c", "d"]}
    >>> report = audit(ratings=ratings, recommendations={"u": ["c"], "v": ["a"]})
    >>> round(report.metric("gini").value, 3)
    0.667
    """

    name = "gini"
    label = "Gini"
    subject = "items"
    better = "lower"
    defined_by = (*LIST_OPTIONS, "gini_variant")
    grows_with_users = True


@register
class ExposureRatio(Metric):
    """An item group's share of rank-weighted exposure over its share of ratings.

    (the group's exposure / all exposure) / (its ratings / all ratings); a rank weighs 1 / log₂(rank + 1).

    >>> items = {"item_id": ["a", "b", "c"], "genres": ["Drama", "Comedy", "Drama"]}
    >>> report = audit(items=items, ratings={"u": ["a", "b"]}, recommendations={"u": ["c"]})
    >>> report.metric("exposure_ratio", {"category": "Drama"}).value
    2.0
    """

    name = "exposure_ratio"
    label = "Exposure ratio"
    reading = "parity"
    subject = "items"
    better = "higher"


@register_tally
class Exposure(Tally[tuple[Ints, Floats]]):
    name = "exposure"

    def count(self, users: UserBlock) -> tuple[Ints, Floats]:
        return item_exposure(users.lists, len(users.audience.snapshot.item_ids))

    def conclude(
        self,
        sums: tuple[Ints, Floats],
        audience: Audience,
        options: MetricOptions,
        notes: Notes,
        measures: Measures,
    ) -> None:
        (counts, exposure), snapshot, profiles = sums, audience.snapshot, audience.profiles
        measures.items = measures.items.assign(list_count=counts, exposure=exposure)
        if snapshot.catalog_known:
            measures.metrics += spread_rows(counts[snapshot.catalog], options.gini_variant)
            measures.popularity = exposure_details(snapshot, counts, profiles)
        else:
            notes.skip("coverage", "Needs items, ratings or item_embeddings to say what the catalogue holds.")
        if profiles:
            measures.metrics += exposure_ratio_rows(snapshot, exposure, profiles.raters, notes)


def gini(counts: Ints, variant: GiniVariant = "standard") -> float | None:
    """Σ(2i − n − 1)·xᵢ / ((n − 1)·Σx) over ascending counts, or None where that is 0 / 0.

    `population` variants divide by n instead of n − 1, and `listed` ones leave out zeros.
    """
    ordered = np.sort(counts[counts > 0] if variant.startswith("listed") else counts).astype(np.float64)
    count = len(ordered)
    scale = (count if variant.endswith("population") else count - 1) * ordered.sum()
    return float((2 * np.arange(1, count + 1) - count - 1) @ ordered / scale) if scale > 0 else None


def item_exposure(lists: Ints, item_count: int) -> tuple[Ints, Floats]:
    """How many lists hold each item, and the same weighted by 1 / log2(rank + 1)."""
    # Empty ranks are counted in a place of their own, which is then cut off.
    places, discounts = lists.ravel().astype(np.intp) + 1, np.tile(rank_discounts(lists.shape[1]), len(lists))
    counts = np.bincount(places, minlength=item_count + 1)
    return counts[1:], np.asarray(np.bincount(places, discounts, item_count + 1)[1:], np.float64)


def spread_rows(catalog_counts: Ints, variant: GiniVariant) -> list[MetricRow]:
    size, inequality = len(catalog_counts), gini(catalog_counts, variant)
    reason = "Needs two or more items, and one that is listed." if inequality is None else None
    return [
        MetricRow(name="coverage", subject="items", value=np.count_nonzero(catalog_counts) / size, n=size),
        MetricRow(name="gini", subject="items", value=inequality, n=size, reason=reason),
    ]


def exposure_ratio_rows(snapshot: Snapshot, exposure: Floats, raters: Ints, notes: Notes) -> list[MetricRow]:
    """Shares are taken within the catalogue, and an item splits its weight over its categories."""
    groupings: dict[str, tuple[list[str | None], Sparse]] = {}
    if snapshot.categories:
        groupings["category"] = (list(snapshot.categories.names), snapshot.categories.members)
    if "provider" in snapshot.items:
        codes, names = pd.factorize(snapshot.items["provider"], sort=True, use_na_sentinel=False)
        members = Sparse((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        groupings["provider"] = ([None if pd.isna(name) else name for name in names], members)
    if not groupings:
        notes.skip("exposure_ratio", "Needs an items table with categories or a provider.")
    rows = []
    shown, rated = exposure[snapshot.catalog], raters[snapshot.catalog]
    for key, (labels, members) in groupings.items():
        sizes = members[snapshot.catalog].sum(axis=0)
        weights = normalize_rows(members[snapshot.catalog])
        group_shown, group_rated = shown @ weights, rated @ weights
        present = np.flatnonzero(sizes)
        notes.warn(
            "item_groups_left_out",
            max(0, len(present) - MOST_ITEM_GROUPS),
            f"exposure_ratio covers the {MOST_ITEM_GROUPS:,} most rated values of {key}.",
        )
        for group in np.sort(present[np.argsort(-group_rated[present], kind="stable")[:MOST_ITEM_GROUPS]]):
            defined = group_rated[group] > 0 and shown.any()
            rows.append(
                MetricRow(
                    name="exposure_ratio",
                    subject="items",
                    group={key: labels[group]},
                    value=group_shown[group] / shown.sum() / (group_rated[group] / rated.sum())
                    if defined
                    else None,
                    n=int(sizes[group]),
                    reason=None if defined else "The group has no ratings, or nothing is listed.",
                )
            )
    return rows


def exposure_details(snapshot: Snapshot, counts: Ints, profiles: Profiles | None) -> PopularitySection:
    """The Lorenz curve of list places, least listed items first, and the head's part in it."""
    if not counts.any():
        return {}
    cumulative = np.concatenate([[0], np.cumsum(np.sort(counts[snapshot.catalog]))])
    size = len(cumulative) - 1
    steps = np.unique(np.linspace(0, size, CURVE_POINTS).round().astype(int))
    details: PopularitySection = {
        "exposure_curve": [
            {"items": float(step / size), "exposure": float(cumulative[step] / cumulative[-1])}
            for step in steps
        ]
    }
    if profiles and (ratings := profiles.raters[snapshot.catalog].sum()):
        details["head"] = {
            "items": int(profiles.head.sum()),
            "rating_share": float(profiles.raters[profiles.head].sum() / ratings),
            "list_share": float(counts[profiles.head].sum() / counts.sum()),
        }
    return details
