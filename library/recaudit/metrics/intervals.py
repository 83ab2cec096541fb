"""Estimates over users, with 95% intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from recaudit.arrays import Floats

UPPER_QUANTILE = 0.975
# Imagined all-or-nothing users, which keep a share's interval honest when a rare value went unseen.
PRIOR_USERS = 3


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None


def mean(values: Floats) -> Estimate:
    return _around(float(values.mean()), values)


def relative_change(after: Floats, before: Floats) -> Estimate:
    """mean(after) / mean(before) − 1, with the delta method's interval."""
    ratio = float(after.mean() / before.mean())
    return _around(ratio - 1, (after - ratio * before) / before.mean())


def share(values: Floats) -> Estimate:
    """The mean of values in [0, 1], with Wilson's interval at the sample size that their spread implies."""
    value, count = float(np.clip(values.mean(), 0, 1)), len(values)
    widest = value * (1 - value)
    dispersion = (count * values.var() / widest + PRIOR_USERS) / (count + PRIOR_USERS) if widest else 1.0
    return Estimate(value, wilson(value, count / min(float(dispersion), 1.0)))


def wilson(value: float, count: float) -> tuple[float, float]:
    pull = ndtri(UPPER_QUANTILE) ** 2 / count
    centre, reach = value + pull / 2, np.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return float(np.clip(low, 0, value)), float(np.clip(high, value, 1))


def _around(value: float, influences: Floats) -> Estimate:
    count = len(influences)
    if count < 2:
        return Estimate(value, None)
    reach = float(stdtrit(count - 1, UPPER_QUANTILE) * influences.std(ddof=1) / np.sqrt(count))
    return Estimate(value, (value - reach, value + reach))
