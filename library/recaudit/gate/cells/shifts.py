"""How each cell's values changed from a baseline's."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from recaudit.core.arrays import Floats, Ints
from recaudit.gate.cells.levels import codes_of, dimensions_of, levels_of, split_moments
from recaudit.gate.cells.measures import Measure, measures_in
from recaudit.gate.user_table import BATCH, Pairing, Part, UserTable
from recaudit.report.rows import Group
from recaudit.stats.search.cells import Cells, Overlaps, Tally
from recaudit.stats.search.conditions import Dimension
from recaudit.stats.search.moments import Moments, products, width_of

# Users are of like activity when their profiles' lengths are in the same half of a doubling.
ACTIVITY_STEPS = 48
FEWEST_LIKE_USERS = 3
MOST_LIKE_USERS = 200_000
# A short profile is no reason to get no list, or one of items already seen.
ANY_ACTIVITY = ("served_share", "seen_share", "list_fill")


@dataclass(frozen=True)
class Shift:
    """One measure before and after, with standard errors. Each array has an entry a cell."""

    users: Floats
    before: Floats
    after: Floats
    error: Floats
    """Of the difference."""
    before_error: Floats
    after_error: Floats


@dataclass(frozen=True)
class Shifts:
    cells: Cells
    overlaps: Overlaps
    shifts: dict[Measure, Shift]
    counts: dict[Measure, tuple[Floats, Floats]]
    """Each cell's users who have a value, before and after."""
    newcomers: dict[Measure, Shift]
    """One cell: the new users, against the baseline's users of like activity."""
    unmatched: int
    """New users whose activity is unlike that of any of the baseline's."""
    changed: dict[Measure, Shift]
    """One cell: the users who kept least of their lists."""


def shifts_of(
    before: UserTable,
    after: UserTable,
    names: Collection[str],
    depth: int,
    watched: Sequence[Group],
    kind: type[Pairing] = Pairing,
) -> Shifts:
    """Users keep the baseline's labels, so that a cell never changes because its members did."""
    measures = measures_in([name for name in after.columns if name in before.columns], names)
    old = dimensions_of(before, watched)
    added: list[Dimension] = []
    if set(after.columns) - set(before.columns):
        known = {(each.key, each.labels[0]) for each in old}
        added = dimensions_of(after.without(before.columns), watched)
        added = [each for each in added if (each.key, each.labels[0]) not in known]
    cells, counts = Cells([*old, *added], depth), [len(each.columns) for each in measures]
    paired_width = sum(width_of(2 * count) for count in counts)
    tally = Tally(cells, paired_width, before.users)
    lone = Tally(cells, 2 * len(measures), 0)
    by_activity = np.zeros((2, ACTIVITY_STEPS, sum(map(width_of, counts))))
    columns = {"profile_size", *(name for each in measures for name in each.columns)}
    columns |= {"items"} & set(before.columns) & set(after.columns)
    of_changed = np.zeros(paired_width)
    with kind(before, after, columns | {each.column for each in cells.dimensions}) as pairing:
        for part in pairing if measures else ():
            of_changed += _add(part, pairing, measures, len(old), tally, lone, by_activity)

    sums, widths = tally.sums(), [2 * count for count in counts]
    paired = split_moments(sums, widths)
    # Everyone comes first, since a small cell borrows from their spread.
    changed = {
        each: Shift(**{name: values[1:] for name, values in vars(_paired(each, moments)).items()})
        for each, moments in zip(
            measures, split_moments(np.vstack([sums[0], of_changed]), widths), strict=True
        )
    }
    shifts = {each: _paired(each, moments) for each, moments in zip(measures, paired, strict=True)}
    unpaired = lone.sums()
    having: dict[Measure, tuple[Floats, Floats]] = {
        each: (shifts[each].users + unpaired[:, 2 * place], shifts[each].users + unpaired[:, 2 * place + 1])
        for place, each in enumerate(measures)
    }
    overlaps = tally.overlaps()
    # As when ids are hashed anew, or another sample of users is held out each day.
    thin = [each for each in measures if shifts[each].users[0] < having[each][1][0] / 2]
    if thin and kind is Pairing:
        earlier, later = (levels_of(side, {each.name for each in thin}, cells) for side in (before, after))
        overlaps = later.overlaps
        for each in thin:
            apart = _apart(each, earlier.moments[each], later.moments[each])
            is_paired = shifts[each].users >= apart.users / 2
            fields = {
                name: np.where(is_paired, value, vars(apart)[name])
                for name, value in vars(shifts[each]).items()
            }
            shifts[each] = Shift(**fields)
    like, new = (split_moments(side, counts) for side in by_activity)
    newcomers = {each: _newcomers(each, *sides) for each, *sides in zip(measures, like, new, strict=True)}
    unmatched = max(
        (int(each.users[~_is_matched(other)].sum()) for each, other in zip(new, like, strict=True)), default=0
    )
    return Shifts(cells, overlaps, shifts, having, newcomers, unmatched, changed)


