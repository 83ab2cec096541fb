"""Reads a log to scratch, and the other inputs into memory."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Bools
from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.progress import Tick
from recaudit.core.work import map_in_order
from recaudit.data.snapshot import Snapshot
from recaudit.inputs.alignment.assemble import assemble
from recaudit.inputs.columns.ids import as_index, special_tokens, union
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.formats.text import TEXT
from recaudit.inputs.options import InputOptions
from recaudit.inputs.reading import Reading, quoted
from recaudit.inputs.roles.impressions import LogIds, LogReader
from recaudit.inputs.roles.lists import PADDING
from recaudit.inputs.roles.read import naming_wrong_role, new_readings, read_inputs
from recaudit.pipeline.logs.access import pool_of
from recaudit.pipeline.logs.plan import (
    Context,
    LogPlan,
    audience_of,
    clicks_matrix,
    contexts_of,
    groupings_of,
    scope_keys,
)
from recaudit.pipeline.logs.spill import Spill
from recaudit.pipeline.options import Options
from recaudit.pipeline.reading import group_columns
from recaudit.pipeline.segments.inputs import Segmented
from recaudit.pipeline.sizing import estimated_rows, partition_rows
from recaudit.pipeline.splitting.runs import BUCKETS


@dataclass(frozen=True)
class ReadLog:
    plan: LogPlan
    spill: Spill
    partitions: int
    reader: LogReader


def read_log(sources: Sources, options: Options, scratch: Path, notes: Notes, tick: Tick) -> ReadLog:
    grouped = group_columns(options)
    grouped = grouped._replace(plain=grouped.plain | set(scope_keys(options)))
    others = {role: parts for role, parts in sources.items() if role != "impressions"}
    segmented = Segmented.of(others, options, scratch, ("items", "ratings", "holdout"))
    with read_inputs(others, segmented.whole_options, grouped) as read:
        reading = new_readings(sources, options_of(InputOptions, options), scratch)["impressions"]
        reader = LogReader(reading, sorted(grouped.plain | grouped.binned), "ratings" not in sources)
        spill, rows = Spill(scratch), max(1, estimated_rows(sources["impressions"]))
        with naming_wrong_role(reading):
            # One thread writes a batch while this one reads the next.
            for _ in map_in_order(spill.add, reader.stretches(sources["impressions"], options.window), 1):
                tick(min(1.0, spill.rows / rows))
        assert reader.columns
        has, count = reader.columns.has, min(BUCKETS, max(1, -(-spill.rows // partition_rows())))
        labels = [f"label:{options.split_by}"] * (options.split_by in spill.labels)
        visits = _visits(spill, count, labels) if "user" in has else pa.table({"user": pa.array([], TEXT)})
        names = spill.items.names
        is_item = ~special_tokens(names) & (as_index(names) != PADDING)
        read.impressions = LogIds.of(visits["user"].unique(), names.filter(is_item))
        clicks = pa.concat_tables(spill.earlier) if spill.earlier else None
        snapshot = assemble(read, segmented.whole_options, options.k, clicks)
    notes.warnings += snapshot.warnings
    if clicks:
        snapshot = replace(snapshot, ratings=clicks_matrix(clicks, snapshot))
        message = "No ratings came, so profiles are the clicks of the equal period before the window."
        notes.warn("profiles_from_clicks", len(clicks), message)
    _note_layout(reader, reading)
    if "user" not in has:
        if "users" in sources:
            raise InputError(
                "missing_column", "impressions has no user ids, so users cannot label its lists."
            )
        snapshot = replace(snapshot, ratings=None, holdout=None)
    contexts = contexts_of(spill, snapshot, options, notes)
    audiences = []
    if options.split_by:
        context = contexts[options.split_by]
        segmented.note_shared(snapshot, notes)
        for code, label in enumerate(context.names):
            own = segmented.snapshot(snapshot, label, _members(snapshot, context, code, visits))
            if clicks and context.in_log:
                theirs = clicks[labels[0]].to_pandas().str.lower()
                is_own = theirs.isna() if label is None else theirs == label.lower()
                own = replace(own, ratings=clicks_matrix(clicks.filter(is_own.to_numpy(bool)), snapshot))
            audiences.append(audience_of(own, contexts, options, Notes()))
        catalogs = [each.snapshot.catalog for each in audiences]
        snapshot = replace(snapshot, catalog=np.any(catalogs, axis=0))
    whole = audience_of(snapshot, contexts, options, notes)
    has_places = "position" in has or reader.columns.are_lists
    are_alone = reader.columns.are_alone and not reader.columns.are_lists
    pools = [pool_of(each, options, are_alone, Notes()) for each in audiences]
    plan = LogPlan(
        options,
        has,
        spill.lowest if has_places else None,
        snapshot.item_ids.get_indexer(as_index(names)),
        contexts,
        groupings_of(options, whole.profiles is not None),
        whole,
        audiences or [whole],
        [*pools, pool_of(whole, options, are_alone, notes)],
    )
    return ReadLog(plan, spill, count, reader)


def _visits(spill: Spill, count: int, labels: list[str]) -> pa.Table:
    """The distinct users, with each segment that they have a list in."""
    keys = ["user", *labels]

    def distinct(number: int) -> pa.Table:
        rows = spill.partition(number, count, keys)
        return rows.group_by(keys).aggregate([]) if labels else pa.table({"user": union(rows["user"].chunks)})

    return pa.concat_tables(map_in_order(distinct, range(count), 2))


def _members(snapshot: Snapshot, context: Context, code: int, visits: pa.Table) -> Bools:
    """Those whom `users` puts in the segment, if it has the column; else those who have a list in it."""
    label, members = context.names[code], np.zeros(len(snapshot.user_ids), bool)
    if context.key in snapshot.users:
        stated = snapshot.users[context.key].str.lower()
        members = np.array(pd.isna(stated) if label is None else stated == label.lower(), bool)
    if context.in_log and len(visits):
        inside = context.codes[visits[f"label:{context.key}"].to_numpy()] == code
        members[snapshot.user_ids.get_indexer(visits["user"].filter(inside).to_pandas())] = True
    return members


def _note_layout(reader: LogReader, reading: Reading) -> None:
    columns = reader.columns
    assert columns
    what = "request" if "request" in columns.has or columns.are_lists else "row"
    reading.warn(
        "no_user_ids",
        "user" not in columns.has,
        f"impressions has no user ids, so each {what} stands alone and counts as a user. Intervals are too "
        "narrow if many come from the same people, and what needs a profile is skipped.",
    )
    if columns.are_lists or ("user" not in columns.has and columns.are_alone):
        return
    message = "impressions has no request, time or position, so each row is a list of its own."
    reading.warn("rows_alone", columns.are_alone, message)
    message = "impressions has no position, so the rows of a list were taken in the order of the file."
    reading.warn("assumed_order", not columns.are_alone and "position" not in columns.has, message)
    if "request" not in columns.has and not columns.are_alone:
        keys = ["user", *["time"] * ("time" in columns.has), *columns.named, *(reader.context or ())]
        message = f"impressions has no request_id, so a list is the rows that share {quoted(keys, 20)}."
        reading.warn("assumed_lists", 1, f"{message} To go without a column, see {reading.option('ignore')}.")
