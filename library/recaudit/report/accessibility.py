"""The report's `accessibility`."""

from typing import Literal, NotRequired

from pydantic import Field

from recaudit.core.records import Record, Section


class NamedItem(Section):
    id: str
    title: str | None


class WeightedItem(NamedItem):
    weight: float


class BlamedItem(NamedItem):
    pairs: int


class BlockedItem(NamedItem):
    partners_lost: float
    blockers: list[BlamedItem]


class BlockedSet(Section):
    items: list[NamedItem]
    blockers: list[WeightedItem]


class Blocking(Section):
    """A refutation: convex weights over a set's items and over some rivals, whose weighted sums meet."""

    weights: dict[str, float]
    blockers: dict[str, float]


class SetProof(BlockedSet):
    """A certificate, with the items' titles. With `refutations`, `blockers` are those of the first."""

    accessible: bool | None
    margin: float | None
    witness: list[float] | None
    weights: dict[str, float] | None
    within: NotRequired[int | None]
    rivals: NotRequired[str]
    refutations: NotRequired[list[Blocking] | None]


class LevelShares(Section):
    """The share of some pairs that pass each level; null for a level that was left out."""

    pairs: int
    exact: float | None
    fold_in: float | None
    observed: float | None
    users_per_pair: float | None


class SimilarityBin(LevelShares):
    low: float
    high: float


class CategoryCell(LevelShares):
    category_a: str
    category_b: str


class CatalogSample(Section):
    items: int
    pairs: int
    sampled_pairs: int
    fold_in_stable: bool | None


class InterestPair(Section):
    """Of the `users` who have both interests, the share whose list serves both, and the mirror's."""

    category_a: str
    category_b: str
    users: int
    served: float
    mirror: float


class InterestsSection(Section):
    """A mirror is what lists of the same length, drawn from the users' own likes, would serve."""

    mirror: float | None
    pairs_mirror: float | None
    shortfalls: list[InterestPair]


class UnreachableShare(Section):
    name: str
    examined: int
    share: float


class UnreachableSection(Section):
    """Of the `examined` items, those `proved` to be in no top `within`, and those with neither proof."""

    within: int
    items: int
    examined: int
    proved: int
    open: int
    examples: list[NamedItem]
    by_category: list[UnreachableShare]
    by_provider: list[UnreachableShare]


class AccessibilitySection(Section, total=False):
    """With lists but no item vectors, it has only `interests`, `pool_size`, `pairs` and empty `levels`."""

    interests: InterestsSection
    pool_size: int
    pairs: int
    rivals: str
    levels: list[str]
    dimensions: int
    assumption: str
    effective_rank: int | None
    """The rank that fold-in kept. It is not the metric of this name."""
    fold_in_stable: bool | None
    observed_ceiling: float | None
    catalog: CatalogSample | None
    unreachable: UnreachableSection
    inaccessible_examples: list[BlockedSet]
    most_blocked_items: list[BlockedItem]
    sets: list[SetProof]
    by_similarity: list[SimilarityBin]
    by_category: list[CategoryCell]


class Certificate(Record):
    """A `witness` if the items are accessible together, else `weights` and `blockers`, or `refutations`.

    With `within`, `weights` and `blockers` are a crowd, whose two weighted sums need not meet.
    """

    items: list[str]
    accessible: bool | None = Field(description="Null only with `within`, when neither proof was found.")
    margin: float | None = Field(description="Of the items as the very top of a list, whatever `within`.")
    witness: list[float] | None = None
    weights: dict[str, float] | None = None
    blockers: dict[str, float] | None = None
    within: int | None = None
    rivals: Literal["pool", "catalog"] = Field(description="`catalog` also when the pool is all of it.")
    refutations: list[Blocking] | None = Field(None, description="With `within`. No two share a blocker.")
