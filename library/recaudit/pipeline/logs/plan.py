"""Settles what is true of a whole log: its labels, and each segment's catalogue and popularity."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Bools, Ints, Sparse, pattern
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.core.notes import Notes
from recaudit.data.profiles import profiles_of
from recaudit.data.snapshot import Snapshot
from recaudit.inputs.reading import quoted
from recaudit.metrics.audience import Audience
from recaudit.metrics.interests import interests_of
from recaudit.pipeline.logs.spill import Spill
from recaudit.pipeline.options import Options
from recaudit.stats.groups import NO_USERS, GroupKey, count_traits, cuts_of, group_users, traits_of
from recaudit.stats.options import Binned, GroupOptions


@dataclass(frozen=True)
class Context:
    """A label of lists, from a column of the log or of `users`."""

    key: str
    names: list[str | None]
    codes: Ints
    """For each of the log's own values or, if it is not `in_log`, for each user."""
    in_log: bool

    def of(self, rows: pa.Table, users: Ints) -> Ints:
        return self.codes[rows[f"label:{self.key}"].to_numpy() if self.in_log else users]

    def labels(self, codes: Ints) -> pd.Series:
        return pd.Series(self.names, dtype=str).take(codes).reset_index(drop=True)


@dataclass(frozen=True)
class LogPlan:
    options: Options
    has: frozenset[str]
    """Which of `user`, `position` and `clicked` the log has."""
    lowest: int | None
    item_numbers: Ints
    contexts: dict[str, Context]
    groupings: list[tuple[str, ...]]
    whole: Audience
    segments: list[Audience]
    """Without `split_by`, just the whole. Their `groups` hold only the labels that users have."""
    pools: list[Ints]
    """The items whose pairs are examined: each segment's, then the whole's."""

    def _place(self, scope: GroupKey) -> int:
        column = self.options.split_by or ""
        return self.contexts[column].names.index(dict(scope)[column]) if column in dict(scope) else -1

    def audience_in(self, scope: GroupKey) -> Audience:
        return [*self.segments, self.whole][self._place(scope)]

    def pool_in(self, scope: GroupKey) -> Ints:
        return self.pools[self._place(scope)]

    @property
    def scopes(self) -> list[tuple[str, ...]]:
        """The keys that each set of rows carries in its `group`."""
        experiment = self.options.experiment
        scopes: list[tuple[str, ...]] = [(), *([(self.options.split_by,)] if self.options.split_by else [])]
        return scopes + ([(*scope, experiment.column) for scope in scopes] if experiment else [])

    @property
    def offered(self) -> Bools:
        return np.array([segment.snapshot.catalog for segment in self.segments])


def _entries(options: Options) -> list[list[str | Binned]]:
    return [entry if isinstance(entry, list) else [entry] for entry in options.group_by]


def _key(part: str | Binned) -> str:
    return part if isinstance(part, str) else part.column


def scope_keys(options: Options) -> list[str]:
    return [key for key in (options.split_by, options.experiment and options.experiment.column) if key]


def contexts_of(spill: Spill, snapshot: Snapshot, options: Options, notes: Notes) -> dict[str, Context]:
    parts: dict[str, str | Binned] = {key: key for key in scope_keys(options)}
    for part in (part for entry in _entries(options) for part in entry):
        if parts.setdefault(_key(part), part) != part:
            raise InputError("invalid_group_by", f"The options split {_key(part)!r} in two different ways.")
    contexts = {}
    for key, part in parts.items():
        if in_log := key in spill.labels:
            values = _one_spelling(spill.labels[key].names.to_pandas(), key, notes)
        elif key in snapshot.users:
            values = snapshot.users[key]
        elif key.startswith("@"):
            continue
        else:
            raise InputError(
                "unknown_column", f"The options name {key!r}, a column of neither impressions nor users."
            )
        if in_log or key in scope_keys(options):
            grouped = group_users(
                pd.DataFrame({key: values}), None, None, GroupOptions(group_by=[part]), notes
            )
            codes, names = pd.factorize(grouped.labels[key], sort=True, use_na_sentinel=False)
            check_limit("max_groups", len(names), f"The number of groups by {key}")
            contexts[key] = Context(key, [None if pd.isna(name) else name for name in names], codes, in_log)
    if (experiment := options.experiment) and experiment.control not in contexts[experiment.column].names:
        held = quoted(filter(None, contexts[experiment.column].names), 20)
        raise InputError(
            "unknown_control", f"No list is of the control {experiment.control!r}. The arms: {held}."
        )
    return contexts


def _one_spelling(values: pd.Series, key: str, notes: Notes) -> pd.Series:
    merged = values.groupby(values.str.lower()).transform("min")
    message = f"Labels of {key} that differ only in case were merged."
    notes.warn("merged_labels", values.nunique() - merged.nunique(), message)
    return merged.astype(str).where(values.notna())


def groupings_of(options: Options, has_profiles: bool) -> list[tuple[str, ...]]:
    groupings = [("@popularity",), ("@activity",)] * has_profiles
    named = (tuple(dict.fromkeys(map(_key, entry))) for entry in _entries(options))
    return list({frozenset(keys): keys for keys in [*groupings, *named]}.values())


def audience_of(snapshot: Snapshot, contexts: dict[str, Context], options: Options, notes: Notes) -> Audience:
    profiles = traits = cuts = None
    if snapshot.ratings is not None:
        with np.errstate(invalid="ignore"):
            profiles = profiles_of(
                snapshot.ratings, snapshot.explicit, snapshot.catalog, options.liked_threshold
            )
        profiles = replace(profiles, popularity=np.nan_to_num(profiles.popularity))
        traits = traits_of(profiles, options)
        cuts = cuts_of(count_traits(traits))
    parts = [part for entry in _entries(options) for part in entry if _key(part) not in contexts]
    groups = group_users(snapshot.users, traits, cuts, options.model_copy(update={"group_by": parts}), notes)
    return Audience(snapshot, profiles, replace(NO_USERS, labels=groups.labels), interests_of(snapshot, None))


def clicks_matrix(clicks: pa.Table, snapshot: Snapshot) -> Sparse:
    users, items = (
        ids.get_indexer(clicks[side].to_pandas())
        for ids, side in ((snapshot.user_ids, "user"), (snapshot.item_ids, "item"))
    )
    known = items >= 0
    cells = Sparse(
        (np.ones(known.sum()), (users[known], items[known])), (len(snapshot.user_ids), len(snapshot.item_ids))
    )
    cells.sum_duplicates()
    return pattern(cells)
