"""The stages of an audit, from files to report."""

from pathlib import Path

from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.core.progress import Progress, no_progress
from recaudit.core.work import Runner, run_here
from recaudit.data.snapshot import Snapshot
from recaudit.gate.finishing import finish
from recaudit.inputs.formats.sources import Sources
from recaudit.pipeline.merge import audit_partitions
from recaudit.pipeline.models import prepare_snapshot
from recaudit.pipeline.options import Options
from recaudit.pipeline.partitions import OnePartition
from recaudit.pipeline.plan import take_census, user_rows
from recaudit.pipeline.reading import read_snapshot
from recaudit.remedies.options import list_depth
from recaudit.report.schema import Report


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
        snapshot = prepare_snapshot(snapshot, options)
        partitions = OnePartition(user_rows(snapshot))
        report = audit_partitions(snapshot, take_census(snapshot), partitions, options, folder, progress, run)
    return finish(report, folder)
