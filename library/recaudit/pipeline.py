"""The stages of an audit, from files to report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from recaudit.accessibility.section import Accessibility, audit_accessibility
from recaudit.inputs.assemble import read_snapshot
from recaudit.inputs.snapshot import Snapshot
from recaudit.inputs.sources import Sources
from recaudit.metrics.groups import group_users
from recaudit.metrics.profiles import profiles_of
from recaudit.metrics.section import Audience, ListMeasures, measure_lists
from recaudit.metrics.stereotyping import blocked_interest_pairs, category_interests, embedding_interests
from recaudit.metrics.summaries import summarize
from recaudit.options import Options
from recaudit.parallel import Tick, single_threaded_blas
from recaudit.provenance import provenance_of
from recaudit.ranking.lists import rank_users
from recaudit.report.findings import find
from recaudit.report.notes import Notes
from recaudit.report.schema import GroupSize, Report
from recaudit.scoring import audited_model, note_gaps
from recaudit.tables import write_items, write_users

Progress = Callable[[str, float], None]
"""Told the stage and the fraction of it that is done. It may raise to stop the audit."""


def no_progress(stage: str, fraction: float) -> None:
    """Ignores progress."""


def run_audit(sources: Sources, options: Options, folder: Path, progress: Progress = no_progress) -> Report:
    """Reads and audits the sources, and writes the files named in `outputs` to `folder`."""
    progress("reading", 0.0)
    return audit_snapshot(read_snapshot(sources, options, options.k), options, folder, progress)


def audit_snapshot(
    snapshot: Snapshot, options: Options, folder: Path, progress: Progress = no_progress
) -> Report:
    with single_threaded_blas():
        report = _measure(snapshot, options, folder, progress)
    return report.model_copy(update={"findings": find(report)})


def _measure(snapshot: Snapshot, options: Options, folder: Path, progress: Progress) -> Report:
    def stage(name: str) -> Tick:
        progress(name, 0.0)
        return partial(progress, name)

    notes, user_count = Notes(list(snapshot.warnings)), len(snapshot.user_ids)
    profiles = None
    if snapshot.ratings is not None:
        profiles = profiles_of(snapshot.ratings, snapshot.explicit, snapshot.catalog, options.liked_threshold)
    groups = group_users(snapshot.users, profiles, options, notes)
    model, lists = audited_model(snapshot, profiles, options, notes, partial(progress, "training"))
    interests = category_interests(snapshot.categories) if snapshot.categories else None
    if model:
        interests = interests or embedding_interests(model.items, len(snapshot.item_ids))
        model = model.select_items(snapshot.catalog[model.items.rows])
    audience = Audience(snapshot, profiles, groups, interests)

    if lists is None and model and model.users:
        seen = profiles.rated if profiles and options.exclude_seen else None
        lists = rank_users(model, user_count, options.k, seen, stage("ranking"))

    access = Accessibility()
    if model:
        popularity = profiles.popularity if profiles else None
        access = audit_accessibility(
            snapshot, model, popularity, options, notes, folder, stage("accessibility")
        )
    else:
        notes.skip("accessibility", "Needs item_embeddings.")

    stage("metrics")
    measures = ListMeasures(pd.DataFrame(index=range(user_count)))
    if lists is None:
        for section in ("stereotyping", "popularity", "coverage", "accuracy"):
            notes.skip(section, "Needs user_embeddings or recommendations.")
    else:
        note_gaps(lists, profiles, options.k, notes)
        measures = measure_lists(audience, lists, options, notes)
    if profiles and access.fails_fold_in is not None:
        blocked = blocked_interest_pairs(
            profiles.liked[:, access.items.index.to_numpy()], access.fails_fold_in
        )
        measures.users["blocked_interest_pairs"] = blocked
        measures.metrics += summarize(
            measures.users[["blocked_interest_pairs"]], list(groups), options.min_group_size
        )
    else:
        notes.skip("blocked_interest_pairs", "Needs ratings and item_embeddings.")

    stage("saving")
    write_items(folder, audience, measures.items, access.items)
    if user_count and options.store_user_rows:
        write_users(folder, audience, lists, measures.users)
    return Report(
        data={
            "users": user_count,
            "items": int(snapshot.catalog.sum()),
            "ratings": 0 if snapshot.ratings is None else snapshot.ratings.nnz,
        },
        metrics=measures.metrics + access.metrics,
        warnings=notes.warnings,
        skipped=notes.skipped,
        groups=[GroupSize(group=group, size=len(members)) for group, members in groups if group],
        accessibility=access.details,
        stereotyping=measures.stereotyping,
        popularity=measures.popularity,
        provenance=provenance_of(snapshot, options),
    )
