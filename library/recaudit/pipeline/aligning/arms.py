"""Checks how users fell into an experiment's arms."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.special import chdtrc

from recaudit.core.arrays import Bools, Ints
from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.core.sums import Summed
from recaudit.data.lists import ListTable
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.options import Arms
from recaudit.inputs.reading import quoted
from recaudit.pipeline.aligning.labels import ListLabel

UNPLANNED_BELOW = 0.001
MOST_IN_SEVERAL = 0.1
IN_SEVERAL = "users_in_several_arms"
BY_REQUEST = 'If arms are drawn for each request, set options.experiment.unit to "request".'


@dataclass(frozen=True)
class ArmCounts(Summed):
    """The arrays have a count for each arm."""

    units: Ints
    """Users who are in that arm only or, if arms are drawn for each request, lists."""
    named_units: Ints
    """Less those with no user id, of which one person may be many."""
    named_users: int
    in_several: int


def settle_arms(
    lists: ListTable, label: ListLabel, arms: Arms, is_named: Bools
) -> tuple[ListTable, ArmCounts]:
    """If arms are drawn for each user, one who has lists in several is in none."""
    numbers, users = lists.labels[label.key], lists.users
    is_armed = numbers != label.blank
    own, is_in_several = np.full(len(is_named), label.blank), np.zeros(len(is_named), bool)
    own[users[is_armed]] = numbers[is_armed]
    is_in_several[users[is_armed & (numbers != own[users])]] = True
    named_users = int((is_named & (own != label.blank)).sum())
    if arms.unit == "user":
        own[is_in_several] = label.blank
        kept = np.where(is_in_several[users], label.blank, numbers).astype(numbers.dtype)
        lists = replace(lists, labels=lists.labels | {label.key: kept})
        units = own, own[is_named]
    else:
        units = numbers, numbers[is_named[users]]
    everyone, named = (np.bincount(each, minlength=len(label.names))[:-1] for each in units)
    return lists, ArmCounts(everyone, named, named_users, int(is_in_several.sum()))


def check_arms(counts: ArmCounts, label: ListLabel, arms: Arms, notes: Notes) -> None:
    several = counts.in_several
    if arms.unit == "request":
        notes.warn(IN_SEVERAL, several, "Some users have lists in several arms, and count in each.")
    else:
        notes.warn(IN_SEVERAL, several, "Users who have lists in several arms were left out of the arms.")
        message = f"{several:,} of {counts.named_users:,} users have lists in several arms. {BY_REQUEST}"
        if several and np.count_nonzero(counts.units) < 2:
            raise InputError("one_arm", message)
        notes.warn("arms_overlap", several * (several > MOST_IN_SEVERAL * counts.named_users), message)
    shares = _planned_shares(counts, label, arms)
    if all(
        _chance_of(each, shares) < UNPLANNED_BELOW
        for each in (counts.units, counts.named_units)
        if each.any()
    ):
        planned = np.flatnonzero(shares)[:10]
        sizes = ", ".join(f"{counts.units[n]:,} in {label.names[n]!r}" for n in planned)
        plan = ", ".join(f"{shares[n]:.0%}" for n in planned) if arms.split else "equal shares"
        message = (
            f"The arms' {arms.unit}s ({sizes}) are further from the plan ({plan}) than chance explains, so "
            "an arm may have lost some. If other shares were planned, give them in options.experiment.split."
        )
        notes.warn("arms_unbalanced", counts.units.sum(), message)


def _planned_shares(counts: ArmCounts, label: ListLabel, arms: Arms) -> np.ndarray:
    shares = (counts.units > 0).astype(float)
    if arms.split:
        numbers = label.numbers_of(pa.array(list(arms.split), TEXT))
        if (numbers < 0).any() or not np.isin(np.flatnonzero(shares), numbers).all():
            message = (
                f"options.experiment.split must give a share to each arm: {quoted(label.names[:-1], 20)}."
            )
            raise InputError("invalid_options", message)
        shares = np.bincount(numbers, list(arms.split.values()), len(shares))[: len(shares)]
    return np.asarray(shares / (shares.sum() or 1))


def _chance_of(counts: Ints, shares: np.ndarray) -> float:
    """Of counts at least this far from the plan, by the chi-squared test."""
    seen, expected = counts[shares > 0], counts.sum() * shares[shares > 0]
    return float(chdtrc(len(seen) - 1, ((seen - expected) ** 2 / expected).sum())) if len(seen) > 1 else 1.0
