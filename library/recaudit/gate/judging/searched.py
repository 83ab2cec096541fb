"""Checks of the cells that a rule with `search` covers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import numpy as np

from recaudit.core.arrays import Bools, Floats
from recaudit.gate.audited import Audited
from recaudit.gate.cells.contrasts import contrast_of
from recaudit.gate.cells.levels import Levels, dimensions_of, levels_of
from recaudit.gate.cells.measures import Measure
from recaudit.gate.cells.shifts import Shift, Shifts, shifts_of
from recaudit.gate.comparison.arms import arm_shifts
from recaudit.gate.comparison.blind_spots import gone_message, halved
from recaudit.gate.comparison.obstacles import obstacles
from recaudit.gate.judging.bounds import ROUNDING, SMALLEST_BASE, Bound, Ranged
from recaudit.gate.phrases import group_name
from recaudit.gate.user_table import UserTable
from recaudit.report.changes import Change
from recaudit.report.experiment import Experiment
from recaudit.report.rows import NEW_USERS, Group
from recaudit.report.rules import Check
from recaudit.stats.intervals import TAIL
from recaudit.stats.search.cells import Cells, Overlaps
from recaudit.stats.search.moments import Moments, quantiles

MOST_NAMED = 3
NO_TABLE = "The search for harmed groups did not run: it needs the per-user table"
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


@dataclass(frozen=True)
class _Trial:
    """One measure in many cells. Without `overlaps` there is one cell, the new users."""

    measure: Measure
    users: Floats
    tried: Bools
    ranged: Callable[[Floats], Ranged]
    """From each cell's quantile."""
    overlaps: Overlaps | None
    shift: Shift | None = None


