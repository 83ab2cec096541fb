"""Finds who is served worst, in what, and by how much."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from recaudit.core.arrays import Bools, Floats
from recaudit.gate.cells.contrasts import Contrast, contrast_of
from recaudit.gate.cells.equal_holdout import AtEqualHoldout
from recaudit.gate.cells.levels import Levels
from recaudit.gate.cells.measures import Measure
from recaudit.gate.phrases import percent, users_named
from recaudit.report.rows import CATEGORY
from recaudit.report.schema import Finding
from recaudit.stats.search.moments import quantiles

FALSE_BLAME_RATE = 0.02
MOST_FOR_A_METRIC = 2
STEREOTYPING_SCALE = "(0: lists mix interests as the users do; 1: each list holds one interest)"


@dataclass(frozen=True)
class Concern:
    code: str
    notable: float
    """The smallest gap worth telling. Gaps in different metrics are ranked in these units."""
    gap: Callable[[Floats, Floats], Floats]
    """How much worse a value is than the other users'."""
    sentence: Callable[[float, float], str]
    """Follows the group's name."""
    is_taste: bool = False
    """Broken lists can look good on it: random ones stereotype nobody."""


def _lower(value: Floats, rest: Floats) -> Floats:
    return rest - value


def _higher(value: Floats, rest: Floats) -> Floats:
    return value - rest


def _lower_by_a_share(value: Floats, rest: Floats) -> Floats:
    return 1 - value / np.where(rest > 0, rest, np.nan)


def _further_in_popularity(value: Floats, rest: Floats) -> Floats:
    """Half as popular is as far off as twice as popular."""
    own, theirs = (np.abs(np.log(np.maximum(1 + side, 0.05))) for side in (value, rest))
    return np.asarray(own - theirs)


def popularity_phrase(shift: float) -> str:
    return f"{abs(shift):.0%} {'more' if shift >= 0 else 'less'} popular"


def _stereotyping(value: float, rest: float) -> str:
    what = "narrower" if value > 0 else "more scattered"
    return (
        f"get lists that are {what} than their interests: stereotyping is {value:z.2f}, against {rest:z.2f} "
        f"for the other users {STEREOTYPING_SCALE}."
    )


CONCERNS = {
    "served_share": Concern(
        "unserved_group",
        0.05,
        _lower,
        lambda value, rest: (
            f"go without recommendations more often: {percent(1 - value)} have no list, "
            f"against {percent(1 - rest)} of the other users."
        ),
    ),
    "seen_share": Concern(
        "repeats_for_group",
        0.05,
        _higher,
        lambda value, rest: (
            f"are shown more that they have already seen: {percent(value)} of their lists, "
            f"against {percent(rest)} for the other users."
        ),
    ),
    "ndcg": Concern(
        "less_accurate_group",
        0.08,
        _lower_by_a_share,
        lambda value, rest: (
            f"get recommendations that are {1 - value / rest:.0%} less accurate than the other "
            f"users' (NDCG {value:z.3f} against {rest:z.3f})."
        ),
    ),
    "miscalibration": Concern(
        "miscalibrated_group",
        0.03,
        _higher,
        lambda value, rest: (
            f"get lists that match the categories they like less well: the mismatch is "
            f"{value:z.2f}, against {rest:z.2f} for the other users (0: same shares; 1: nothing in common)."
        ),
    ),
    "interests_served": Concern(
        "interests_unserved",
        0.05,
        _lower,
        lambda value, rest: (
            f"find fewer of their interests on their lists: {percent(value)}, against "
            f"{percent(rest)} for the other users."
        ),
    ),
    "shown_rate": Concern(
        "category_withheld",
        0.2,
        _lower_by_a_share,
        lambda value, rest: (
            f"less often: {percent(value)} of them, against {percent(rest)} of the other users."
        ),
        is_taste=True,
    ),
    "stereotyping": Concern(
        "stereotyped_group", 0.05, lambda value, rest: abs(value) - abs(rest), _stereotyping, is_taste=True
    ),
    "delta_gap": Concern(
        "popularity_shift",
        0.15,
        _further_in_popularity,
        lambda value, rest: (
            f"are shown items {popularity_phrase(value)} than those they rated; for the other "
            f"users it is {popularity_phrase(rest)} (ΔGAP {value:+z.2f} against {rest:+z.2f})."
        ),
        is_taste=True,
    ),
    "blocked_interest_pairs": Concern(
        "blocked_interests",
        0.1,
        _higher,
        lambda value, rest: (
            f"like more pairs of items that fail the fold-in test: {percent(value)}, against "
            f"{percent(rest)} for the other users."
        ),
        is_taste=True,
    ),
}


