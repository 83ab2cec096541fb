"""Measures a partition of a log: each list, then each user's mean over the lists of each view."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from recaudit.accessibility.counts import Counting, Counts, count_users
from recaudit.accessibility.served import listed_together, weighted_interests
from recaudit.core.arrays import Floats, Ints, Sparse, divide, normalize_rows, row_sizes
from recaudit.core.notes import Notes
from recaudit.core.sampling import stable_keys
from recaudit.core.sums import Sums, add
from recaudit.core.work import split
from recaudit.inputs.columns.log_values import Keys, mixed
from recaudit.metrics import summaries
from recaudit.metrics.audience import Audience, UserBlock
from recaudit.metrics.families.exposure import item_exposure
from recaudit.metrics.families.service import SHOWN_PREFIX
from recaudit.metrics.families.stereotyping import count_mixes
from recaudit.metrics.metric import UserMetric
from recaudit.metrics.section import USER_BLOCK, Round, UserValues
from recaudit.metrics.signatures import CategoryShares
from recaudit.pipeline.logs.experiment import count_arms
from recaudit.pipeline.logs.lists import served_lists
from recaudit.pipeline.logs.plan import LogPlan
from recaudit.pipeline.segments.user_rows import SEVERAL
from recaudit.pipeline.tables import users_table
from recaudit.stats.groups import GroupKey, Groups
from recaudit.stats.moments import Moments

TOTALS = ["clicks", "impressions"]


class View(NamedTuple):
    """The lists of a segment or an arm, with a row for each user and each label of some context."""

    scope: GroupKey
    context: tuple[str, ...]


@dataclass(frozen=True)
class MeasuredLog:
    views: dict[View, tuple[UserValues, Groups]]
    table: pa.Table | None = None


@dataclass(frozen=True)
class _Lists:
    """A row a list."""

    items: Ints
    users: Ints
    """Among the partition's."""
    times: Ints
    segments: Ints
    codes: dict[str, Ints]
    values: pd.DataFrame
    shares: tuple[Sparse, Sparse] | None
    numbers: Ints
    """This and `keys` have a row for each of the partition's users."""
    keys: Keys


def log_metrics(plan: LogPlan, notes: Notes) -> list[UserMetric]:
    """A log holds only the users who were served, so it cannot give their share."""
    return [
        each for each in summaries.possible_metrics(plan.whole, True, notes) if each.name != "served_share"
    ]


def measure_log(plan: LogPlan, rows: pa.Table) -> tuple[MeasuredLog, Sums]:
    if not len(rows):
        return MeasuredLog({}), {}
    lists, sums = _lists_of(plan, rows)
    if not len(lists.items):
        return MeasuredLog({}), sums
    views, table, item_count = {}, None, len(plan.whole.snapshot.item_ids)
    for scope, chosen in _scopes(plan, lists):
        by_context: dict[tuple[str, ...], list[tuple[str, ...]]] = {(): []}
        for grouping in plan.groupings:
            if keys := tuple(key for key in grouping if key not in dict(scope)):
                by_context.setdefault(tuple(key for key in keys if key in plan.contexts), []).append(keys)
        for context, groupings in by_context.items():
            values, labels, latest = _by_user(plan, lists, chosen, context)
            view, groups = View(scope, context), Groups(labels, groupings)
            views[view], sums["views"][view] = (values, groups), _count(values, groups)
            if view == View((), ()) and "user" in plan.has:
                table = _table(plan, lists, values.columns, labels, latest)
        items = lists.items[chosen] if scope else lists.items
        sums["scopes"][scope] = {
            "exposure": item_exposure(items, item_count),
            "listed": listed_together(items, plan.pool_in(scope), item_count),
            "lists": len(chosen),
        }
    if experiment := plan.options.experiment:
        arms = lists.codes[experiment.column]
        sums["arms"] = count_arms(plan, lists.items, lists.users, lists.keys, lists.segments, arms)
    return MeasuredLog(views, table), sums


def recount_log(count: Round, known: Sums, partition: MeasuredLog) -> Sums:
    return {view: count(values, groups, known[view]) for view, (values, groups) in partition.views.items()}