def _add(
    part: Part,
    pairing: Pairing,
    measures: list[Measure],
    kept_labels: int,
    tally: Tally,
    lone: Tally,
    by_activity: Floats,
) -> Floats:
    """Sums the users who have both values, counts those who have one, and sums each side by activity.

    Returns the first of those sums for the users whose lists changed most.
    """
    is_changed, of_changed = np.zeros(len(part.before) + 1, bool), []
    if all("items" in side.schema.names for side in (part.before, part.after)):
        is_changed[:-1][part.places >= 0] = part.lists.changed_most
    dimensions = tally.cells.dimensions
    old_rows = np.flatnonzero(pairing.before.uniform(part.before))
    is_new = pairing.after.uniform(part.after)
    is_new[part.places[part.places >= 0]] = False
    new_rows = np.flatnonzero(is_new)
    # A row a user: the baseline's, then the new ones. Row −1 of a padded array stands for "not there".
    old_at = np.concatenate([old_rows, np.full(len(new_rows), -1)])
    new_at = np.concatenate([part.places[old_rows], new_rows])
    kept, added = dimensions[:kept_labels], dimensions[kept_labels:]
    of_kept = codes_of(kept, part.before).take(old_rows, axis=1), codes_of(kept, part.after.filter(is_new))
    all_codes = np.vstack([np.hstack(of_kept), _padded_codes(added, part.after)[:, new_at]])
    old_values, new_values = (
        [[np.append(column, np.nan) for column in each.values(side)] for each in measures]
        for side in (part.before, part.after)
    )
    has_sizes = all("profile_size" in side.schema.names for side in (part.before, part.after))
    old_steps, new_steps = (_activity_steps(side, has_sizes) for side in (part.before, part.after))
    stride = 1 + pairing.before.users // MOST_LIKE_USERS
    for start in range(0, len(old_at), BATCH):
        old, new = old_at[start : start + BATCH], new_at[start : start + BATCH]
        codes = all_codes[:, start : start + BATCH]
        earlier = [[column[old] for column in columns] for columns in old_values]
        later = [[column[new] for column in columns] for columns in new_values]
        terms = products([first + second for first, second in zip(earlier, later, strict=True)], len(old))
        tally.add(codes, terms)
        of_changed.append(terms[is_changed[old]].sum(axis=0))
        has_values = ~np.isnan([[sum(side) for side in sides] for sides in zip(earlier, later, strict=True)])
        alone = (has_values & ~has_values[:, ::-1]).reshape(-1, len(old))
        some = alone.any(axis=0)
        lone.add(codes[:, some], np.array(alone[:, some].T, np.float64, order="C"))
        for sums, side, steps in (
            (
                by_activity[0],
                [[column[::stride] for column in each] for each in earlier],
                old_steps[old[::stride]],
            ),
            (
                by_activity[1],
                [[column[old < 0] for column in each] for each in later],
                new_steps[new[old < 0]],
            ),
        ):
            for place, product in enumerate(products(side, len(steps)).T):
                sums[:, place] += np.bincount(steps, product, ACTIVITY_STEPS)
    return np.asarray(np.sum(of_changed, axis=0))


def _padded_codes(dimensions: Sequence[Dimension], rows: pa.Table) -> Ints:
    """Someone who is not there meets no condition."""
    nothing = np.array([len(each.values) for each in dimensions], np.int32).reshape(-1, 1)
    return np.hstack([codes_of(dimensions, rows), nothing])


def _activity_steps(rows: pa.Table, has_sizes: bool) -> Ints:
    sizes = np.append(rows["profile_size"].to_numpy() if has_sizes else np.ones(len(rows)), 0)
    steps = np.where(sizes > 0, 1 + 2 * np.log2(np.maximum(sizes, 1)), 0)
    return np.minimum(steps, ACTIVITY_STEPS - 1).astype(np.int64)


def _paired(measure: Measure, moments: Moments) -> Shift:
    (before, old), (after, new) = (
        measure.estimate(moments, first) for first in (1, 1 + len(measure.columns))
    )
    return Shift(
        moments.users, before, after, moments.error(new - old), moments.error(old), moments.error(new)
    )


def _apart(measure: Measure, earlier: Moments, later: Moments) -> Shift:
    (before, old), (after, new) = measure.estimate(earlier), measure.estimate(later)
    errors = earlier.error(old), later.error(new)
    return Shift(np.minimum(earlier.users, later.users), before, after, np.hypot(*errors), *errors)


def _is_matched(like: Moments) -> np.ndarray:
    return like.users >= FEWEST_LIKE_USERS


def _newcomers(measure: Measure, like: Moments, new: Moments) -> Shift:
    """Weighs the baseline's users so that they are as active as the new ones. Both have an entry a step."""
    matched = _is_matched(like)
    weights = np.where(matched, new.users / np.maximum(like.users, 1), 0.0)
    if measure.name in ANY_ACTIVITY and like.users[1:].sum():
        # Step 0 has no profile at all, which is a reason.
        weights[1:] += new.users[1:][~matched[1:]].sum() / like.users[1:].sum()
        matched[1:] = True

    def summed(moments: Moments, by: Floats) -> Moments:
        return Moments(np.tensordot(by, moments.gram, 1)[None])

    weighted, later = summed(like, weights), summed(new, matched.astype(np.float64))
    shift, (_, influence) = _apart(measure, weighted, later), measure.estimate(weighted)
    squares = np.einsum("ci,cij,cj->c", influence, summed(like, weights**2).gram, influence)
    error = np.sqrt(np.maximum(squares, 0)) / np.maximum(later.users, 1)
    return replace(shift, users=later.users, before_error=error, error=np.hypot(error, shift.after_error))
