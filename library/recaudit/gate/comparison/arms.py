"""How each cell's values in an experiment's arms differ from the control's. Their users are not the same."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from recaudit.core.arrays import Floats
from recaudit.gate.cells.levels import codes_of, dimensions_of, split_moments
from recaudit.gate.cells.measures import Measure, measures_in
from recaudit.gate.cells.shifts import Shift
from recaudit.gate.user_table import UserTable
from recaudit.report.experiment import Experiment
from recaudit.report.outputs import COLUMN_PREFIX, GROUP_PREFIX
from recaudit.report.rows import Group
from recaudit.stats.search.cells import Cells, Overlaps, Tally
from recaudit.stats.search.conditions import Dimension
from recaudit.stats.search.moments import Moments, products, width_of


@dataclass(frozen=True)
class ArmShifts:
    """One arm against the control."""

    name: str
    overlaps: Overlaps
    shifts: dict[Measure, Shift]
    counts: dict[Measure, tuple[Floats, Floats]]
    """Each cell's users who have a value, in the control and in the arm."""


def arm_shifts(
    table: UserTable, experiment: Experiment, names: Collection[str], depth: int, watched: Sequence[Group]
) -> tuple[Cells, list[ArmShifts]]:
    """Users who are in several arms have one value for them all, and so are left out."""
    column, arms = experiment.column, tuple(arm.name for arm in experiment.arms)
    cells = Cells(
        dimensions_of(table.without({GROUP_PREFIX + column, COLUMN_PREFIX + column}), watched), depth
    )
    measures, armed = measures_in(table.columns, names), Dimension(column, GROUP_PREFIX + column, arms)
    counts = [len(measure.columns) for measure in measures]
    if not measures:
        return cells, []
    tallies = [Tally(cells, sum(map(width_of, counts)), arm.users) for arm in experiment.arms]
    wanted = {name for each in measures for name in each.columns}
    for batch in table.batches(wanted | {each.column for each in (armed, *cells.dimensions)}):
        codes, arm = codes_of(cells.dimensions, batch), armed.codes(batch[armed.column])
        values = products([each.values(batch) for each in measures], len(batch))
        for number, tally in enumerate(tallies):
            tally.add(codes[:, arm == number], values[arm == number])
    control, *others = (split_moments(tally.sums(), counts) for tally in tallies)
    found = []
    for name, tally, own in zip(arms[1:], tallies[1:], others, strict=True):
        sides = dict(zip(measures, zip(control, own, strict=True), strict=True))
        shifts = {each: _unpaired(each, *both) for each, both in sides.items()}
        users = {each: (theirs.users, ours.users) for each, (theirs, ours) in sides.items()}
        found.append(ArmShifts(name, tally.overlaps(), shifts, users))
    return cells, found


def _unpaired(measure: Measure, control: Moments, arm: Moments) -> Shift:
    """If the arm changes nothing, both sides vary as the two together do.

    A small side may by chance hold no click, and its own spread alone would then make that look certain.
    """
    both = Moments(control.gram + arm.gram)
    shared = both.variance(measure.estimate(both)[1])
    values, errors = [], []
    for side in (control, arm):
        value, weights = measure.estimate(side)
        values.append(value)
        errors.append(np.maximum(side.error(weights), np.sqrt(shared / np.maximum(side.users, 1))))
    users = np.minimum(control.users, arm.users)
    return Shift(users, values[0], values[1], np.hypot(*errors), errors[0], errors[1])