def _lists_of(plan: LogPlan, rows: pa.Table) -> tuple[_Lists, Sums]:
    options = plan.options
    if "user" in plan.has:
        encoded = rows["user"].combine_chunks().dictionary_encode()
        users, ids = encoded.indices.to_numpy(), pd.Index(encoded.dictionary.to_pandas())
        numbers = plan.whole.snapshot.user_ids.get_indexer(ids)
        is_sampled = options.experiment or plan.whole.profiles
        keys = stable_keys(ids, options.seed, "halves") if is_sampled else np.zeros(len(ids), np.uint64)
    else:
        users, distinct = pd.factorize(rows["key"].to_numpy())
        numbers = np.zeros(len(distinct), np.intp)
        keys = mixed(mixed(distinct, numbers + options.seed), numbers)
    codes = {key: context.of(rows, numbers[users]) for key, context in plan.contexts.items()}
    segments = codes[options.split_by] if options.split_by else np.zeros(len(rows), np.intp)
    served = served_lists(
        rows, [users, *codes.values()], plan.item_numbers, plan.offered, segments, plan.lowest, options.k
    )
    heads = served.heads
    list_counts = np.bincount(users[heads], minlength=len(numbers))
    weights = 1 / list_counts[users[heads]]
    values, shares, counts = _measure(plan, served.items, numbers[users[heads]], segments[heads], weights)
    if profiles := plan.whole.profiles:
        counting = Counting(plan.pool_in(()), numbers[:0], False)
        counts |= count_users(counting, None, None, profiles.liked[numbers[list_counts > 0]])
    if "clicked" in plan.has:
        values["clicks"], values["impressions"] = served.clicks * 1.0, (served.items >= 0).sum(axis=1) * 1.0
    codes = {key: each[heads] for key, each in codes.items()}
    times = rows["time"].to_numpy()[heads]
    lists = _Lists(served.items, users[heads], times, segments[heads], codes, values, shares, numbers, keys)
    sums = {"dropped": served.dropped, "parted": served.parted, "accessibility": counts}
    return lists, sums | {"views": {}, "scopes": {}}


def _block(audience: Audience, items: Ints, users: Ints, k: int) -> UserBlock:
    """Lists as if each were a user, who has the profile of the list's own."""
    snapshot, profiles = audience.snapshot, audience.profiles
    if profiles:
        profiles = replace(profiles, rated=profiles.rated[users], liked=profiles.liked[users])
    if snapshot.holdout is not None:
        snapshot = replace(snapshot, holdout=snapshot.holdout[users])
    return UserBlock(replace(audience, snapshot=snapshot, profiles=profiles), items, slice(0, len(items)), k)


def _measure(
    plan: LogPlan, items: Ints, users: Ints, segments: Ints, weights: Floats
) -> tuple[pd.DataFrame, tuple[Sparse, Sparse] | None, Counts]:
    """Each list's values and category shares, and the counts of interests."""
    metrics, categories = log_metrics(plan, Notes()), plan.whole.snapshot.categories
    values, sides, places, counts = dict[str, Floats](), [], [], Counts()
    for segment, audience in enumerate(plan.segments if metrics else ()):
        inside = np.flatnonzero(segments == segment)
        for rows in (inside[some] for some in split(len(inside), USER_BLOCK)):
            block = _block(audience, items[rows], users[rows], plan.options.k)
            for name, found in summaries.per_user_values(metrics, block).items():
                if name not in values:
                    values[name] = np.empty(len(items))
                values[name][rows] = found
            if audience.profiles and categories:
                sides.append((block.liked_categories, block.listed_categories))
                places.append(rows)
                counts = add(counts, weighted_interests(block, weights[rows]))
    for name in plan.options.watch_categories if categories else ():
        if categories and name in categories.names:
            holds = categories.members[:, [categories.names.index(name)]].toarray().ravel() > 0
            values[SHOWN_PREFIX + name] = np.asarray(np.append(holds, False)[items].any(axis=1), np.float64)
    frame = pd.DataFrame(values, index=pd.RangeIndex(len(items)))
    if not sides:
        return frame, None, counts
    back = np.argsort(np.concatenate(places))
    liked, listed = (Sparse(sparse.vstack(side, "csr"))[back] for side in zip(*sides, strict=True))
    return frame, (liked, listed), counts


def _scopes(plan: LogPlan, lists: _Lists) -> Iterator[tuple[GroupKey, Ints]]:
    yield (), np.arange(len(lists.items))
    for keys in plan.scopes[1:]:
        joint = _joint(plan, np.zeros(len(lists.items), np.int64), {key: lists.codes[key] for key in keys})
        for code in np.unique(joint):
            rows = np.flatnonzero(joint == code)
            yield tuple((key, plan.contexts[key].names[lists.codes[key][rows[0]]]) for key in keys), rows


