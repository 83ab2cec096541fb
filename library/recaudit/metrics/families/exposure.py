"""How lists share attention among items."""

import numpy as np

from recaudit.core.arrays import Floats, Ints
from recaudit.core.notes import Notes
from recaudit.data.products import item_exposure
from recaudit.data.profiles import Profiles
from recaudit.data.snapshot import Snapshot
from recaudit.metrics.audience import Audience, UserBlock
from recaudit.metrics.metric import LIST_OPTIONS, Metric, register
from recaudit.metrics.options import GiniVariant, MetricOptions
from recaudit.metrics.tallies import Measures, Tally, register_tally
from recaudit.report.lists import PopularitySection
from recaudit.report.rows import MetricRow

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


def gini(counts: Ints, variant: GiniVariant = "standard") -> float | None:
    """Σ(2i − n − 1)·xᵢ / ((n − 1)·Σx) over ascending counts, or None where that is 0 / 0.

    `population` variants divide by n instead of n − 1, and `listed` ones leave out zeros.
    """
    ordered = np.sort(counts[counts > 0] if variant.startswith("listed") else counts).astype(np.float64)
    count = len(ordered)
    scale = (count if variant.endswith("population") else count - 1) * ordered.sum()
    return float((2 * np.arange(1, count + 1) - count - 1) @ ordered / scale) if scale > 0 else None


def spread_rows(catalog_counts: Ints, variant: GiniVariant) -> list[MetricRow]:
    size, inequality = len(catalog_counts), gini(catalog_counts, variant)
    reason = "Needs two or more items, and one that is listed." if inequality is None else None
    return [
        MetricRow(name="coverage", subject="items", value=np.count_nonzero(catalog_counts) / size, n=size),
        MetricRow(name="gini", subject="items", value=inequality, n=size, reason=reason),
    ]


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