class Search:
    """Sums the tables once for all bounds: for levels, for the baseline and for the anchor."""

    def __init__(
        self,
        bounds: Sequence[Bound],
        current: Audited,
        baseline: Audited | None,
        anchor: Audited | None,
        watched: Sequence[Group],
    ) -> None:
        self.caveats: list[str] = []
        self._watched, self._smallest = watched, max(current.option("min_group_size"), 2)
        self._trials: dict[Bound, list[_Trial]] = {}
        self._gone: dict[str, list[Check]] = {}
        if not (searching := [bound for bound in bounds if bound.rule.search]):
            return
        if current.option("search_columns") == []:
            self._note("The search for harmed groups is turned off: options.search_columns is empty.")
        elif (table := UserTable.of(current)) is None:
            self._note(f"{NO_TABLE}.")
        else:
            self._run(searching, table, baseline, anchor)

    def _run(
        self, bounds: list[Bound], table: UserTable, baseline: Audited | None, anchor: Audited | None
    ) -> None:
        depth = max(bound.rule.search for bound in bounds)
        if levels := [bound for bound in bounds if bound.kind != "max_worsening"]:
            cells = self._noted(Cells(dimensions_of(table, self._watched), depth))
            sums = levels_of(table, {bound.rule.metric for bound in levels}, cells)
            self._trials |= {bound: self._level_trials(bound, sums) for bound in levels}
        if (of_arms := [bound for bound in bounds if bound.of_arms]) and table.audit.report.experiment:
            self._compare_arms(table, table.audit.report.experiment, of_arms, depth)
        bounds = [bound for bound in bounds if not bound.of_arms]
        changes = [bound for bound in bounds if bound.kind == "max_worsening" and bound.comparison]
        drifts = [bound for bound in changes if bound.drift and anchor is not baseline]
        if table.audit.report.comparison and bounds:
            self._compare(table, baseline, "baseline", [b for b in bounds if b not in drifts], depth)
        if drifts:
            self._compare(table, anchor, "anchor", drifts, depth)

    def _compare(
        self, table: UserTable, earlier: Audited | None, role: str, bounds: list[Bound], depth: int
    ) -> None:
        if earlier is None or (before := UserTable.of(earlier)) is None:
            self._note(f"{NO_TABLE} of the {role}, for changes.")
            return
        shifts = shifts_of(before, table, {bound.rule.metric for bound in bounds}, depth, self._watched)
        self._noted(shifts.cells)
        found = list(obstacles(table.audit, earlier))
        for bound in bounds:
            # The search has no way to put two models' embeddings on one scale, so it asks as if unpaired.
            probe = Change(name=bound.rule.metric, subject="users", status="compared", n=0)
            if bound.kind != "max_worsening" or not bound.comparison:
                continue
            if causes := [each.reason for each in found if each.applies(probe)]:
                self._note(f"Changes in {probe.name} were not searched by cell. {_plainly(causes[0])}")
            else:
                self._trials[bound] = self._change_trials(bound, shifts)
        if role == "baseline":
            for measure, counts in shifts.counts.items():
                gone = self._gone_checks(measure, shifts.overlaps, *counts, {})
                self._gone.setdefault(measure.name, []).extend(gone)
            if shifts.unmatched >= self._smallest:
                self._note(
                    f"{shifts.unmatched:,} new users are unlike any of the baseline's in activity, "
                    "so the quality of their lists was not compared."
                )

    def _compare_arms(
        self, table: UserTable, experiment: Experiment, bounds: list[Bound], depth: int
    ) -> None:
        names = {bound.rule.metric for bound in bounds}
        cells, arms = arm_shifts(table, experiment, names, depth, self._watched)
        self._noted(cells)
        if several := experiment.users_in_several_arms:
            self._note(
                f"The search for harmed groups left out the {several:,} users who are in several arms."
            )
        for arm in arms:
            scope: Group = {experiment.column: arm.name}
            for measure, shift in arm.shifts.items():
                in_arm = replace(measure, scope=measure.scope | scope)
                for bound in (bound for bound in bounds if bound.rule.metric == measure.name):
                    trial = self._shift_trial(bound, in_arm, shift, arm.overlaps)
                    self._trials.setdefault(bound, []).append(trial)
                gone = self._gone_checks(measure, arm.overlaps, *arm.counts[measure], scope)
                self._gone.setdefault(measure.name, []).extend(gone)

    def _note(self, caveat: str) -> None:
        self.caveats += [caveat] * (caveat not in self.caveats)

    def _noted(self, cells: Cells) -> Cells:
        if cells.left_out:
            self._note(
                f"The search left out its {cells.left_out:,} largest combinations of columns. "
                "Name the columns that matter in options.search_columns."
            )
        return cells

    def _tried(self, bound: Bound, cells: Cells, users: Floats, *values: Floats) -> Bools:
        return np.asarray(
            (users >= self._smallest) & (cells.lengths <= bound.rule.search) & np.isfinite(sum(values))
        )

    def _level_trials(self, bound: Bound, levels: Levels) -> list[_Trial]:
        return [
            self._level_trial(bound, measure, moments, levels.overlaps)
            for measure, moments in levels.moments.items()
            if measure.name == bound.rule.metric
        ]

    def _level_trial(self, bound: Bound, measure: Measure, moments: Moments, overlaps: Overlaps) -> _Trial:
        users = moments.users
        value: Floats
        error: Floats
        if bound.kind == "max_gap":
            apart = contrast_of(measure, moments)
            behind = np.sign(apart.value) if bound.better == "zero" else -1 if bound.better == "higher" else 1
            base = np.maximum(np.maximum(apart.value, apart.rest), SMALLEST_BASE) if bound.relative else 1.0
            value, error = behind * (apart.value - apart.rest) / base, apart.error / base
            value[apart.rest_users < self._smallest] = np.nan
        else:
            value, weights = measure.estimate(moments)
            error = moments.error(weights)
        tried = self._tried(bound, overlaps.cells, users, value, error)
        return _Trial(measure, users, tried, partial(_ranged, value, error), overlaps)

    def _change_trials(self, bound: Bound, shifts: Shifts) -> list[_Trial]:
        trials = []
        for measure, shift in shifts.shifts.items():
            if measure.name == bound.rule.metric:
                trials.append(self._shift_trial(bound, measure, shift, shifts.overlaps))
                new = shifts.newcomers[measure]
                tried = (new.users >= self._smallest) & np.isfinite(new.before + new.after + new.error)
                trials.append(_Trial(measure, new.users, tried, partial(_worsening, bound, new), None, new))
        return trials

    def _shift_trial(self, bound: Bound, measure: Measure, shift: Shift, overlaps: Overlaps) -> _Trial:
        tried = self._tried(bound, overlaps.cells, shift.users, shift.before, shift.after, shift.error)
        return _Trial(measure, shift.users, tried, partial(_worsening, bound, shift), overlaps, shift)

    def _gone_checks(
        self, measure: Measure, overlaps: Overlaps, before: Floats, after: Floats, arm: Group
    ) -> list[Check]:
        """`arm` is empty for a comparison with the baseline."""
        cells = overlaps.cells
        named = cells.spread(lambda each: all(cells.dimensions[d].key[:1] != "@" for d in each)).astype(bool)
        tried = named & (before >= self._smallest) & (cells.lengths > 0)
        gone = tried & halved(before, after, before[0], after[0], int(tried.sum()))
        lost = 0.5 - after / np.maximum(before, 1)
        checks = []
        for cell in overlaps.explaining(lost, lost, before, gone, MOST_NAMED):
            group = cells.group(cell)
            reason = gone_message(group, measure.name, int(before[cell]), int(after[cell]))
            if arm:
                reason = (
                    f"The group {group_name(group)} is scarce in {group_name(arm)}: {after[cell]:,.0f} of "
                    f"{after[0]:,.0f} users, against {before[cell]:,.0f} of {before[0]:,.0f} in the control."
                )
            checks.append(Check(result="inconclusive", group=group | arm, reason=reason, searched=True))
        return checks

    def tests(self, bound: Bound) -> int:
        return sum(int(trial.tried.sum()) for trial in self._trials.get(bound, []))

    def checks(self, bound: Bound, tail: float) -> Found:
        found = Found(cells=self.tests(bound))
        for trial in self._trials.get(bound, []):
            if trial.tried.any():
                _judge(bound, trial, tail, self._watched, found)
        found.checks += self._gone.get(bound.rule.metric, []) if bound.rule.search else []
        return found


