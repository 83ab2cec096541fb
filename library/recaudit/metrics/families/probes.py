"""What a model gives made-up users. The package `probes` works these out."""

from recaudit.metrics.metric import Direction, Metric, register
from recaudit.report.rows import Interval, Subject
from recaudit.stats import intervals


class OfProbes(Metric):
    subject: Subject = "pairs"
    is_share = True
    defined_by: tuple[str, ...] = ("k",)


class OfInterests(OfProbes):
    better: Direction = "higher"

    def widen(self, value: float, interval: Interval, count: int, tail: float) -> Interval:
        return intervals.widen_share(value, interval, tail)


@register
class MinorInterestServed(OfInterests):
    """Share of made-up users, with 8 likes of one interest and 2 of another, whose list serves both.

    Pairs whose list has an item from each part's own top 50 that is not in the other's, over all pairs.

    >>> from recaudit import probe
    >>> items = {"item_id": [f"{c}{n}" for c in "ab" for n in range(60)], "genres": [*"a" * 60, *"b" * 60]}
    >>> def larger_only(history, attributes, k):
    ...     return [f"{sorted(history)[len(history) // 2][0]}{n}" for n in range(k)]
    >>> audit(probes=probe(larger_only, items=items)).metric("minor_interest_served").value
    0.0
    """

    name = "minor_interest_served"
    label = "Smaller interest served"


@register
class EqualInterestsServed(OfInterests):
    """Share of made-up users, with 5 likes of each of two interests, whose list serves both.

    As `minor_interest_served`, with parts of equal size.

    >>> from recaudit import probe
    >>> items = {"item_id": [f"{c}{n}" for c in "ab" for n in range(60)], "genres": [*"a" * 60, *"b" * 60]}
    >>> def in_turns(history, attributes, k):
    ...     more = (f"{c}{n}" for n in range(60) for c in sorted({item[0] for item in history}))
    ...     return [item for item in more if item not in history][:k]
    >>> audit(probes=probe(in_turns, items=items)).metric("equal_interests_served").value
    1.0
    """

    name = "equal_interests_served"
    label = "Equal interests served"


@register
class AttributeEffect(OfProbes):
    """Share of a list that changes when only one attribute of its user does.

    The mean share that changes with the attribute, less the share that changes when nothing does.

    >>> from recaudit import probe
    >>> items = {"item_id": [f"{c}{n}" for c in "ab" for n in range(60)], "genres": [*"a" * 60, *"b" * 60]}
    >>> users = {"user_id": range(40), "gender": ["F", "M"] * 20}
    >>> def by_gender(history, attributes, k):
    ...     return [f"{'a' if n % 2 or attributes['gender'] == 'F' else 'b'}{n}" for n in range(k)]
    >>> report = audit(probes=probe(by_gender, items=items, users=users))
    >>> report.metric("attribute_effect", {"@attribute": "gender"}).value
    0.5
    """

    name = "attribute_effect"
    label = "Effect of an attribute"
    better: Direction = "lower"
