"""The one path of every audit: read and split, align, plan, measure each partition, merge, report."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.core.progress import Progress, no_progress
from recaudit.core.sums import add, total
from recaudit.core.work import Runner, run_here
from recaudit.gate.doubts import withhold
from recaudit.gate.finishing import finish
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.role_table import check_roles
from recaudit.metrics.section import ROUNDS
from recaudit.pipeline.aligning.dataset import Dataset
from recaudit.pipeline.aligning.newcomers import without_newcomers
from recaudit.pipeline.engines.local import Engine
from recaudit.pipeline.engines.steps import Partitions
from recaudit.pipeline.measuring.step import Measure, Recount, Sums, Variant
from recaudit.pipeline.measuring.window import write_window
from recaudit.pipeline.options import Options
from recaudit.pipeline.planning.models import note_choices, trains_a_stand_in, with_models
from recaudit.pipeline.planning.pairs import with_pairs
from recaudit.pipeline.planning.plan import Plan
from recaudit.pipeline.planning.sample import SAMPLED
from recaudit.pipeline.planning.survey import survey
from recaudit.pipeline.probing import Probing
from recaudit.pipeline.reading import read_dataset
from recaudit.pipeline.reporting.experiment import experiment_of, growth_rows, with_arm_findings
from recaudit.pipeline.reporting.provenance import provenance_of
from recaudit.pipeline.reporting.report import ReportBuilder
from recaudit.pipeline.reporting.tables import ROW_GROUP, users_writer
from recaudit.remedies.trials import obstacle_to
from recaudit.report import outputs
from recaudit.report.remedies import trial_file
from recaudit.report.schema import Report

BESIDE_A_LOG = {"impressions", "ratings", "holdout", "items", "users", "probes"}
NOT_FOR_LOGS = ("remedies", "holdout_share", "ignore_own_model")
"""These need the model, and a log shows only what it served."""


def run_audit(
    sources: Sources,
    options: Options,
    folder: Path,
    progress: Progress = no_progress,
    engine: Engine | None = None,
) -> Report:
    """Writes the files named in `outputs` to `folder`. The report is the same on every engine."""
    check_request(sources, options)
    engine = engine or Engine()
    with read_dataset(
        sources, options, engine, progress, is_whole=trains_a_stand_in(sources, options)
    ) as read:
        return audit_dataset(*read, options, folder, progress, engine.solve)


def check_request(sources: Sources, options: Options) -> None:
    check_roles(set(sources))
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


def audit_dataset(
    dataset: Dataset,
    partitions: Partitions,
    options: Options,
    folder: Path,
    progress: Progress = no_progress,
    run: Runner = run_here,
) -> Report:
    dataset, notes = without_newcomers(dataset, partitions, options.split_by), Notes(list(dataset.warnings))
    note_choices(dataset, options, notes)
    probing = Probing(dataset, options, folder, notes)
    plan, arm_sizes = survey(dataset, partitions, options, notes)
    plan = _with_remedies(with_models(plan, dataset, partitions, folder, notes, probing.ask_stand_in))
    notes.warn("sampled_users", bool(plan.sample) * (options.sample_users or 0), SAMPLED)
    plan, pair_plans = with_pairs(plan, dataset, notes)

    sums = _recounted(_measured(plan, partitions, folder), partitions)
    partitions.release()
    if dataset.log and not sums.traffic[()][0]:
        raise InputError("empty_input", "No impression is of a catalogue item within the first k positions.")

    builder = ReportBuilder(dataset, plan, pair_plans, sums, provenance_of(dataset, options), folder)
    report, of_segments = builder.build(notes, progress, run)
    report = probing.added_to(report)
    if sums.window:
        write_window(sums.window[None], report, plan, folder)
    report = withhold(report)
    if options.experiment:
        experiment = experiment_of(plan, report, sums, arm_sizes)
        metrics = [*report.metrics, *growth_rows(experiment)]
        report = report.model_copy(update={"experiment": experiment, "metrics": metrics})
    report = finish(report, folder)
    spoiled = {row.name for row in report.metrics if row.doubt}
    sound = [finding for finding in (*report.findings, *of_segments) if finding.metric not in spoiled]
    findings = sorted(sound, key=lambda finding: finding.severity != "warn")
    findings = with_arm_findings(findings, report.experiment) if report.experiment else findings
    return report.model_copy(update={"findings": findings})


def _with_remedies(plan: Plan) -> Plan:
    audience, options = plan.whole.audience, plan.options
    if not (audience.has_lists and audience.profiles):
        return plan
    possible = [
        one for one in options.remedies if not obstacle_to(one, audience.snapshot, plan.model, options.k)
    ]
    return replace(plan, remedies=possible)


def _measured(plan: Plan, partitions: Partitions, folder: Path) -> Sums:
    """One writer must take all users' rows, and so does it while later partitions are measured."""
    sums: Any = None
    writers: dict[Variant, Any] = {}
    with ExitStack() as stack:
        for more, tables in partitions.map(Measure(plan), "measuring", advances=True):
            sums = add(sums, more)
            for variant, table in tables.items():
                if variant not in writers:
                    path = folder / (trial_file(*variant, outputs.USERS) if variant else outputs.USERS)
                    writers[variant] = stack.enter_context(users_writer(path, table.schema))
                writers[variant].write_table(table, ROW_GROUP)
    merged: Sums = sums
    return merged


def _recounted(sums: Sums, partitions: Partitions) -> Sums:
    for stage, kind in ROUNDS.items():
        asked = {key: kind.of(counted, len(key[1].scope)) for key, counted in sums.groups.items()}
        if questions := {key: question for key, question in asked.items() if question}:
            sums = replace(sums, groups=add(sums.groups, total(partitions.map(Recount(questions), stage))))
    return sums
