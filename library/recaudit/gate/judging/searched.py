"""Judges the search's cells, and picks the few that explain the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from recaudit.core.arrays import Bools, Floats
from recaudit.gate.judging.bounds import ROUNDING, Bound, Ranged
from recaudit.gate.judging.gaps import SHARES_OF_USERS
from recaudit.gate.judging.trials import MOST_NAMED, Search, Trial
from recaudit.gate.rescoring import ON_NEW_HOLDOUT
from recaudit.gate.story import is_likely_harm
from recaudit.report.rows import CHANGED_MOST, NEW_USERS, Group
from recaudit.report.rules import Check
from recaudit.stats.intervals import TAIL
from recaudit.stats.search.moments import quantiles

# `@changed` is one cell that is named beforehand, so it does not pay for the many others.
CHANGED_TAIL = 0.001
CONCENTRATED = 1.4
LIKE_ACTIVITY = "They are compared with the baseline's users of like activity."


@dataclass
class Found:
    """What the search made of one bound. `checks` are the few worth showing, the most telling first."""

    checks: list[Check] = field(default_factory=list)
    cells: int = 0
    failed: int = 0
    unsure: int = 0
    could_miss: list[float] = field(default_factory=list)
    has_new_users: bool = False


def searched_checks(search: Search, bound: Bound, tail: float) -> Found:
    found, trials = Found(cells=search.tests(bound)), search.trials(bound)
    for trial in (trial for trial in trials if trial.tried.any()):
        if trial.group == CHANGED_MOST or trial.on_new_holdout:
            _add_harm(bound, trial, tail, search.watched, found, trials)
        else:
            _judge(bound, trial, tail, search.watched, found)
    found.checks += search.gone(bound)
    return found


def _judge(bound: Bound, trial: Trial, tail: float, watched: Sequence[Group], found: Found) -> None:
    def check(cell: int, ranged: Ranged) -> Check:
        value, low, high = (float(part[cell]) for part in ranged)
        group = trial.overlaps.cells.group(cell) if trial.overlaps else trial.group
        made = bound.check(
            value, None if bound.is_count else (low, high), group=group | trial.measure.scope, searched=True
        )
        sides = {side: float(getattr(trial.shift, side)[cell]) for side in ("before", "after") if trial.shift}
        reason = made.reason or (LIKE_ACTIVITY if trial.group == NEW_USERS else None)
        reason = reason or (ON_NEW_HOLDOUT if trial.on_new_holdout else None)
        if bound.is_count and trial.measure.name in SHARES_OF_USERS:
            reason = count_phrase(bound, value, int(trial.users[cell]))
        return made.model_copy(update=sides | {"users": int(trial.users[cell]), "reason": reason})

    ranged = trial.ranged(quantiles(trial.users, tail))
    excess, least, most = bound.excess(ranged)
    fails, passes = trial.tried & (least > ROUNDING), trial.tried & (most <= ROUNDING)
    unsure = trial.tried & ~fails & ~passes
    found.failed, found.unsure = found.failed + int(fails.sum()), found.unsure + int(unsure.sum())
    found.has_new_users |= trial.group == NEW_USERS
    if unsure.any():
        found.could_miss.append(float(ranged[1 if bound.kind == "min" else 2][_highest(most, unsure)]))
    shown, named = [0], MOST_NAMED
    while trial.overlaps:
        shown = trial.overlaps.explaining(excess, least, trial.users, fails, named)
        # Waived cells must not take the places of one that fails for a cause of its own.
        if len(shown) < named or not all(check(cell, ranged).waived for cell in shown):
            break
        named *= 2
    if not shown:
        shown = [_highest(by, among) for by, among in ((least, unsure), (excess, passes)) if among.any()]
        # Harm that is beyond chance and probably past the tolerance must not go unsaid.
        if (likely := unsure & (excess > 0) & (ranged[1] > 0)).any() and bound.kind == "max_worsening":
            shown = [_highest(excess * trial.users, likely), *shown[1:]]
    checks = {cell: check(cell, ranged) for cell in shown}
    blocking = [each for each in checks.values() if each.result != "pass"]
    if bound.rule.unsure != "skip" and blocking and all(each.waived for each in blocking):
        doubts = sorted(map(int, np.flatnonzero(unsure)), key=lambda cell: -least[cell])
        uncovered = (cell for cell in doubts if not check(cell, ranged).waived)
        checks |= {cell: check(cell, ranged) for cell in islice(uncovered, 1)}
    for group in watched:
        scope = trial.measure.scope
        users = {key: label for key, label in group.items() if key not in scope}
        cell = trial.overlaps.cells.find(users) if trial.overlaps else None
        if cell is not None and trial.tried[cell] and scope.items() <= group.items():
            checks[cell] = check(cell, ranged)
            # It was named beforehand, so showing that it has recovered needs no correction for the search.
            if checks[cell].unsure:
                plain = check(cell, trial.ranged(quantiles(trial.users, TAIL)))
                checks[cell] = plain if plain.result == "pass" else checks[cell]
    found.checks += checks.values()


def _add_harm(
    bound: Bound, trial: Trial, tail: float, watched: Sequence[Group], found: Found, trials: list[Trial]
) -> None:
    """Judges a trial that is heard only if it shows harm which the others have not named."""
    own, is_changed = Found(), trial.group == CHANGED_MOST
    _judge(bound, trial, max(tail, CHANGED_TAIL) if is_changed else tail, watched, own)
    failed = [check for check in found.checks if check.result == "fail"]
    for check in own.checks:
        is_harm = check.result == "fail" or is_likely_harm(check, bound.limit)
        if is_harm and all(check.group != each.group for each in failed):
            if not (is_changed and _is_explained(check, failed, trials[0])):
                found.checks.append(check)
                found.failed += check.result == "fail"
                if check.unsure and check.interval:
                    found.unsure, found.could_miss = found.unsure + 1, [*found.could_miss, check.interval[1]]
        elif is_changed and check.result == "pass" and CHANGED_MOST in watched:
            found.checks.append(check)


def _is_explained(changed: Check, failed: list[Check], cells: Trial) -> bool:
    """Whether failing cells say who the users are whose lists changed most: everyone, or a few cells in which
    the harm is concentrated."""
    if failed and 2 * (changed.users or 0) > cells.users[0]:
        return True
    overall = cells.ranged(np.zeros(len(cells.users)))[0][0]
    dense = [each for each in failed if each.group and (each.value or 0) >= CONCENTRATED * overall]
    harm = sum((each.value or 0) * (each.users or 0) for each in dense)
    return bool(2 * harm >= (changed.value or 0) * (changed.users or 0))


def count_phrase(bound: Bound, share: float, users: int) -> str:
    return f"{round(abs(share - bound.limit) * users):,} of {users:,} users break it."


def _highest(values: Floats, among: Bools) -> int:
    return int(np.where(among, values, -np.inf).argmax())
