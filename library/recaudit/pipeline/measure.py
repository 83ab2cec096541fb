"""Measures a snapshot, stage by stage."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from recaudit.accessibility.counts import Counts, count_users
from recaudit.accessibility.plan import Plan, plan_accessibility
from recaudit.accessibility.section import finish_accessibility
from recaudit.core.arrays import Ints
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.progress import Progress, Tick, no_tick
from recaudit.core.work import Runner
from recaudit.data.lists import as_matrix
from recaudit.data.profiles import profiles_of
from recaudit.data.snapshot import Snapshot
from recaudit.metrics.audience import Audience
from recaudit.metrics.interests import interests_of
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.section import ListMeasures, measure_lists
from recaudit.metrics.summaries import measure_users
from recaudit.pipeline.models import note_gaps, scorer_of
from recaudit.pipeline.options import Options
from recaudit.pipeline.provenance import provenance_of
from recaudit.pipeline.sample import SAMPLED, sample_audience
from recaudit.pipeline.tables import write_items, write_users
from recaudit.remedies.options import RemedyOptions
from recaudit.remedies.section import audit_remedies
from recaudit.report.rows import GroupSize
from recaudit.report.schema import Report
from recaudit.scoring.scorer import Scorer
from recaudit.stats.groups import group_users
from recaudit.stats.options import GroupOptions


def measure_snapshot(
    snapshot: Snapshot, options: Options, folder: Path, progress: Progress, run: Runner
) -> Report:
    def stage(name: str) -> Tick:
        progress(name, 0.0)
        return partial(progress, name)

    notes, profiles = Notes(list(snapshot.warnings)), None
    if snapshot.ratings is not None:
        profiles = profiles_of(snapshot.ratings, snapshot.explicit, snapshot.catalog, options.liked_threshold)
    groups = group_users(snapshot.users, profiles, options_of(GroupOptions, options), notes)
    scorer = scorer_of(snapshot, profiles, options, notes, folder, partial(progress, "training"))
    audience = Audience(snapshot, profiles, groups, interests_of(snapshot, scorer.vectors))
    scorer = scorer.within(snapshot.catalog)
    data = {
        "users": len(snapshot.user_ids),
        "items": int(snapshot.catalog.sum()),
        "ratings": 0 if snapshot.ratings is None else snapshot.ratings.nnz,
    }
    if options.sample_users and options.sample_users < data["users"]:
        audience, kept = sample_audience(audience, options.sample_users, options.seed)
        scorer = scorer.for_users(kept)
        data["sampled_users"] = options.sample_users
        notes.warn("sampled_users", options.sample_users, SAMPLED)

    plan = _plan(audience, scorer, options, notes)
    seen = audience.profiles.rated if audience.profiles and options.exclude_seen else None
    lists = scorer.lists(options.k, seen, stage("ranking") if scorer.ranks_by_vectors else no_tick, run)

    counts = _counts(plan, audience, scorer, lists) if plan else {}
    tick = stage("accessibility") if plan and plan.scope else no_tick
    access = finish_accessibility(plan, counts, options.k, options.min_group_size, folder, tick, run)

    stage("metrics")
    measures = _user_metrics(audience, lists, plan, options_of(MetricOptions, options), notes)
    remedies = audit_remedies(
        audience, scorer, lists, options_of(RemedyOptions, options), notes, partial(progress, "remedies")
    )

    stage("saving")
    write_items(folder, audience, measures.items, access.items)
    if scorer.user_count:
        write_users(folder, audience, lists, measures.users)
    return Report(
        data=data,
        metrics=measures.metrics + access.metrics,
        warnings=notes.warnings,
        skipped=notes.skipped,
        groups=[GroupSize(group=group, size=len(members)) for group, members in groups if group],
        accessibility=access.details,
        stereotyping=measures.stereotyping,
        popularity=measures.popularity,
        remedies=remedies,
        provenance=provenance_of(snapshot, options),
    )


def _plan(audience: Audience, scorer: Scorer, options: Options, notes: Notes) -> Plan | None:
    return plan_accessibility(
        audience.snapshot,
        scorer,
        audience.profiles.popularity if audience.profiles else None,
        options.accessibility,
        options.seed,
        notes,
        no_tick,
        has_user_vectors=bool(scorer.vectors and scorer.vectors.users),
        has_lists=scorer.ready is not None or scorer.ranks_by_vectors,
    )


def _counts(plan: Plan, audience: Audience, scorer: Scorer, lists: Ints | None) -> Counts:
    snapshot, everyone = audience.snapshot, audience.groups.everyone
    listed = None if lists is None else as_matrix(lists[everyone], len(snapshot.item_ids))
    liked = audience.profiles.liked[everyone] if audience.profiles else None
    return count_users(plan.counting, scorer.for_users(everyone).vectors, snapshot.categories, listed, liked)


def _user_metrics(
    audience: Audience, lists: Ints | None, plan: Plan | None, options: MetricOptions, notes: Notes
) -> ListMeasures:
    measures = ListMeasures(pd.DataFrame(index=range(len(audience.snapshot.user_ids))))
    if lists is None:
        for section in ("stereotyping", "popularity", "coverage", "accuracy"):
            notes.skip(section, "Needs user_embeddings or recommendations.")
    else:
        note_gaps(lists, audience.profiles, options.k, notes)
        measures = measure_lists(audience, lists, options, notes)
    audience = replace(audience, fold_in=plan.fold_in if plan else None)
    values, rows = measure_users(audience, None, options, notes)
    return replace(measures, users=measures.users.join(values), metrics=measures.metrics + rows)
