"""Gathers the cells that each rule with `search` covers, with their values and errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from recaudit.core.arrays import Bools, Floats
from recaudit.gate.audited import Audited
from recaudit.gate.cells.contrasts import contrast_of
from recaudit.gate.cells.levels import Levels, dimensions_of, levels_of
from recaudit.gate.cells.measures import Measure, measures_in
from recaudit.gate.cells.shifts import Shift, Shifts, shifts_of
from recaudit.gate.comparison.arms import arm_shifts
from recaudit.gate.comparison.blind_spots import gone_message, halved
from recaudit.gate.comparison.obstacles import NO_COMMON_SCALE, obstacles
from recaudit.gate.disclosure import FEWEST_USERS
from recaudit.gate.judging.bounds import SMALLEST_BASE, Bound, Ranged
from recaudit.gate.phrases import group_name
from recaudit.gate.rescoring import ACCURACY, Rescored, has_new_holdout
from recaudit.gate.user_table import UserTable
from recaudit.report.changes import Change
from recaudit.report.experiment import Experiment
from recaudit.report.rows import CHANGED_MOST, NEW_USERS, Group
from recaudit.report.rules import Check
from recaudit.stats.search.cells import Cells, Overlaps
from recaudit.stats.search.moments import Moments

MOST_NAMED = 3
LEAST_CHANGED = 0.005
OWN_SCALES = "Without categories, each model measures it in its own way."
NO_TABLE = "The search for harmed groups did not run: it needs the per-user table"


@dataclass(frozen=True)
class Trial:
    """One measure in many cells. Without `overlaps` there is one cell, `group`."""

    measure: Measure
    users: Floats
    tried: Bools
    ranged: Callable[[Floats], Ranged]
    """From each cell's quantile."""
    overlaps: Overlaps | None
    shift: Shift | None = None
    group: Group = field(default_factory=dict)
    on_new_holdout: bool = False
    """If so, the baseline's lists are at a disadvantage, and the trial can show only harm."""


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
        self.watched, self._smallest = watched, max(current.option("min_group_size"), 2)
        self._trials: dict[Bound, list[Trial]] = {}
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
            cells = self._noted(Cells(dimensions_of(table, self.watched), depth))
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
        names, rescored = {bound.rule.metric for bound in bounds}, None
        if not measures_in(set(before.columns) & set(table.columns), names):
            return
        shifts = shifts_of(before, table, names, depth, self.watched)
        if names & ACCURACY.keys() and has_new_holdout(before, table):
            rescored = shifts_of(before, table, names & ACCURACY.keys(), depth, self.watched, Rescored)
        self._noted(shifts.cells)
        found = list(obstacles(table.audit, earlier))
        for bound in bounds:
            # The search has no way to put two models' embeddings on one scale, so it asks as if unpaired.
            probe = Change(name=bound.rule.metric, subject="users", status="compared", n=0)
            if bound.kind != "max_worsening" or not bound.comparison:
                continue
            if causes := [each.reason for each in found if each.applies(probe)]:
                plain = OWN_SCALES if causes[0] == NO_COMMON_SCALE else causes[0]
                self._note(f"Changes in {probe.name} were not searched by cell. {plain}")
            else:
                self._trials[bound] = self._change_trials(bound, shifts, rescored)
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
        cells, arms = arm_shifts(table, experiment, names, depth, self.watched)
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

    def _level_trials(self, bound: Bound, levels: Levels) -> list[Trial]:
        return [
            self._level_trial(bound, measure, moments, levels.overlaps)
            for measure, moments in levels.moments.items()
            if measure.name == bound.rule.metric
        ]

    def _level_trial(self, bound: Bound, measure: Measure, moments: Moments, overlaps: Overlaps) -> Trial:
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
            error = moments.error(weights) * (not bound.is_count)
        tried = self._tried(bound, overlaps.cells, users, value, error)
        return Trial(measure, users, tried, partial(_ranged, value, error), overlaps)

    def _change_trials(self, bound: Bound, shifts: Shifts, rescored: Shifts | None) -> list[Trial]:
        trials = []
        for measure, shift in shifts.shifts.items():
            if measure.name != bound.rule.metric:
                continue
            trials.append(self._shift_trial(bound, measure, shift, shifts.overlaps))
            trials.append(_lone_trial(bound, measure, shifts.newcomers[measure], NEW_USERS, self._smallest))
            # Lists change most for those who were active, which is who did well on the last holdout.
            source = rescored if rescored and measure in rescored.shifts else shifts
            if is_rescored := source is rescored:
                again = self._shift_trial(bound, measure, source.shifts[measure], source.overlaps)
                trials.append(replace(again, on_new_holdout=True))
            # Nobody can tell who is in this cell, so `min_group_size` has nobody to protect.
            fewest = max(FEWEST_USERS, LEAST_CHANGED * source.shifts[measure].users[0])
            changed = _lone_trial(bound, measure, source.changed[measure], CHANGED_MOST, fewest)
            trials.append(replace(changed, on_new_holdout=is_rescored))
        return trials

    def _shift_trial(self, bound: Bound, measure: Measure, shift: Shift, overlaps: Overlaps) -> Trial:
        tried = self._tried(bound, overlaps.cells, shift.users, shift.before, shift.after, shift.error)
        if measure.name in ACCURACY:
            tried &= (shift.before != 0) | (shift.after != 0)
        return Trial(measure, shift.users, tried, partial(_worsening, bound, shift), overlaps, shift)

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

    def trials(self, bound: Bound) -> list[Trial]:
        return self._trials.get(bound, [])

    def tests(self, bound: Bound) -> int:
        return sum(int(trial.tried.sum()) for trial in self.trials(bound))

    def gone(self, bound: Bound) -> list[Check]:
        """For cells whose users have mostly left, and so cannot be judged."""
        return self._gone.get(bound.rule.metric, []) if bound.rule.search else []


def _lone_trial(bound: Bound, measure: Measure, shift: Shift, group: Group, fewest: float) -> Trial:
    tried = (shift.users >= fewest) & np.isfinite(shift.before + shift.after + shift.error)
    return Trial(measure, shift.users, tried, partial(_worsening, bound, shift), None, shift, group)


def _ranged(value: Floats, error: Floats, quantile: Floats) -> Ranged:
    return value, value - quantile * error, value + quantile * error


def _worsening(bound: Bound, shift: Shift, quantile: Floats) -> Ranged:
    return bound.worsening(
        _ranged(shift.before, shift.before_error, quantile),
        _ranged(shift.after, shift.after_error, quantile),
        _ranged(shift.after - shift.before, shift.error, quantile),
    )
