"""The stages of an audit, from files to report."""

import errno
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.core.memory import keep_freed_memory
from recaudit.core.options import options_of
from recaudit.core.progress import Progress, no_progress
from recaudit.core.sums import Sums, total
from recaudit.core.work import Runner, run_here
from recaudit.data.snapshot import Snapshot
from recaudit.gate.finishing import finish
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.options import InputOptions
from recaudit.inputs.role_table import ROLES, check_roles
from recaudit.inputs.roles.read import check_holdout_is_its_own, new_readings, read_inputs
from recaudit.pipeline.engines import Engine
from recaudit.pipeline.logs.audit import audit_log, check_log_inputs
from recaudit.pipeline.merge import measure_partitions
from recaudit.pipeline.models import prepare_snapshot
from recaudit.pipeline.options import Options
from recaudit.pipeline.partitions import OnePartition, Partitions
from recaudit.pipeline.plan import take_census, user_rows
from recaudit.pipeline.reading import group_columns, read_snapshot
from recaudit.pipeline.segments.audit import audit_segments
from recaudit.pipeline.sizing import check_training_fits, estimated_rows, partition_rows
from recaudit.pipeline.splitting.outline import Outline
from recaudit.pipeline.splitting.packing import Packer
from recaudit.pipeline.splitting.splitter import Splitter
from recaudit.pipeline.splitting.swapped import check_not_swapped
from recaudit.remedies.options import list_depth
from recaudit.report.schema import Report

SCRATCH_BYTES_A_ROW = 40


def run_audit(
    sources: Sources,
    options: Options,
    folder: Path,
    progress: Progress = no_progress,
    run: Runner = run_here,
    engine: Engine | None = None,
) -> Report:
    """Reads and audits the sources, and writes the files named in `outputs` to `folder`.

    `engine` works on the partitions of a large audit, and `run` does other heavy stages. The report is the
    same wherever they do so.
    """
    check_log_inputs(sources, options)
    engine = engine or Engine()
    if "impressions" in sources:
        with _scratch(engine.scratch) as scratch, single_threaded_blas():
            return audit_log(engine.collected(sources), options, folder, scratch, engine, progress)
    if options.split_by:
        with _scratch(engine.scratch) as scratch:
            return audit_segments(sources, options, folder, scratch, partitioned, engine, progress, run)
    with partitioned(sources, options, engine, progress) as users:
        report, _ = measure_partitions(*users, options, folder, progress, run)
    return finish(report, folder)


@contextmanager
def partitioned(
    sources: Sources, options: Options, engine: Engine, progress: Progress
) -> Iterator[tuple[Snapshot, Sums, Partitions]]:
    """Reads the sources into an outline, a census and partitions of users."""
    progress("reading", 0.0)
    if "impressions" in sources:
        raise InputError("conflicting_inputs", "This needs a model's snapshot, and impressions are a log.")
    if options.split_by:
        raise InputError(
            "invalid_options", "This takes one segment. Choose it with options.where, not split_by."
        )
    check_roles(set(sources))
    by_user = {role: parts for role, parts in sources.items() if ROLES[role].user_rows}
    rows = estimated_rows(part for parts in by_user.values() for part in parts)
    trains = options.ignore_own_model or sources.keys().isdisjoint({"item_embeddings", "recommendations"})
    if trains:
        check_training_fits(rows)
    has_users = bool(by_user.keys() - {"users"})
    if trains or not has_users or (rows <= partition_rows() and not engine.always_splits):
        snapshot = read_snapshot(engine.collected(sources), options, list_depth(options))
        with single_threaded_blas():
            yield _whole(snapshot, options)
        return
    with _scratch(engine.scratch) as scratch, single_threaded_blas(), _hashes(sources) as hashes:
        outline, census, partitions = _split(sources, by_user, rows, options, engine, scratch, progress)
        yield prepare_snapshot(replace(outline, provenance=hashes()), options), census, partitions
        engine.release(partitions)


def audit_snapshot(
    snapshot: Snapshot,
    options: Options,
    folder: Path,
    progress: Progress = no_progress,
    run: Runner = run_here,
) -> Report:
    """Audits users who are all in memory, as one partition."""
    with single_threaded_blas():
        report, _ = measure_partitions(*_whole(snapshot, options), options, folder, progress, run)
    return finish(report, folder)


def _whole(snapshot: Snapshot, options: Options) -> tuple[Snapshot, Sums, Partitions]:
    snapshot = prepare_snapshot(snapshot, options)
    return snapshot, take_census(snapshot), OnePartition(user_rows(snapshot))


def _split(
    sources: Sources,
    by_user: Sources,
    rows: int,
    options: Options,
    engine: Engine,
    scratch: Path,
    progress: Progress,
) -> tuple[Snapshot, Sums, Partitions]:
    reading, grouped, done = options_of(InputOptions, options), group_columns(options), 0

    def counted(more: int) -> None:
        nonlocal done
        done += more
        progress("reading", min(1.0, done / max(rows, 1)))

    others = engine.collected({role: parts for role, parts in sources.items() if role not in by_user})
    (runs := scratch / "runs").mkdir()
    with read_inputs(others, reading, grouped) as read:
        readings = new_readings(sources, reading, runs)
        read.readings = {role: read.readings.get(role, readings[role]) for role in readings}
        packer = Packer(reading, grouped, read.row_ids)
        item_vectors = len(read.item_embeddings.values) if read.item_embeddings else None
        splitter = Splitter(packer, read.readings, item_vectors, runs, counted, engine.slices(rows))
        ledgers, partitions, count = engine.split(by_user, splitter)
        for role, ledger in ledgers.items():
            ledger.close(read.readings[role])
        check_holdout_is_its_own(read.readings)
        if options.on_id_mismatch == "refuse":
            check_not_swapped(read, ledgers, partitions, partial(progress, "checking"))
        outline = Outline(read, ledgers, options)
        align = outline.alignment(packer.grouped_by, list_depth(options), count)
        sums = total(partitions.advance(align, partial(progress, "aligning")))
        shutil.rmtree(runs)
        pa.default_memory_pool().release_unused()
        return outline.checked(sums), sums["census"], partitions


@contextmanager
def _scratch(parent: Path | None) -> Iterator[Path]:
    keep_freed_memory()
    with TemporaryDirectory(prefix="recaudit-", dir=parent) as folder:
        try:
            yield Path(folder)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise InputError(
                "scratch_full",
                f"The disk is full, and the audit's working files have been removed. It needs about "
                f"{SCRATCH_BYTES_A_ROW} bytes for each row of input, in "
                + (
                    "the worker's scratch folder."
                    if parent
                    else f"{Path(folder).parent} or wherever TMPDIR says."
                ),
            ) from None


@contextmanager
def _hashes(sources: Sources) -> Iterator[Callable[[], dict[str, Any]]]:
    """Hashes the files beside their reading, and gives what waits for the provenance."""
    hashing = ThreadPoolExecutor(1)
    digests = {
        role: [(part.name, hashing.submit(part.digest)) for part in parts] for role, parts in sources.items()
    }
    try:
        yield lambda: {
            role: [{"name": name, "sha256": digest.result()} for name, digest in parts]
            for role, parts in digests.items()
        }
    finally:
        hashing.shutdown(wait=False, cancel_futures=True)
