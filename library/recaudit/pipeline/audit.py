"""The stages of an audit, from files to report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from recaudit.accessibility.scope import contest_of
from recaudit.accessibility.section import Accessibility, audit_accessibility
from recaudit.core.arrays import Ints
from recaudit.core.kernels.threads import Tick, single_threaded_blas
from recaudit.core.notes import Notes
from recaudit.core.work import Runner, run_here
from recaudit.data.lists import rank_users
from recaudit.data.profiles import profiles_of
from recaudit.data.snapshot import Snapshot
from recaudit.gate.findings import find
from recaudit.inputs.alignment.assemble import read_snapshot
from recaudit.inputs.formats.sources import Sources
from recaudit.metrics.families.stereotyping import (
    blocked_interest_pairs,
    category_interests,
    embedding_interests,
)
from recaudit.metrics.section import Audience, ListMeasures, measure_lists
from recaudit.metrics.summaries import summarize
from recaudit.pipeline.models import list_depth, note_gaps, prepare_snapshot, score_snapshot
from recaudit.pipeline.options import Options
from recaudit.pipeline.provenance import provenance_of
from recaudit.pipeline.sample import SAMPLED, for_users, sample_audience
from recaudit.pipeline.tables import write_items, write_users
from recaudit.recommenders.interface import Candidates
from recaudit.remedies.section import audit_remedies
from recaudit.report.schema import GroupSize, Report
from recaudit.scoring.vector_model import VectorModel
from recaudit.stats.groups import group_users

Progress = Callable[[str, float], None]
"""Told the stage and the fraction of it that is done. It may raise to stop the audit."""


def no_progress(stage: str, fraction: float) -> None:
    """Ignores progress."""


def run_audit(
    sources: Sources, options: Options, folder: Path, progress: Progress = no_progress, run: Runner = run_here
) -> Report:
    """Reads and audits the sources, and writes the files named in `outputs` to `folder`.

    `run` does the heavy stages. The report is the same wherever it does them.
    """
    progress("reading", 0.0)
    return audit_snapshot(
        read_snapshot(sources, options, list_depth(options)), options, folder, progress, run
    )


def audit_snapshot(
    snapshot: Snapshot,
    options: Options,
    folder: Path,
    progress: Progress = no_progress,
    run: Runner = run_here,
) -> Report:
    with single_threaded_blas():
        report = _measure(prepare_snapshot(snapshot, options), options, folder, progress, run)
    return report.model_copy(update={"findings": find(report)})


def _measure(snapshot: Snapshot, options: Options, folder: Path, progress: Progress, run: Runner) -> Report:
    def stage(name: str) -> Tick:
        progress(name, 0.0)
        return partial(progress, name)

    notes, profiles = Notes(list(snapshot.warnings)), None
    if snapshot.ratings is not None:
        profiles = profiles_of(snapshot.ratings, snapshot.explicit, snapshot.catalog, options.liked_threshold)
    groups = group_users(snapshot.users, profiles, options, notes)
    model, lists, candidates = score_snapshot(
        snapshot, profiles, options, notes, folder, partial(progress, "training")
    )
    interests = category_interests(snapshot.categories) if snapshot.categories else None
    if model:
        interests = interests or embedding_interests(model.items, len(snapshot.item_ids))
        model = model.select_items(snapshot.catalog[model.items.rows])
    audience = Audience(snapshot, profiles, groups, interests)
    data = {
        "users": len(snapshot.user_ids),
        "items": int(snapshot.catalog.sum()),
        "ratings": 0 if snapshot.ratings is None else snapshot.ratings.nnz,
    }
    if options.sample_users and options.sample_users < data["users"]:
        audience, kept = sample_audience(audience, options.sample_users, options.seed)
        model, lists = model and for_users(model, kept), None if lists is None else lists[kept]
        if candidates:
            scores = None if candidates.scores is None else candidates.scores[kept]
            candidates = Candidates(candidates.items[kept], scores)
        data["sampled_users"] = options.sample_users
        notes.warn("sampled_users", options.sample_users, SAMPLED)

    access = _accessibility(audience, model, options, notes, folder, partial(progress, "accessibility"), run)
    user_count = len(audience.snapshot.user_ids)
    if lists is None and model and model.users:
        seen = audience.profiles.rated if audience.profiles and options.exclude_seen else None
        lists = rank_users(model, user_count, options.k, seen, stage("ranking"), run)

    stage("metrics")
    measures = _user_metrics(audience, lists, access, options, notes)
    remedies = audit_remedies(
        audience, model, lists, candidates, options, notes, partial(progress, "remedies")
    )

    stage("saving")
    write_items(folder, audience, measures.items, access.items)
    if user_count and options.store_user_rows:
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


def _accessibility(
    audience: Audience,
    model: VectorModel | None,
    options: Options,
    notes: Notes,
    folder: Path,
    tick: Tick,
    run: Runner,
) -> Accessibility:
    if not model or not options.accessibility.levels:
        notes.skip(
            "accessibility", "options.accessibility.levels is empty." if model else "Needs item_embeddings."
        )
        return Accessibility()
    tick(0.0)
    if audience.groups.sample_order is not None:
        model = for_users(model, audience.groups.everyone)
    popularity = audience.profiles.popularity if audience.profiles else None
    contest = contest_of(audience.snapshot, model, popularity, options.accessibility, options.seed)
    return audit_accessibility(contest, options, notes, folder, tick, run)


def _user_metrics(
    audience: Audience, lists: Ints | None, access: Accessibility, options: Options, notes: Notes
) -> ListMeasures:
    profiles = audience.profiles
    measures = ListMeasures(pd.DataFrame(index=range(len(audience.snapshot.user_ids))))
    if lists is None:
        for section in ("stereotyping", "popularity", "coverage", "accuracy"):
            notes.skip(section, "Needs user_embeddings or recommendations.")
    else:
        note_gaps(lists, profiles, options.k, notes)
        measures = measure_lists(audience, lists, options, notes)
    if profiles and access.fails_fold_in is not None:
        liked = profiles.liked[:, access.items.index.to_numpy()]
        measures.users["blocked_interest_pairs"] = blocked_interest_pairs(liked, access.fails_fold_in)
        measures.metrics += summarize(
            measures.users[["blocked_interest_pairs"]], list(audience.groups), options.min_group_size
        )
    else:
        notes.skip("blocked_interest_pairs", "Needs ratings, item_embeddings and the fold_in level.")
    return measures
