"""What categories, providers and other groups of items get of the lists, and what they are due."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Ints
from recaudit.core.notes import Notes
from recaudit.data.lists import rank_discounts
from recaudit.data.snapshot import ItemGroups
from recaudit.metrics.audience import Audience, UserBlock
from recaudit.metrics.metric import ItemGroupMetric, register
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.tallies import Measures, Tally, register_tally
from recaudit.report.rows import MetricRow
from recaudit.stats.shares import ShareSums, Side, with_error

MOST_GROUPS = {"category": 1000, "provider": 1000}
MOST_OTHER_GROUPS = 200
PLACES, EXPOSURE = range(2)


@register
class ExposureRatio(ItemGroupMetric):
    """An item group's share of rank-weighted exposure over its share of ratings, or of `merit`.

    (the group's exposure / all exposure) / (its ratings / all ratings); a rank weighs 1 / log₂(rank + 1).

    >>> items = {"item_id": ["a", "b", "c"], "genres": ["Drama", "Comedy", "Drama"]}
    >>> report = audit(items=items, ratings={"u": ["a", "b"]}, recommendations={"u": ["c"]})
    >>> report.metric("exposure_ratio", {"category": "Drama"}).value
    2.0
    """

    name = "exposure_ratio"
    label = "Exposure ratio"
    reading = "parity"
    better = "higher"


@register
class ExposureShare(ItemGroupMetric):
    """An item group's share of the places on all lists.

    places that hold an item of the group / filled places

    >>> items = {"item_id": ["a", "b"], "provider": ["P", "P|Q"]}
    >>> report = audit(items=items, recommendations={"u": ["a", "b"]})
    >>> report.metric("exposure_share", {"provider": "Q"}).value
    0.5
    """

    name = "exposure_share"
    label = "Share of list places"
    better = "higher"
    is_share = True


@register
class DueShare(ItemGroupMetric):
    """An item group's share of the catalogue's `merit` or, without that column, of its ratings.

    the merit of the group's items / all merit

    >>> items = {"item_id": ["a", "b"], "provider": ["P", "Q"], "merit": [3, 1]}
    >>> audit(items=items, recommendations={"u": ["a"]}).metric("due_share", {"provider": "Q"}).value
    0.25
    """

    name = "due_share"
    label = "Share of ratings or merit"
    reading = "neutral"
    better = "higher"
    is_share = True
    is_compared = False


@register_tally
class GroupExposure(Tally[ShareSums | None]):
    name = "item_groups"

    def count(self, users: UserBlock) -> ShareSums | None:
        snapshot, lists = users.audience.snapshot, users.lists
        if (groups := snapshot.item_groups) is None:
            return None
        ranks, offered = lists.shape[1], snapshot.catalog
        places = Side(lists, np.ones(ranks), offered, groups.places.data)
        exposure = Side(lists, rank_discounts(ranks), offered, groups.weights.data)
        return ShareSums.of(places, exposure, groups.members, users.table.users)

    def conclude(
        self,
        sums: ShareSums | None,
        audience: Audience,
        options: MetricOptions,
        notes: Notes,
        measures: Measures,
    ) -> None:
        groups, merit = audience.snapshot.item_groups, _merit(audience)
        if sums is None or groups is None:
            if merit is not None:
                notes.skip("exposure_ratio", "Needs an items table with categories or a provider.")
            return
        sizes = audience.snapshot.catalog @ groups.places
        shares = sums.shares(PLACES)
        due = shares if merit is None else merit @ groups.places
        kept = list(_reported(groups, sizes, np.nan_to_num(shares), np.nan_to_num(due), notes))

        def rows(
            name: str, values: Floats, errors: Floats | None, highest: float, lack: str
        ) -> list[MetricRow]:
            def outcome(at: int) -> dict[str, object]:
                if not np.isfinite(values[at]):
                    return {"reason": lack}
                if errors is None:
                    return {"value": values[at]}
                return vars(with_error(values[at], errors[at], highest))

            return [
                MetricRow.model_validate(
                    {"name": name, "subject": "items", "group": groups.group(at), "n": sizes[at]}
                    | outcome(at)
                )
                for at in kept
            ]

        if merit is not None:
            owed = np.where((owed := merit @ groups.weights) > 0, owed, np.nan)
            lack = "The group has no ratings, or nothing is listed."
            ratios, errors = sums.shares(EXPOSURE) / owed, sums.errors(EXPOSURE) / owed
            measures.metrics += rows(ExposureRatio.name, ratios, errors, np.inf, lack)
            measures.metrics += rows(DueShare.name, due, None, 1, "No item has a rating or any merit.")
        measures.metrics += rows(ExposureShare.name, shares, sums.errors(PLACES), 1, "Nothing is listed.")


def _merit(audience: Audience) -> Floats | None:
    """Each item's share of the catalogue's merit or ratings."""
    snapshot = audience.snapshot
    if "merit" in snapshot.items:
        merit = pd.to_numeric(snapshot.items["merit"]).fillna(0).to_numpy(np.float64)
    elif audience.profiles:
        merit = audience.profiles.raters.astype(np.float64)
    else:
        return None
    return np.asarray(merit * snapshot.catalog / (merit[snapshot.catalog].sum() or np.nan))


def _reported(groups: ItemGroups, sizes: Floats, shares: Floats, due: Floats, notes: Notes) -> Iterator[int]:
    """Of a key with many groups: the largest, and those who get least of their due."""
    for key, numbers in groups.by_key().items():
        present, most = numbers[sizes[numbers] > 0], MOST_GROUPS.get(key, MOST_OTHER_GROUPS)
        if key in MOST_GROUPS:
            message = f"The report has the {most:,} largest and worst served values of {key}."
            notes.warn("item_groups_left_out", max(0, len(present) - most), message)
        largest = _highest_first(np.maximum(shares, due), present)
        worst = _highest_first(due - shares, np.sort(largest[most // 2 :]))
        yield from sorted(np.concatenate([largest[: most // 2], worst[: most // 2]]).tolist())


def _highest_first(values: Floats, among: Ints) -> Ints:
    return among[np.argsort(-values[among].round(12), kind="stable")]
