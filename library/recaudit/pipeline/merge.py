"""Plans an audit, has its partitions measured, and merges their sums into the report."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa

from recaudit.accessibility.plan import plan_accessibility
from recaudit.accessibility.section import finish_accessibility
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.progress import Progress, Tick, no_tick
from recaudit.core.sums import Sums, add, total
from recaudit.core.work import Runner
from recaudit.data.snapshot import Snapshot
from recaudit.gate.finishing import finish
from recaudit.metrics.audience import Audience
from recaudit.metrics.interests import interests_of
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.section import ROUNDS, conclude_users
from recaudit.metrics.tallies import Measures
from recaudit.pipeline.measure import LISTS, PROFILES, Plan, measure_partition, recount
from recaudit.pipeline.models import scorer_of
from recaudit.pipeline.options import Options
from recaudit.pipeline.partitions import OnePartition, Partitions
from recaudit.pipeline.plan import Stage, survey
from recaudit.pipeline.provenance import provenance_of
from recaudit.pipeline.sample import SAMPLED
from recaudit.pipeline.tables import write_items, write_user_parts
from recaudit.pipeline.trials import write_trials
from recaudit.remedies.options import RemedyOptions
from recaudit.remedies.section import conclude_remedies
from recaudit.report import outputs
from recaudit.report.rows import GroupSize
from recaudit.report.schema import Report
from recaudit.stats.groups import NO_USERS, in_order


def measure_partitions(
    outline: Snapshot,
    census: Sums,
    partitions: Partitions,
    options: Options,
    folder: Path,
    progress: Progress,
    run: Runner,
) -> tuple[Report, Sums]:
    """The report before `finish`, and the partitions' first sums.

    `partitions` hold `UserRows` on the outline's numbering of items, and `census` is their sum.
    """

    def stage(name: str) -> Tick:
        return partial(progress, name)

    notes = Notes(list(outline.warnings))
    population = survey(outline, census, partitions, options, notes, stage)
    profiles = population.profiles
    scorer = scorer_of(outline, profiles, options, notes, folder, stage("training"))
    interests, scorer = interests_of(outline, scorer.vectors), scorer.within(outline.catalog)
    data = {"users": census["users"], "items": int(outline.catalog.sum()), "ratings": census["ratings"]}
    if population.sample and options.sample_users:
        data["sampled_users"] = options.sample_users
        notes.warn("sampled_users", options.sample_users, SAMPLED)
    pairs = plan_accessibility(
        outline,
        scorer,
        profiles.popularity if profiles else None,
        options.accessibility,
        options.seed,
        notes,
        no_tick,
        has_user_vectors=bool(scorer.vectors and scorer.vectors.users),
        has_lists=scorer.has_lists,
    )
    counting, fold_in = (pairs.counting, pairs.fold_in) if pairs else (None, None)
    plan = Plan(population, scorer, interests, counting, fold_in)

    measure = partial(measure_partition, plan)
    if isinstance(partitions, OnePartition):
        measure = partial(measure, progress=progress, run=run)
    sums = _with_users_written(partitions.advance(measure, stage("measuring")), folder / outputs.USERS)
    sizes, measured = in_order(sums["sizes"]), in_order(sums["measured"])
    counted = _settle(sums.get("metrics", {}), partitions, stage)

    tick = stage("accessibility") if pairs and pairs.scope else no_tick
    tick(0.0)
    access = finish_accessibility(
        pairs, sums.get("accessibility", {}), options.k, options.min_group_size, folder, tick, run
    )

    progress("saving", 0.0)
    audience, metrics = (
        Audience(outline, profiles, NO_USERS, interests, plan.fold_in),
        options_of(MetricOptions, options),
    )

    def conclude(key: object, notes: Notes) -> Measures:
        return conclude_users(audience, key != PROFILES, counted.get(key, {}), measured, metrics, notes)

    notes.add(sums.get("gaps", {}))
    if not scorer.has_lists:
        for section in ("stereotyping", "popularity", "coverage", "accuracy"):
            notes.skip(section, "Needs user_embeddings or recommendations.")
    measures = conclude(LISTS, notes) if scorer.has_lists else Measures()
    unlisted = conclude(PROFILES, notes)
    remedies = conclude_remedies(
        audience,
        scorer,
        measures.metrics,
        lambda trial: conclude(trial, Notes()).metrics,
        sums.get("remedies", {}),
        options_of(RemedyOptions, options),
        notes,
    )
    write_items(folder, audience, measures.items, access.items)
    write_trials(folder, remedies, lambda trial: conclude(trial, Notes()), partitions, outline.item_ids)
    report = Report(
        data=data,
        metrics=measures.metrics + unlisted.metrics + access.metrics,
        warnings=notes.warnings,
        skipped=notes.skipped,
        groups=[GroupSize(group=dict(group), size=size) for group, size in sizes.items() if group],
        accessibility=access.details,
        stereotyping=measures.stereotyping,
        popularity=measures.popularity,
        remedies=remedies,
        provenance=provenance_of(outline, options),
    )
    return report, sums


def finish_watched(report: Report, folder: Path) -> Report:
    """For a report that has its `shown_rate`: a mean over a user's lists, of which the table holds one."""
    unwatched = report.provenance | {"options": report.provenance["options"] | {"watch_categories": []}}
    finished = finish(report.model_copy(update={"provenance": unwatched}), folder)
    return finished.model_copy(update={"provenance": report.provenance})


def _settle(counted: Sums, partitions: Partitions, stage: Stage) -> Sums:
    for name, (asked, count) in ROUNDS.items():
        known = {key: asked(sums) for key, sums in counted.items()}
        if any(any(questions.values()) for questions in known.values()):
            counted = add(counted, total(partitions.answers(partial(recount, count, known), stage(name))))
    return counted


def _with_users_written(answers: Iterable[tuple[Sums, pa.Table | None]], path: Path) -> Sums:
    """The sums. One writer must take all rows, and so does it while later partitions are measured."""
    sums = Sums()

    def tables() -> Iterator[pa.Table | None]:
        nonlocal sums
        for more, table in answers:
            sums = add(sums, more)
            yield table

    write_user_parts(path, tables())
    return sums
