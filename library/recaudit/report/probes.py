"""The report's `probes`."""

from typing import Literal

from recaudit.core.records import Section
from recaudit.report.accessibility import NamedItem

ATTRIBUTE = "@attribute"


class HistoryUse(Section):
    """The share of a list that is in the top lists of its `own` history's parts, and of an `other`'s."""

    kind: Literal["used", "ignored", "random"]
    own: float
    other: float


class ProbeExample(Section):
    """The likes that went in, the list that came out, and which of its ids are each interest's own."""

    probe: str
    major: list[NamedItem]
    minor: list[NamedItem]
    of_major: list[str]
    of_minor: list[str]
    minor_alone: list[NamedItem]
    """The first items that the smaller interest gets by itself."""
    list: list[NamedItem]


class CategoryPair(Section):
    major: str
    minor: str
    pairs: int
    served: float


class MovedCategory(Section):
    """A category's `share` of the list with this value of the attribute, and with another."""

    value: str
    category: str
    share: float
    without: float


class ProbedAttribute(Section):
    name: str
    noise: float
    """The share of a list that changes when the same question is asked twice."""
    moved: list[MovedCategory]


class ProbesSection(Section, total=False):
    questions: int
    answered: int
    k: int
    depth: int
    seen_share: float
    """Of the listed items, those that were in the question's own history."""
    history: HistoryUse | None
    examples: list[ProbeExample]
    worst_categories: list[CategoryPair]
    attributes: list[ProbedAttribute]
