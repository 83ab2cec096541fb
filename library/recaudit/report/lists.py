"""The report's `stereotyping` and `popularity`, which describe the lists beyond their metrics."""

from recaudit.core.records import Section
from recaudit.report.rows import Group


class MixBin(Section):
    low: float
    high: float
    users: int
    liked_mix: float
    list_mix: float


class CategoryShare(Section):
    category: str
    liked_share: float
    list_share: float


class Signature(CategoryShare):
    """The category that sets a group apart."""

    group: Group


class GroupCategories(Section):
    group: Group
    categories: list[CategoryShare]


class StereotypingSection(Section, total=False):
    basis: str
    mix_bins: list[MixBin]
    signatures: list[Signature]
    category_shares: list[GroupCategories]


class CurvePoint(Section):
    items: float
    exposure: float


class Head(Section):
    """The most rated fifth of the catalogue."""

    items: int
    rating_share: float
    list_share: float


class PopularitySection(Section, total=False):
    exposure_curve: list[CurvePoint]
    head: Head
