"""Makes one report of the segments' reports, with rows for all users and all items beside theirs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from recaudit.accessibility.counts import count_users
from recaudit.accessibility.plan import plan_accessibility
from recaudit.accessibility.section import Accessibility, finish_accessibility
from recaudit.core.arrays import Sparse
from recaudit.core.notes import Notes
from recaudit.core.progress import Progress, Tick, no_tick
from recaudit.core.sums import Sums, total
from recaudit.core.work import Runner
from recaudit.data.profiles import profiles_among
from recaudit.data.snapshot import Snapshot
from recaudit.gate.audited import Audited
from recaudit.gate.findings import find
from recaudit.gate.phrases import group_name, names_of
from recaudit.gate.user_table import UserTable
from recaudit.gate.watching import Watch
from recaudit.inputs.columns.log_values import Keys
from recaudit.metrics import summaries
from recaudit.metrics.audience import Audience
from recaudit.metrics.families.stereotyping import mix_bins
from recaudit.metrics.tallies import TALLIES, Measures
from recaudit.pipeline.merge import finish_watched
from recaudit.pipeline.models import scorer_of
from recaudit.pipeline.options import Options
from recaudit.pipeline.provenance import provenance_of
from recaudit.pipeline.segments.inputs import Label, Segmented
from recaudit.pipeline.segments.members import on_items
from recaudit.pipeline.segments.user_rows import count_everyone, joined, labelled
from recaudit.pipeline.tables import write_items, write_user_parts
from recaudit.report import outputs
from recaudit.report.rows import GroupSize, MetricRow
from recaudit.report.schema import Finding, Report
from recaudit.scoring.scorer import Scorer
from recaudit.stats.groups import NO_USERS, in_order

MOST_FINDINGS = 20


@dataclass(frozen=True)
class Segment:
    label: Label
    report: Report
    folder: Path
    offered: pd.Index
    keys: Keys
    """Of its users."""
    census: Sums
    raters: pd.Series
    interests: Sums

    @classmethod
    def of(
        cls, label: Label, outline: Snapshot, census: Sums, report: Report, sums: Sums, folder: Path
    ) -> "Segment":
        counts, ids = sums.get("accessibility", {}), outline.item_ids
        raters, offered = pd.Series(census.get("raters", 0), ids)[lambda each: each > 0], ids[outline.catalog]
        interests = {name: each for name, each in counts.items() if name.startswith("interests_")}
        totals = {name: census.get(name, 0) for name in ("ratings", "rating_users", "unknown")}
        return cls(label, report, folder, offered, np.concatenate(census["keys"]), totals, raters, interests)

    @property
    def audit(self) -> Audited:
        return Audited.in_folder(self.report, self.folder)


def whole_report(
    segmented: Segmented,
    readings: list[Snapshot],
    segments: list[Segment],
    options: Options,
    folder: Path,
    progress: Progress,
    run: Runner,
) -> Report:
    """`readings` are the outline of each reading of the inputs. Writes the outputs to `folder`."""
    progress("saving", 0.0)
    column, notes = segmented.column, _notes_of(readings, segments)
    segmented.note_shared(readings[0], notes)
    audience, measures = _item_side(readings, segments), Measures()
    tables = [table for each in segments if (table := UserTable.of(each.audit))]
    has_lists = "items" in tables[0].columns
    if has_lists:
        shown = _exposure(segments, audience.snapshot.item_ids)
        TALLIES["exposure"].conclude(shown, audience, options, Notes(), measures)
    access = _accessibility(
        audience, segments, tables, options, folder, partial(progress, "accessibility"), run
    )
    write_items(folder, audience, measures.items, access.items)

    provenance = provenance_of(_with_accounts(readings, segmented), options)
    report = Report(data={}, metrics=[], provenance=provenance)
    watch = Watch.of(replace(tables[0], audit=Audited.in_folder(report, folder)), notes)
    keys, counts = np.unique(np.concatenate([each.keys for each in segments]), return_counts=True)
    message = "Some users are in several segments. They count in each, and overall by their mean."
    notes.warn("users_in_several_segments", (counts > 1).sum(), message)
    parts = [
        partial(labelled, table, column, each.label, watch)
        for each, table in zip(segments, tables, strict=True)
    ]
    schema = pa.unify_schemas([next(part()).schema for part in parts], promote_options="permissive")
    all_rows = (rows for part in parts for rows in part())
    write_user_parts(folder / outputs.USERS, joined(all_rows, schema, keys[counts > 1], column))

    groupings = list(dict.fromkeys(tuple(size.group) for each in segments for size in each.report.groups))
    everyone = UserTable(Audited.in_folder(report, folder), schema, len(keys))
    sums = count_everyone(everyone, groupings)
    sizes = in_order(sums["sizes"])
    groups = [GroupSize(group=dict(group), size=size) for group, size in sizes.items() if group]
    rows = summaries.rows_of(sums["columns"], sizes, options.min_group_size)
    if watch:
        rows += watch.rows(
            replace(everyone, audit=Audited.in_folder(report.model_copy(update={"groups": groups}), folder))
        )
    rows += measures.metrics + access.metrics
    for segment, table, part in zip(segments, tables, parts, strict=True):
        watched = _watched_rows(segment, table, watch, part()) if watch else []
        rows += _rows_of(segment, watched, column, options.min_group_size)
        own = [GroupSize(group={}, size=len(segment.keys)), *segment.report.groups]
        groups += [GroupSize(group={column: segment.label} | size.group, size=size.size) for size in own]
    if "mixes" in sums and (basis := segments[0].report.stereotyping.get("basis")):
        measures.stereotyping = {"basis": basis, "mix_bins": mix_bins(sums["mixes"])}
        _add_signatures(measures, segments, column)
    ratings = sum(each.census["ratings"] for each in segments)
    report = Report(
        data={"users": len(keys), "items": int(audience.snapshot.catalog.sum()), "ratings": ratings},
        metrics=rows,
        warnings=notes.warnings,
        skipped=notes.skipped,
        groups=groups,
        accessibility=access.details,
        stereotyping=measures.stereotyping,
        popularity=measures.popularity,
        provenance=provenance,
    )
    finished = finish_watched(report, folder)
    with names_of(report):
        own_findings = [finding for each in segments for finding in _findings_of(each, column)]
    findings = sorted([*finished.findings, *own_findings[:MOST_FINDINGS]], key=lambda f: f.severity != "warn")
    return finished.model_copy(update={"findings": findings})


def _notes_of(readings: list[Snapshot], segments: list[Segment]) -> Notes:
    """What each reading found alike is said once, and all else adds up."""
    notes, found = Notes(), [Notes(list(each.warnings)).counts() for each in readings]
    summed = total(found)
    notes.add(summed | {key: n for key, n in found[0].items() if all(each.get(key) == n for each in found)})
    notes.add(total(Notes(each.report.warnings).counts() for each in segments))
    message = "Listed items outside the catalogue of the user's segment were left out."
    notes.warn("items_outside_segment", sum(each.census["unknown"] for each in segments), message)
    skipped = {(each.section, each.reason): each for segment in segments for each in segment.report.skipped}
    notes.skipped = [each for each in skipped.values() if all(each in s.report.skipped for s in segments)]
    return notes


def _with_accounts(readings: list[Snapshot], segmented: Segmented) -> Snapshot:
    """A row was kept if any reading kept it."""
    accounts = dict(readings[0].reading)
    for role in accounts.keys() & segmented.labels.keys() - {"users", "items"}:
        dropped = Counter(total(each.reading[role]["rows_dropped"] for each in readings))
        kept, dropped["where"] = sum(each.reading[role]["rows_kept"] for each in readings), 0
        # A row that holds a whole list counts as its entries, but only where it was kept.
        dropped["where"] = max(0, accounts[role]["rows"] - kept - dropped.total())
        accounts[role] |= {"rows": kept + dropped.total(), "rows_kept": kept, "rows_dropped": dict(+dropped)}
    return replace(readings[0], reading=accounts)


def _item_side(readings: list[Snapshot], segments: list[Segment]) -> Audience:
    """The whole's catalogue is what any segment offers."""
    ids = reduce(pd.Index.union, (each.item_ids for each in readings))
    catalog = np.any([ids.isin(each.offered) for each in segments], axis=0)
    snapshot, profiles = replace(on_items(readings[0], ids), catalog=catalog), None
    if snapshot.ratings is not None:
        raters = np.sum([each.raters.reindex(ids, fill_value=0) for each in segments], axis=0)
        profiles = profiles_among(raters, sum(each.census["rating_users"] for each in segments), catalog)
    return Audience(snapshot, profiles, NO_USERS, None)