def _joint(plan: LogPlan, first: Ints, codes: dict[str, Ints]) -> Ints:
    """Numbers the distinct combinations from 0."""
    joint: Ints = pd.factorize(first)[0]
    for key, each in codes.items():
        joint = pd.factorize(joint * len(plan.contexts[key].names) + each)[0]
    return joint


def _by_user(
    plan: LogPlan, lists: _Lists, chosen: Ints, context: tuple[str, ...]
) -> tuple[UserValues, pd.DataFrame, Ints]:
    """The values and labels of a view's rows, and the latest list of each."""
    units = _joint(plan, lists.users[chosen], {key: lists.codes[key][chosen] for key in context})
    count, times = int(units.max()) + 1, lists.times[chosen]
    newest, latest = np.full(count, np.iinfo(np.int64).min), np.zeros(count, np.intp)
    np.maximum.at(newest, units, times)
    is_newest = times == newest[units]
    latest[units[is_newest]] = chosen[is_newest]
    columns: dict[str, Any] = {}
    for name, column in lists.values.items():
        values = column.to_numpy()[chosen]
        if name in TOTALS:
            columns[name] = np.bincount(units, values, count)
        else:
            known = ~np.isnan(values)
            sums = np.bincount(units[known], values[known], count)
            columns[name] = divide(sums, np.bincount(units[known], minlength=count))
    shares = None
    if lists.shares:
        owners = Sparse((np.ones(len(chosen)), (units, chosen)), (count, len(lists.items)))
        liked, listed = (normalize_rows(Sparse(owners @ side)) for side in lists.shares)
        has_both = (row_sizes(liked) > 0) & (row_sizes(listed) > 0)
        shares = CategoryShares(liked, listed, has_both, lists.keys[lists.users[latest]])
    labels = _user_labels(plan, lists.numbers[lists.users[latest]], lists.segments[latest])
    for key in context:
        labels[key] = plan.contexts[key].labels(lists.codes[key][latest])
    return UserValues(pd.DataFrame(columns, index=labels.index), shares), labels, latest


def _user_labels(plan: LogPlan, users: Ints, segments: Ints) -> pd.DataFrame:
    """`@popularity` and `@activity` are cut within a segment."""
    if plan.whole.groups.labels.columns.empty:
        return pd.DataFrame(index=pd.RangeIndex(len(users)))
    parts = []
    for segment, audience in enumerate(plan.segments):
        rows = np.flatnonzero(segments == segment)
        parts.append(audience.groups.labels.iloc[users[rows]].set_axis(rows))
    return pd.concat(parts).sort_index().reset_index(drop=True)


def _count(values: UserValues, groups: Groups) -> Sums:
    columns = values.columns
    sums: Sums = {"sizes": groups.sizes(), "columns": summaries.count_columns(columns, groups.members)}
    if values.shares:
        sums["categories"] = values.shares.count(groups)
    if "list_mix" in columns:
        sums["mixes"] = count_mixes(columns["liked_mix"].to_numpy(), columns["list_mix"].to_numpy())
    sums["shown"] = {
        (name.removeprefix(SHOWN_PREFIX), group): Moments.of(columns[name].to_numpy()[members])
        for name in columns.columns
        if name.startswith(SHOWN_PREFIX)
        for group, members in groups.members.items()
    }
    return sums


def _table(
    plan: LogPlan, lists: _Lists, values: pd.DataFrame, labels: pd.DataFrame, latest: Ints
) -> pa.Table:
    users, labels = lists.users[latest], labels.copy()
    for key, context in plan.contexts.items():
        own, is_mixed = np.zeros(len(lists.numbers), np.int64), np.zeros(len(lists.numbers), bool)
        own[users] = lists.codes[key][latest]
        is_mixed[lists.users[lists.codes[key] != own[lists.users]]] = True
        labels[key] = context.labels(own[users]).mask(is_mixed[users], SEVERAL)
    numbers, snapshot, profiles = lists.numbers[users], plan.whole.snapshot, plan.whole.profiles
    columns = snapshot.users.drop(columns=list(plan.contexts), errors="ignore")
    snapshot = replace(
        snapshot, user_ids=snapshot.user_ids[numbers], users=columns.iloc[numbers].reset_index(drop=True)
    )
    profiles = profiles and replace(profiles, rated=profiles.rated[numbers])
    return users_table(Audience(snapshot, profiles, Groups(labels, []), None), lists.items[latest], values)