def group_findings(levels: Levels, smallest: int) -> list[Finding]:
    """The largest first, by the size of the gap and the number of users.

    Every recommender serves niche and blockbuster users differently, so groups of the users' own columns come
    before those that are only built in.
    """
    cells, smallest = levels.cells, max(smallest, 2)
    contrasts = {measure: contrast_of(measure, moments) for measure, moments in levels.moments.items()}
    adjusted = {
        each.name: contrasts.pop(each) for each in list(contrasts) if isinstance(each, AtEqualHoldout)
    }
    tried = {key: np.minimum(each.users, each.rest_users) >= smallest for key, each in contrasts.items()}
    tail = FALSE_BLAME_RATE / 2 / max(1, sum(int(each.sum()) for each in tried.values()))
    own = cells.spread(lambda each: any(cells.dimensions[d].key[:1] != "@" for d in each)).astype(bool)
    favoured = np.zeros(cells.count, bool)
    for measure, apart in contrasts.items():
        if not (concern := CONCERNS[measure.name]).is_taste:
            favoured |= _is_clear(apart, tail) & (concern.gap(apart.rest, apart.value) >= 2 * concern.notable)

    ranked = []
    for measure, apart in contrasts.items():
        concern = CONCERNS[measure.name]
        size = concern.gap(apart.value, apart.rest) / concern.notable
        shown = tried[measure] & (size >= 1) & _is_clear(apart, tail)
        if equal := adjusted.get(measure.name):
            shown &= _is_clear(equal, tail) & (concern.gap(equal.value, equal.rest) >= concern.notable)
        if shown.any():
            shown &= _needs_every_condition(levels, measure, tail)
        if concern.is_taste:
            # Sparing a cell must not move its blame to a wider one.
            spared = favoured & own
            shown &= ~spared | (shown & own & ~spared)[cells.parents].any(axis=0)
        # The weight of a difference between two sides, which is highest for the cell that truly differs.
        users = np.sqrt(np.maximum(apart.users * apart.rest_users, 0) / max(apart.users[0], 1))
        for is_own, most in ((True, MOST_FOR_A_METRIC), (False, 1)):
            for cell in levels.overlaps.explaining(size, size - 1, users, shown & (own == is_own), most):
                finding = _finding(levels, measure, apart, cell, tail)
                ranked.append((not is_own, -size[cell] * users[cell], finding))
    return [finding for *_, finding in sorted(ranked, key=lambda entry: entry[:2])]


def _reach(apart: Contrast, tail: float) -> Floats:
    return quantiles(np.minimum(apart.users, apart.rest_users), tail) * apart.error


def _is_clear(apart: Contrast, tail: float) -> Bools:
    return np.asarray(np.abs(apart.value - apart.rest) > _reach(apart, tail))


def _needs_every_condition(levels: Levels, measure: Measure, tail: float) -> Bools:
    """Niche users of one country differ from everyone else, but that says nothing about the country."""

    def clear_within() -> Iterator[Bools]:
        for parents in levels.cells.parents:
            apart = contrast_of(measure, levels.moments[measure], parents)
            yield _is_clear(apart, tail) & (CONCERNS[measure.name].gap(apart.value, apart.rest) > 0)

    return np.asarray(np.all(list(clear_within()), axis=0))


def _finding(levels: Levels, measure: Measure, apart: Contrast, cell: int, tail: float) -> Finding:
    concern, group = CONCERNS[measure.name], levels.cells.group(cell)
    value, rest = float(apart.value[cell]), float(apart.rest[cell])
    reach = float(_reach(apart, tail)[cell])
    words = [users_named(group, opening=True), concern.sentence(value, rest)]
    if measure.scope:
        words.insert(1, f"are shown “{measure.scope[CATEGORY]}”")
    return Finding(
        code=concern.code,
        severity="warn",
        metric=measure.name,
        group=group | measure.scope,
        message=" ".join(words),
        evidence={
            "value": value,
            "n": int(apart.users[cell]),
            "users": int(levels.sizes[cell]),
            "against": {"value": rest, "n": int(apart.rest_users[cell])},
            "difference_interval": [value - rest - reach, value - rest + reach],
        },
    )
