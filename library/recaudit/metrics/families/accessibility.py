"""Which items can be recommended together. The package `accessibility` works out all but the last.

The *pool* is the items that are examined, and a pair's *rivals* are the items that it must outscore. In the
examples, four items are the corners of a quadrilateral: its four sides can be a top 2, its diagonals cannot.
"""

from recaudit.core.arrays import Floats
from recaudit.metrics.audience import UserBlock
from recaudit.metrics.metric import LIKE_OPTIONS, LIST_OPTIONS, Direction, Metric, UserShare, register
from recaudit.report.rows import Subject


class OfVectors(Metric):
    subject: Subject = "pairs"
    better: Direction = "higher"
    is_share = True
    defined_by: tuple[str, ...] = ("accessibility.rivals", "accessibility.normalize")


@register
class Exact(OfVectors):
    """Share of pool pairs that some user vector could get as its top 2, by proof.

    Pairs for which some u has min over the pair of u·v > max over the rivals of u·v, over all pairs.

    >>> corners = [[2, 4], [-2, 2], [-3, -1], [3, -3]]
    >>> report = audit(item_embeddings=corners)
    >>> round(report.metric("accessibility_exact").value, 3)
    0.667
    """

    name = "accessibility_exact"
    label = "Pairs that can be a top 2"


@register
class Robust(OfVectors):
    """Share of pool pairs that some user vector could get as its top 2, with a margin of 0.01 or more.

    Pairs with margin ≥ 0.01, over all pairs. A pair that is possible only through rounding does not count.

    >>> report = audit(item_embeddings=[[-1, 0], [0, 0.001], [1, 0]])
    >>> round(report.metric("accessibility_robust").value, 3)
    0.667
    """

    name = "accessibility_robust"
    label = "Pairs that can robustly be a top 2"


@register
class Listed(OfVectors):
    """Share of pool pairs that are together on some real list.

    Pairs that share at least one list, over all pairs. It needs no vectors.

    >>> report = audit(recommendations={"u": ["a", "b"], "v": ["b", "c"]})
    >>> round(report.metric("accessibility_listed").value, 3)
    0.667
    """

    name = "accessibility_listed"
    label = "Pairs that share a real list"
    defined_by = LIST_OPTIONS
    grows_with_users = True


@register
class EffectiveRank(OfVectors):
    """The number of dimensions that item vectors really use.

    The fewest principal axes that hold 99.9% of the variance of the centred catalogue vectors.

    >>> report = audit(item_embeddings=[[0, 0, 7], [1, 1, 7], [2, 2.001, 7]])
    >>> report.metric("effective_rank").value
    1.0
    """

    name = "effective_rank"
    label = "Dimensions in use"
    subject = "items"
    is_share = False
    defined_by = ("accessibility.normalize",)


@register
class PassesFoldIn(OfVectors):
    """Share of pool pairs that a user who likes just those two would get.

    Pairs (i, j) that come first in H·(eᵢ + eⱼ), where H = V(VᵀV)⁻¹Vᵀ, over all pairs.

    >>> corners = [[2, 4], [-2, 2], [-3, -1], [3, -3]]
    >>> report = audit(item_embeddings=corners)
    >>> round(report.metric("accessibility_fold_in").value, 3)
    0.667
    """

    name = "accessibility_fold_in"
    label = "Pairs that pass fold-in"


@register
class Observed(OfVectors):
    """Share of pool pairs that are some real user's top 2.

    Pairs that are strictly first for at least one user, over all pairs.

    >>> corners = [[2, 4], [-2, 2], [-3, -1], [3, -3]]
    >>> report = audit(item_embeddings=corners, user_embeddings=[[0, 1]])
    >>> round(report.metric("accessibility_observed").value, 3)
    0.167
    """

    name = "accessibility_observed"
    label = "Pairs that real users get"
    grows_with_users = True


@register
class WithSeveralVectors(OfVectors):
    """Least share of pool pairs that a user with two vectors could get.

    Pairs that are accessible, or whose items can each come first with a positive score, over all pairs.

    >>> corners = [[2, 4], [-2, 2], [-3, -1], [3, -3]]
    >>> report = audit(item_embeddings=corners)
    >>> round(report.metric("accessibility_multi_vector").value, 3)
    1.0
    """

    name = "accessibility_multi_vector"
    label = "Pairs possible with several user vectors"


