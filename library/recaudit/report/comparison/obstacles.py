"""Differences between two audits that change what a metric means, and so rule out comparing it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from recaudit.metrics.definitions import DEFINITIONS
from recaudit.report.comparison.audited import Audited, row_key
from recaudit.report.schema import Change

OF_VECTORS = {name for name, definition in DEFINITIONS.items() if definition.subject == "pairs"} | {
    "item_accessibility",
    "item_observed",
    "blocked_interest_pairs",
}
OF_LISTS = set(DEFINITIONS) - OF_VECTORS - {"gap_profile"}
OF_LIKES = {"stereotyping", "miscalibration", "amplification", "blocked_interest_pairs"}
OF_POOL = {name for name in OF_VECTORS if not name.endswith("_catalog")}
OF_AUDIENCE_SIZE = {"coverage", "gini", "accessibility_observed", "item_observed"}

DEFINING_OPTIONS = {
    "k": OF_LISTS,
    "exclude_seen": OF_LISTS,
    "feedback": OF_LIKES,
    "liked_threshold": OF_LIKES,
    "gini_variant": {"gini"},
    "accessibility.rivals": OF_POOL,
    "accessibility.normalize": OF_VECTORS,
}
# These choose the rivals too, unless the whole catalogue competes.
POOL_OPTIONS = ("accessibility.items", "accessibility.sample")


@dataclass(frozen=True)
class Obstacle:
    reason: str
    applies: Callable[[Change], bool]


def obstacles(current: Audited, baseline: Audited) -> Iterator[Obstacle]:
    def differs(option: str, applies: Callable[[Change], bool]) -> Iterator[Obstacle]:
        before, after = baseline.option(option), current.option(option)
        if isinstance(before, list) and isinstance(after, list):
            return
        if before != after:
            yield Obstacle(
                f"options.{option} is {_short(after)}, but was {_short(before)} in the baseline.", applies
            )

    for option, names in DEFINING_OPTIONS.items():
        yield from differs(option, _named(names))
    for option in POOL_OPTIONS:
        by_pool = current.option("accessibility.rivals") == "pool"
        yield from differs(option, _named(OF_POOL if by_pool else {"blocked_interest_pairs"}))
    yield from differs(
        "popularity_groups", lambda change: "@popularity" in change.group and not change.paired
    )

    if current.report.data.get("sampled_users") != baseline.report.data.get("sampled_users"):
        yield Obstacle("The audits measured samples of different sizes.", _named(OF_AUDIENCE_SIZE))

    bases = [side.report.stereotyping.get("basis") for side in (current, baseline)]
    if bases[0] != bases[1]:
        reason = f"Interests come from {bases[0]}, but came from {bases[1]} in the baseline."
        yield Obstacle(reason, _named({"stereotyping"}))
    elif bases[0] == "embeddings":
        yield Obstacle(
            "Without categories, comparing stereotyping needs shared users and both audits' stored tables.",
            lambda change: change.name == "stereotyping" and not change.paired,
        )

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


def _named(names: set[str]) -> Callable[[Change], bool]:
    return lambda change: change.name in names


def _short(value: object) -> str:
    return "a list of ids" if isinstance(value, list) else "unset" if value is None else str(value)