def _plainly(reason: str) -> str:
    return "Without categories, each model measures it in its own way." if "categories," in reason else reason


def _ranged(value: Floats, error: Floats, quantile: Floats) -> Ranged:
    return value, value - quantile * error, value + quantile * error


def _worsening(bound: Bound, shift: Shift, quantile: Floats) -> Ranged:
    return bound.worsening(
        _ranged(shift.before, shift.before_error, quantile),
        _ranged(shift.after, shift.after_error, quantile),
        _ranged(shift.after - shift.before, shift.error, quantile),
    )


def _judge(bound: Bound, trial: _Trial, tail: float, watched: Sequence[Group], found: Found) -> None:
    def check(cell: int, ranged: Ranged) -> Check:
        value, low, high = (float(part[cell]) for part in ranged)
        group = trial.overlaps.cells.group(cell) if trial.overlaps else NEW_USERS
        made = bound.check(value, (low, high), group=group | trial.measure.scope, searched=True)
        sides = {side: float(getattr(trial.shift, side)[cell]) for side in ("before", "after") if trial.shift}
        reason = made.reason or (None if trial.overlaps else LIKE_ACTIVITY)
        return made.model_copy(update=sides | {"users": int(trial.users[cell]), "reason": reason})

    ranged = trial.ranged(quantiles(trial.users, tail))
    excess, least, most = bound.excess(ranged)
    fails, passes = trial.tried & (least > ROUNDING), trial.tried & (most <= ROUNDING)
    unsure = trial.tried & ~fails & ~passes
    found.failed, found.unsure = found.failed + int(fails.sum()), found.unsure + int(unsure.sum())
    found.has_new_users |= trial.overlaps is None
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


def _highest(values: Floats, among: Bools) -> int:
    return int(np.where(among, values, -np.inf).argmax())
