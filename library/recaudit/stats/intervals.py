"""Estimates over users, with 95% intervals.

Each interval is a value with a reach on either side. The shorter reach is a t quantile times the standard
error; the longer adds a term for skew, which grows with the square of the quantile (Cornish and Fisher).
`widen` uses that form to give any other level from a stored interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from recaudit.core.arrays import Floats
from recaudit.report.rows import Interval
from recaudit.stats.moments import TIE as TIE
from recaudit.stats.moments import Moments, count_untied

TAIL = 0.025
# Imagined all-or-nothing users, which keep a share's interval honest when a rare value went unseen.
PRIOR_USERS = 3
# A small sample shows only part of its population's skew.
SKEW_ALLOWANCE = 3
FADING_USERS = 3


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval | None


def mean(values: Floats) -> Estimate:
    return around(float(values.mean()), values)


def ratio_influences(after: Floats, before: Floats, whole: Sequence[Moments] | None = None) -> Floats:
    """Values whose mean varies from sample to sample as mean(after) / mean(before) does.

    They are the jackknife's, stretched as in Fieller's interval for the denominator's own error. The delta
    method's are too small when a few users carry the denominator. If these users are only a part of the
    sample, `whole` has the moments of both columns over all of it.
    """
    above, below = whole or (Moments.of(after), Moments.of(before))
    count, total = below.count, below.total
    if not total:
        return np.zeros(len(before))
    others = np.maximum(total - before, total / count)
    doubt = min(ndtri(TAIL) ** 2 * below.squares / total**2, 0.5)
    influences: Floats = (count - 1) * (after - above.total / total * before) / others / np.sqrt(1 - doubt)
    return influences


def share(values: Floats | Moments) -> Estimate:
    """The mean of values in [0, 1], with Wilson's interval at the sample size that their spread implies."""
    moments = values if isinstance(values, Moments) else Moments.of(values)
    # 19 users in 20 must meet a bound of 0.95, in whatever order they were added up.
    value, count = float(np.clip(round(moments.mean, 14), 0, 1)), moments.count
    widest = value * (1 - value)
    dispersion = (moments.squares / widest + PRIOR_USERS) / (count + PRIOR_USERS) if widest else 1.0
    return Estimate(value, wilson(value, count / min(float(dispersion), 1.0)))


def wilson(value: float, count: float, tail: float = TAIL) -> Interval:
    """With the continuity correction, without which a share near 0.17 / count is covered 84% of the time."""
    pull = float(ndtri(tail)) ** 2 / count

    def end(side: int) -> float:
        near = min(max(value + side * 0.5 / count, 0.0), 1.0)
        return float(near + pull / 2 + side * (pull * near * (1 - near) + pull**2 / 4) ** 0.5) / (1 + pull)

    return min(max(end(-1), 0.0), float(value)), min(max(end(1), float(value)), 1.0)


def around(value: float, influences: Floats | Moments, unseen: float = 0.0) -> Estimate:
    """The interval of an estimate that varies as the mean of `influences` does, give or take `unseen`."""
    moments = influences if isinstance(influences, Moments) else Moments.of(influences)
    count = moments.count
    if count < 2:
        return Estimate(value, None)
    deviation, quantile = (moments.squares / (count - 1)) ** 0.5, _quantile(count, TAIL)
    skew, error = moments.cubes / count / (deviation**3 or 1.0), deviation / count**0.5
    reach = float(np.hypot(quantile * error, unseen))
    lean = SKEW_ALLOWANCE * _skew_weight(quantile) * skew * error / count**0.5
    return Estimate(value, (value - reach + min(lean, 0), value + reach + max(lean, 0)))


def unseen_users(values: Floats, jump: float) -> float:
    """How far a mean might move for users who lie `jump` away and whom the sample missed.

    When nearly all users tie, their spread says nothing of the rest. The allowance is about the rule of three
    if all tie, and fades with each user who does not.
    """
    return unseen_among(len(values), count_untied(values, float(np.median(values))), jump)


def unseen_among(count: int, untied: int, jump: float) -> float:
    """The same, given how many of the users differ from their median."""
    return float(ndtri(TAIL) ** 2 * jump / count / (1 + untied / FADING_USERS))


def widen(value: float, interval: Interval, count: int, tail: float) -> Interval:
    """A 95% interval over `count` users, restated to leave out `tail` on each side."""
    old, new = _quantile(count, TAIL), _quantile(count, tail)
    below, above = value - interval[0], interval[1] - value
    plain, growth = min(below, above), _skew_weight(new) / _skew_weight(old)
    below, above = (plain * new / old + (reach - plain) * growth for reach in (below, above))
    return value - below, value + above


def widen_share(value: float, interval: Interval, tail: float) -> Interval:
    """The same for `share`, whose interval gives away the sample size behind it."""
    # The end that lies toward one half is never cut off at 0 or 1.
    end = interval[1] if value <= 0.5 else interval[0]
    reach, variance = abs(end - value), ndtri(TAIL) ** 2 * end * (1 - end)
    if not reach:
        return interval
    # The end solves reach − 1 / (2 count) = √(variance / count), a quadratic in √count.
    return wilson(value, float((np.sqrt(variance) + np.sqrt(variance + 2 * reach)) / (2 * reach)) ** 2, tail)


def independent_difference(first: Estimate, second: Estimate) -> Estimate:
    """First less second, over different users. The reaches on each side add as variances do."""
    value = first.value - second.value
    if first.interval is None and second.interval is None:
        return Estimate(value, None)
    (first_low, first_high), (second_low, second_high) = _ends(first), _ends(second)
    below = np.hypot(first.value - first_low, second_high - second.value)
    above = np.hypot(first_high - first.value, second.value - second_low)
    return Estimate(value, (value - float(below), value + float(above)))


def spread(estimates: Sequence[Estimate]) -> Estimate:
    """Highest less lowest. Each end of the interval is the largest such end among all pairs' differences."""
    values = np.array([estimate.value for estimate in estimates])
    if all(estimate.interval is None for estimate in estimates):
        return Estimate(float(np.ptp(values)), None)
    lows, highs = np.array([_ends(estimate) for estimate in estimates]).T
    below, above, differences = values - lows, highs - values, np.subtract.outer(values, values)
    np.fill_diagonal(differences, -np.inf)
    low, high = differences - np.hypot.outer(below, above), differences + np.hypot.outer(above, below)
    return Estimate(float(np.ptp(values)), (max(0.0, float(low.max())), float(high.max())))


def _ends(estimate: Estimate) -> Interval:
    return estimate.interval or (estimate.value, estimate.value)


def _quantile(count: int, tail: float) -> float:
    return -float(stdtrit(max(count - 1, 1), tail))


def _skew_weight(quantile: float) -> float:
    return (2 * quantile**2 + 1) / 6
