"""Whether lists exaggerate the category that sets a group apart."""

from recaudit.metrics.metric import LIKE_OPTIONS, LIST_OPTIONS, Metric, register


@register
class Amplification(Metric):
    """Share of the group's signature category in its lists, less that in its likes.

    The signature is the category that the group likes most beyond other users. Half of the group chooses
    it, and the other half gives the mean of listed share − liked share.

    >>> users = {"user_id": range(80), "club": ["x", "y"] * 40}
    >>> items = {"item_id": ["a", "b", "c"], "genres": ["Drama", "Comedy", "Drama"]}
    >>> likes = {user: ["b"] if user % 2 else ["a", "b"] for user in range(80)}
    >>> lists = {user: ["c"] for user in range(80)}
    >>> inputs = {"users": users, "items": items, "ratings": likes, "recommendations": lists}
    >>> audit(**inputs, options={"group_by": ["club"]}).metric("amplification", {"club": "x"}).value
    0.5
    """

    name = "amplification"
    label = "Amplification"
    subject = "users"
    better = "zero"
    defined_by = LIST_OPTIONS + LIKE_OPTIONS
