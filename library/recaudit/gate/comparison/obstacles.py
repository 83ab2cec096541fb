"""Differences between two audits that change what a metric means, and so rule out comparing it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from recaudit.gate.audited import Audited, row_key
from recaudit.metrics.registry import METRICS
from recaudit.report.changes import Change

NOTABLE_SIZE_CHANGE = 0.1
NO_COMMON_SCALE = (
    "Without categories, comparing stereotyping needs shared users and both audits' stored tables, "
    "with one model for all segments."
)
ONCE_UNCOUNTED = {"past_k", "unknown_items", "no_user_id", "special_tokens"}


@dataclass(frozen=True)
class Obstacle:
    reason: str
    applies: Callable[[Change], bool]


def obstacles(current: Audited, baseline: Audited) -> Iterator[Obstacle]:
    yield from _of_options(current, baseline)
    yield from _of_reports(current, baseline)


def _of_options(current: Audited, baseline: Audited) -> Iterator[Obstacle]:
    # The pool is also each pair's rivals, unless the whole catalogue competes.
    is_rivals = current.option("accessibility.rivals") == "pool"
    by_pool = _defined_by("accessibility.rivals" if is_rivals else "accessibility.items")
    defining = [option for metric in METRICS.values() for option in metric.defined_by]
    affected = {option: _defined_by(option) for option in defining if option != "accessibility.items"}
    affected |= {"accessibility.sample": by_pool, "popularity_groups": _regrouped("@popularity")}
    sizes = [side.report.accessibility.get("pool_size", 0) for side in (current, baseline)]
    if abs(sizes[0] - sizes[1]) > NOTABLE_SIZE_CHANGE * sizes[1]:
        affected["accessibility.items"] = by_pool
    for option, applies in affected.items():
        before, after = baseline.option(option), current.option(option)
        if before != after:
            yield Obstacle(
                f"options.{option} is {_short(after)}, but was {_short(before)} in the baseline.", applies
            )
    new_bins, old_bins = current.bins, baseline.bins
    for column in sorted(new_bins.keys() & old_bins.keys()):
        if new_bins[column] != old_bins[column]:
            yield Obstacle(
                f"options.group_by has other bins for {column} than the baseline.", _regrouped(column)
            )


def _of_reports(current: Audited, baseline: Audited) -> Iterator[Obstacle]:
    if current.report.data.get("sampled_users") != baseline.report.data.get("sampled_users"):
        yield Obstacle(
            "The audits measured samples of different sizes.",
            lambda change: METRICS[change.name].grows_with_users,
        )

    log = baseline.report.provenance.get("reading", {}).get("impressions")
    if log and "build" not in baseline.report.provenance and log["rows_dropped"].keys() & ONCE_UNCOUNTED:
        reason = "The baseline is of release 0.1.0, whose click rate left out some rows of its log."
        yield Obstacle(reason, lambda change: change.name == "click_rate")

    bases = [side.report.stereotyping.get("basis") for side in (current, baseline)]
    if bases[0] != bases[1]:
        reason = f"Interests come from {bases[0]}, but came from {bases[1]} in the baseline."
        yield Obstacle(reason, lambda change: change.name == "stereotyping")
    elif bases[0] == "embeddings":
        yield Obstacle(NO_COMMON_SCALE, lambda change: change.name == "stereotyping" and not change.paired)

    new, old = (
        {
            row_key("amplification", found["group"]): found["category"]
            for found in side.report.stereotyping.get("signatures", [])
        }
        for side in (current, baseline)
    )
    yield Obstacle(
        "The group's signature category is not the baseline's.",
        lambda change: new.get(key := row_key(change.name, change.group)) != old.get(key),
    )


def _defined_by(option: str) -> Callable[[Change], bool]:
    return lambda change: option in METRICS[change.name].defined_by


def _regrouped(key: str) -> Callable[[Change], bool]:
    """Paired users keep the baseline's groups, however the groups are now defined."""
    return lambda change: key in change.group and not change.paired


def _short(value: object) -> str:
    return (
        f"a list of {len(value):,} ids"
        if isinstance(value, list)
        else "unset"
        if value is None
        else str(value)
    )
