"""The stages of a log's audit, from files to report."""

from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from recaudit.core.cores import thread_count
from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.core.progress import Progress
from recaudit.core.sums import Sums, add, total
from recaudit.core.work import map_in_order
from recaudit.inputs.formats.sources import Source, Sources
from recaudit.inputs.window import day_of
from recaudit.metrics import summaries
from recaudit.metrics.families.service import ShownRate
from recaudit.metrics.families.stereotyping import mix_bins
from recaudit.metrics.section import ROUNDS, add_amplification
from recaudit.metrics.signatures import Signatures
from recaudit.metrics.tallies import TALLIES, Measures
from recaudit.pipeline.engines import Engine
from recaudit.pipeline.logs.access import listed_rows, section_of
from recaudit.pipeline.logs.experiment import arm_findings, experiment_of
from recaudit.pipeline.logs.measure import View, log_metrics, measure_log, recount_log
from recaudit.pipeline.logs.plan import LogPlan
from recaudit.pipeline.logs.reading import ReadLog, read_log
from recaudit.pipeline.merge import finish_watched
from recaudit.pipeline.options import Options
from recaudit.pipeline.partitions import OnePartition, Partitions
from recaudit.pipeline.provenance import provenance_of
from recaudit.pipeline.tables import write_items, write_user_parts
from recaudit.report import outputs
from recaudit.report.rows import CATEGORY, GroupSize, MetricRow
from recaudit.report.schema import Report
from recaudit.stats import intervals
from recaudit.stats.groups import GroupKey, in_order

BESIDE_A_LOG = {"impressions", "ratings", "holdout", "items", "users"}
NOT_FOR_LOGS = ("sample_users", "remedies", "holdout_share", "ignore_own_model")
DROPPED = {
    "unknown_items": "Impressions of items outside the catalogue were left out.",
    "duplicate_list_items": "Items repeated within a list were counted once.",
}


def check_log_inputs(sources: Sources, options: Options) -> None:
    if "impressions" not in sources:
        for name in ("window", "experiment"):
            if getattr(options, name):
                advice = " A table of ranked lists can be sent as that." * ("recommendations" in sources)
                raise InputError("missing_input", f"options.{name} needs impressions.{advice}")
        return
    if others := sorted(set(sources) - BESIDE_A_LOG):
        message = f"impressions are what was served, so {' and '.join(others)} need an audit of their own."
        raise InputError("conflicting_inputs", message)
    for name in NOT_FOR_LOGS:
        if getattr(options, name):
            raise InputError("invalid_options", f"options.{name} does not apply to impressions.")
    if options.experiment and options.experiment.column == options.split_by:
        raise InputError("invalid_options", "options.split_by and options.experiment name the same column.")


def audit_log(
    sources: Sources, options: Options, folder: Path, scratch: Path, engine: Engine, progress: Progress
) -> Report:
    notes = Notes()
    log = read_log(sources, options, scratch, notes, partial(progress, "reading"))
    plan, loaders = log.plan, [partial(log.spill.partition, n, log.partitions) for n in range(log.partitions)]
    is_split = len(loaders) > 1 or engine.always_splits
    partitions: Partitions = engine.partitions(loaders, scratch) if is_split else OnePartition(loaders[0]())
    progress("measuring", 0.0)
    sums = total(partitions.advance(partial(measure_log, plan), partial(progress, "measuring")))
    if not sums.get("views"):
        raise InputError("empty_input", "No impression is of a catalogue item within the first k positions.")
    for name, (asked, count) in ROUNDS.items():
        known = {view: asked(counted) for view, counted in sums["views"].items()}
        if any(any(questions.values()) for questions in known.values()):
            answers = partitions.answers(partial(recount_log, count, known), partial(progress, name))
            sums["views"] = add(sums["views"], total(answers))
    progress("saving", 0.0)
    write_user_parts(
        folder / outputs.USERS, partitions.answers(attrgetter("table"), partial(progress, "saving"))
    )
    opened = [file["name"] for file in log.reader.reading.files]
    read = [part for part in sources["impressions"] if not day_of(part.name) or _is_among(part.name, opened)]
    hashes = {
        role: list(map_in_order(_hashed, parts, thread_count()))
        for role, parts in {**sources, "impressions": read}.items()
    }
    report = _report(log, sums, notes, folder, hashes)
    finished = finish_watched(report, folder)
    findings = [*(arm_findings(report.experiment) if report.experiment else ()), *finished.findings]
    return finished.model_copy(update={"findings": findings})


def _hashed(source: Source) -> dict[str, str]:
    return {"name": source.name, "sha256": source.digest()}


def _is_among(name: str, opened: list[str]) -> bool:
    return name in opened or any(each.startswith(name.rpartition("/")[0] + "/") for each in opened)