def _exposure(segments: list[Segment], ids: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    tables = [each.audit.table(outputs.ITEMS, ["item_id", "list_count", "exposure"]) for each in segments]
    summed = pd.concat(tables).groupby("item_id").sum().reindex(ids, fill_value=0)
    return summed["list_count"].to_numpy(np.int64), summed["exposure"].to_numpy(np.float64)


def _accessibility(
    audience: Audience,
    segments: list[Segment],
    tables: list[UserTable],
    options: Options,
    folder: Path,
    tick: Tick,
    run: Runner,
) -> Accessibility:
    """Of the whole catalogue, which gives the pairs table and the proofs. Stand-ins share no vectors."""
    snapshot, notes, has_lists = audience.snapshot, Notes(), "items" in tables[0].columns
    scorer = (
        scorer_of(snapshot, None, options, notes, folder, no_tick) if snapshot.item_vectors else Scorer(0)
    )
    plan = plan_accessibility(
        snapshot,
        scorer.within(snapshot.catalog),
        audience.profiles.popularity if audience.profiles else None,
        options.accessibility,
        options.seed,
        notes,
        no_tick,
        has_user_vectors=False,
        has_lists=has_lists,
    )
    counts = total(each.interests for each in segments)
    if plan and has_lists:
        ids = pa.array(snapshot.item_ids.to_numpy(object), pa.large_string())
        lists = (_listed(batch["items"], ids) for table in tables for batch in table.batches(["items"]))
        counts |= total(count_users(plan.counting, None, listed, None) for listed in lists)
    return finish_accessibility(plan, counts, options.k, options.min_group_size, folder, tick, run)


def _listed(lists: pa.Array, ids: pa.Array) -> Sparse:
    items = compute.index_in(lists.flatten(), ids).to_numpy()
    cells = compute.list_parent_indices(lists).to_numpy(), items
    return Sparse((np.ones(len(items), np.float32), cells), (len(lists), len(ids)))


def _watched_rows(
    segment: Segment, table: UserTable, watch: Watch, rows: Iterator[pa.Table]
) -> list[MetricRow]:
    (folder := segment.folder / "watched").mkdir()
    write_user_parts(folder / outputs.USERS, rows)
    schema = pa.schema([*table.schema, *watch.fields])
    return watch.rows(UserTable(Audited.in_folder(segment.report, folder), schema, table.users))


def _rows_of(segment: Segment, watched: list[MetricRow], column: str, smallest: int) -> list[MetricRow]:
    scope, rows = {column: segment.label}, segment.report.metrics + watched
    if segment.label is None and any(
        row.name == "served_share" and not row.group and not row.value for row in rows
    ):
        # Users who have no list are in no market, so nothing else can be said of them as one.
        rows = [row for row in rows if row.name == "served_share"]
    hidden = summaries.too_small("", scope, len(segment.keys), smallest)
    cleared = {"value": None, "interval": None, "withheld": True, "reason": hidden.reason} if hidden else {}
    return [row.model_copy(update=cleared | {"group": scope | row.group}) for row in rows]


def _add_signatures(measures: Measures, segments: list[Segment], column: str) -> None:
    section = measures.stereotyping
    for segment in filter(_is_shown, segments):
        scope, own = {column: segment.label}, segment.report.stereotyping
        for signature in own.get("signatures", []):
            section.setdefault("signatures", []).append(signature | {"group": scope | signature["group"]})
        for shares in own.get("category_shares", []):
            section.setdefault("category_shares", []).append(shares | {"group": scope | shares["group"]})


def _is_shown(segment: Segment) -> bool:
    return bool(len(segment.keys) >= segment.audit.option("min_group_size"))


def _findings_of(segment: Segment, column: str) -> Iterator[Finding]:
    """Its warnings about items. Those about users come from the search of the joined table."""
    scope = {column: segment.label}
    of_users = {row.name for row in segment.report.metrics if row.subject == "users"}
    for finding in find(segment.report) if segment.label is not None and _is_shown(segment) else ():
        is_of_items = finding.metric and finding.metric not in of_users
        if finding.severity == "warn" and (is_of_items or finding.code == "unserved_interest_pair"):
            message = f"In {group_name(scope)}: {finding.message}"
            yield finding.model_copy(update={"group": scope | finding.group, "message": message})