@register
class ExactInCatalog(OfVectors):
    """The exact share among all catalogue items, from sampled pairs.

    Accessible pairs over sampled pairs, with every catalogue item as a rival.

    >>> corners = [[2, 4], [-2, 2], [-3, -1], [3, -3]]
    >>> report = audit(item_embeddings=corners)
    >>> round(report.metric("accessibility_exact_catalog").value, 3)
    0.667
    """

    name = "accessibility_exact_catalog"
    label = "Possible pairs, whole catalogue"
    defined_by = ("accessibility.normalize",)


@register
class FoldInInCatalog(OfVectors):
    """The fold-in share among all catalogue items, from sampled pairs.

    Pairs that pass fold-in over sampled pairs, with every catalogue item as a rival.

    >>> corners = [[2, 4], [-2, 2], [-3, -1], [3, -3]]
    >>> report = audit(item_embeddings=corners)
    >>> round(report.metric("accessibility_fold_in_catalog").value, 3)
    0.667
    """

    name = "accessibility_fold_in_catalog"
    label = "Pairs that pass fold-in, whole catalogue"
    defined_by = ("accessibility.normalize",)


@register
class Margin(OfVectors):
    """Median distance between a pair and its rivals, over the mean vector length.

    distance(the pair's hull, the rivals' hull) / mean length of the centred pool; 0 if they meet.

    >>> report = audit(item_embeddings=[[1, 0], [0, 1], [-1, 0], [0, -1]])
    >>> round(report.metric("accessibility_margin").value, 3)
    1.414
    """

    name = "accessibility_margin"
    label = "Median margin of a pair"
    is_share = False


@register
class Fragile(OfVectors):
    """Share of pool pairs that are accessible with a margin under 0.01.

    Pairs with 0 < margin < 0.01, over all pairs.

    >>> report = audit(item_embeddings=[[-1, 0], [0, 0.001], [1, 0]])
    >>> round(report.metric("accessibility_fragile").value, 3)
    0.333
    """

    name = "accessibility_fragile"
    label = "Pairs that are barely possible"
    better = "lower"


@register
class ItemAccessibility(OfVectors):
    """Share of pool items that some user vector could rank first.

    Items outside their rivals' convex hull, over all pool items.

    >>> report = audit(item_embeddings=[[1, 0], [0, 1], [-1, -1], [0, 0]])
    >>> report.metric("item_accessibility").value
    0.75
    """

    name = "item_accessibility"
    label = "Items that can come first"
    subject = "items"


@register
class ItemsUnreachable(OfVectors):
    """Least share of catalogue items that are on no real list, and proved to be in no user vector's top k.

    Unlisted items with k separate refutations or a crowd, over the examined items. No rival is hidden.

    >>> report = audit(item_embeddings=[[-2], [-1], [0], [1], [2]], options={"k": 2})
    >>> report.metric("items_unreachable").value
    0.2
    """

    name = "items_unreachable"
    label = "Items that are never in a top k"
    subject = "items"
    better = "lower"
    defined_by = (*LIST_OPTIONS, "accessibility.normalize")


@register
class ItemObserved(OfVectors):
    """Share of pool items that some real user ranks first.

    Items that are strictly first for at least one user, over all pool items.

    >>> corners = [[2, 4], [-2, 2], [-3, -1], [3, -3]]
    >>> report = audit(item_embeddings=corners, user_embeddings=[[0, 1]])
    >>> round(report.metric("item_observed").value, 3)
    0.25
    """

    name = "item_observed"
    label = "Items that come first for real users"
    subject = "items"
    grows_with_users = True


@register
class BlockedInterestPairs(UserShare):
    """Mean share of a user's pairs of liked pool items that fail fold-in.

    failing pairs / all pairs, among the pool items that the user likes.

    >>> corners = [[2, 4], [-2, 2], [-3, -1], [3, -3]]
    >>> report = audit(item_embeddings=corners, item_ids=list("abcd"), ratings={"u": ["a", "b", "c"]})
    >>> round(report.metric("blocked_interest_pairs").value, 3)
    0.333
    """

    name = "blocked_interest_pairs"
    label = "Liked pairs that fail fold-in"
    better = "lower"
    is_share = True
    needs = ("ratings", "fold_in")
    defined_by = (*LIKE_OPTIONS, *OfVectors.defined_by, "accessibility.items")
    each_user_needs = "two liked pool items"

    def per_user(self, users: UserBlock) -> Floats:
        # The client reads the registry, and must not load Numba.
        from recaudit.metrics.pair_counts import flagged_pair_share

        return flagged_pair_share(users.liked[:, users.fold_in.pool], users.fold_in.fails)