def _report(log: ReadLog, sums: Sums, notes: Notes, folder: Path, hashes: dict[str, Any]) -> Report:
    plan, reading, whole = log.plan, log.reader.reading, Measures()
    for reason, count in sums["dropped"].items():
        reading.drop(reason, count, DROPPED.get(reason))
    message = "Different items had the same position in one list, so they were read as separate lists."
    reading.warn("tied_positions", sums["parted"], message)
    notes.add(reading.warnings)
    _note_skipped(plan, notes)
    rows, groups = list[MetricRow](), dict[GroupKey, int]()
    for scope in sorted(
        sums["scopes"], key=lambda scope: (len(scope), [(k, v is None, v or "") for k, v in scope])
    ):
        for view in [view for view in sums["views"] if view.scope == scope]:
            measures = _conclude(plan, view, sums, Notes() if scope else notes)
            whole = measures if view == View((), ()) else whole
            # A view by context has a row for each user and label, so its total is nobody's.
            rows += [
                row.model_copy(update={"group": dict(scope) | row.group})
                for row in measures.metrics
                if not view.context or row.group.keys() - {CATEGORY}
            ]
            sizes = in_order(sums["views"][view]["sizes"])
            groups |= {(*scope, *group): size for group, size in sizes.items() if group or not view.context}
    rows = list({(row.name, frozenset(row.group.items())): row for row in rows}.values())
    sized = {
        frozenset(group): GroupSize(group=dict(group), size=size) for group, size in groups.items() if group
    }
    experiment = experiment_of(plan, rows, sums, notes) if plan.options.experiment else None
    snapshot, everything = plan.whole.snapshot, sums["scopes"][()]
    counts = sums["accessibility"] | {"listed": everything["listed"]}
    access = section_of(plan.whole, plan.pool_in(()), counts, plan.options, folder)
    write_items(folder, plan.whole, whole.items, access.items)
    snapshot = replace(
        snapshot, provenance=hashes, reading=snapshot.reading | {"impressions": reading.account()}
    )
    provenance = provenance_of(snapshot, plan.options)
    if span := log.reader.span:
        provenance["window"] = {"start": span.start.isoformat(), "end": span.end.isoformat()}
    return Report(
        data={
            "users": groups[()],
            "items": int(snapshot.catalog.sum()),
            "ratings": 0 if snapshot.ratings is None else snapshot.ratings.nnz,
            "lists": everything["lists"],
            "impressions": int(everything["exposure"][0].sum()),
        },
        metrics=rows,
        experiment=experiment,
        warnings=notes.warnings,
        skipped=notes.skipped,
        groups=list(sized.values()),
        accessibility=access.details,
        stereotyping=whole.stereotyping,
        popularity=whole.popularity,
        provenance=provenance,
    )


def _note_skipped(plan: LogPlan, notes: Notes) -> None:
    log_metrics(plan, notes)
    categories, watched = plan.whole.snapshot.categories, plan.options.watch_categories
    if not (categories and plan.whole.profiles):
        notes.skip("amplification", "Needs ratings, and an items table with categories.")
    if "clicked" not in plan.has:
        notes.skip("click_rate", "Needs a clicked column in impressions.")
    unknown = [name for name in watched if not categories or name not in categories.names]
    message = f"No item has these categories of options.watch_categories: {', '.join(unknown)}."
    notes.warn("unknown_watch_categories", len(unknown), message)


def _conclude(plan: LogPlan, view: View, sums: Sums, notes: Notes) -> Measures:
    options, counted, scope = plan.options, sums["views"][view], dict(view.scope)
    sizes, smallest, audience = (
        in_order(counted["sizes"]),
        options.min_group_size,
        plan.audience_in(view.scope),
    )
    measures = Measures(metrics=summaries.rows_of(counted["columns"], sizes, smallest))
    if "mixes" in counted and audience.interests:
        measures.stereotyping = {"basis": audience.interests.basis, "mix_bins": mix_bins(counted["mixes"])}
    if counted.get("categories") and (categories := audience.snapshot.categories):
        add_amplification(measures, Signatures(counted["categories"]), categories.names, sizes, smallest)
    for (name, users), moments in counted["shown"].items():
        group = dict(users) | {CATEGORY: name}
        row = MetricRow(
            name=ShownRate.name,
            subject="users",
            group=group,
            n=moments.count,
            **vars(intervals.share(moments)),
        )
        measures.metrics.append(summaries.too_small(row.name, group, row.n, smallest if users else 1) or row)
    if not view.context:
        TALLIES["exposure"].conclude(
            sums["scopes"][view.scope]["exposure"], audience, options, notes, measures
        )
        measures.metrics += listed_rows(sums["scopes"][view.scope], plan.pool_in(view.scope))
    if scope and not view.context and sizes[()] < smallest:
        hidden = summaries.too_small("", scope, sizes[()], smallest)
        cleared = {"value": None, "interval": None, "withheld": True, "reason": hidden and hidden.reason}
        measures.metrics = [row.model_copy(update=cleared) for row in measures.metrics]
    return measures
