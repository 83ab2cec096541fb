"""Reads and checks an audit's inputs, splits them by user, and aligns each partition."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np

from recaudit.core.errors import InputError
from recaudit.core.kernels.threads import single_threaded_blas
from recaudit.core.memory import keep_freed_memory
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.progress import Progress, no_progress
from recaudit.core.sums import total
from recaudit.inputs.columns.ids import union
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.options import InputOptions
from recaudit.inputs.role_table import ROLES, Kind
from recaudit.inputs.roles.embeddings import Rows
from recaudit.inputs.roles.read import (
    GroupColumns,
    Inputs,
    check_holdout_is_its_own,
    new_readings,
    read_inputs,
)
from recaudit.pipeline.aligning.arms import check_arms
from recaudit.pipeline.aligning.checks import check_inputs, check_segments, known_items
from recaudit.pipeline.aligning.dataset import Dataset
from recaudit.pipeline.aligning.labels import list_labels, pooled_spellings
from recaudit.pipeline.aligning.outline import outline_of
from recaudit.pipeline.aligning.partition import SERVES_NEW_USERS, Partition
from recaudit.pipeline.aligning.step import Align
from recaudit.pipeline.engines.bins import Division
from recaudit.pipeline.engines.local import Engine, LocalPartitions
from recaudit.pipeline.engines.steps import Partitions
from recaudit.pipeline.options import Options
from recaudit.pipeline.sizing import check_training_fits, partition_count, partition_rows
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.previews import preview_of
from recaudit.pipeline.splitting.splitter import Splitter
from recaudit.pipeline.splitting.step import Read
from recaudit.report.provenance import Provenance
from recaudit.stats.options import GroupOptions, key_of

SCRATCH_BYTES_A_ROW = 40
BATCHES_A_PARTITION = 2


def group_columns(options: GroupOptions) -> GroupColumns:
    parts = [part for grouping in options.groupings for part in grouping]
    plain = frozenset(part for part in parts if isinstance(part, str))
    return GroupColumns(plain, frozenset(key_of(part) for part in parts if not isinstance(part, str)))


@contextmanager
def read_dataset(
    sources: Sources,
    options: Options,
    engine: Engine | None = None,
    progress: Progress = no_progress,
    *,
    is_whole: bool = False,
    with_previews: bool = False,
) -> Iterator[tuple[Dataset, Partitions]]:
    """If it `is_whole`, all users are one partition in this process, as training needs."""
    progress("reading", 0.0)
    engine = engine or Engine()
    by_user = [role for role in sources if ROLES[role].has_user_ids and ROLES[role].kind != "ids"]
    by_user.sort(key=lambda role: get_args(Kind).index(ROLES[role].kind))
    rows = sum(engine.rows_in(source) for role in by_user for source in sources[role])
    if is_whole:
        check_training_fits(rows)
    is_here = is_whole or not by_user or (rows <= partition_rows() and not engine.always_splits)
    sources = {
        **sources,
        **engine.collected({role: sources[role] for role in sources if is_here or role not in by_user}),
    }
    reading, others = (
        options_of(InputOptions, options),
        {role: sources[role] for role in sources if role not in by_user},
    )
    with _scratch(engine.scratch) as scratch, single_threaded_blas():
        partitions = (
            LocalPartitions(scratch, progress, engine.solve, is_whole)
            if is_here
            else engine.partitions(scratch, progress)
        )
        with read_inputs(others, reading, roles=frozenset(sources)) as read:
            read.readings = new_readings(sources, reading, scratch) | read.readings
            bins = 1 if is_whole else partition_count(rows)
            splitter = Splitter(_read_step(read, options, bins, with_previews), partitions, engine.rows_in)
            ledgers = splitter.split({role: sources[role] for role in by_user})
            counted = sum(ledger.rows for ledger in ledgers.values())
            division = Division(1, 1) if is_whole else Division.of(bins, counted)
            dataset = _align(read, ledgers, options, division, partitions)
            dataset.provenance["inputs"] = {
                role: [digest for _, digest in sorted(ledgers[role].digests.items())]
                if role in ledgers
                else [{"name": source.name, "sha256": source.digest()} for source in parts]
                for role, parts in sources.items()
            }
            if span := splitter.step.log.span:
                dataset.provenance["window"] = {"start": span.start.isoformat(), "end": span.end.isoformat()}
            for role, own in read.readings.items() if with_previews else ():
                held = read.row_ids.given[own.side] if own.spec.kind == "ids" else getattr(read, role)
                dataset.previews[role] = ledgers[role].preview if role in ledgers else preview_of(held, own)
        yield dataset, partitions
        partitions.release()


def read_whole(sources: Sources, options: Options) -> tuple[Dataset, Partition]:
    """With all users in hand."""
    with read_dataset(sources, options, is_whole=True) as (dataset, partitions):
        (partition,) = partitions.map(lambda state, _: state, "reading")
    return dataset, partition


def _read_step(read: Inputs, options: Options, bins: int, with_previews: bool) -> Read:
    grouped, items = group_columns(options), read.item_embeddings
    first = items and Rows(items.name, np.array(items.values[:1]), dimension_names=items.dimension_names)
    return Read(
        options_of(InputOptions, options),
        frozenset(read.readings),
        grouped._replace(plain=grouped.plain | set(options.scope_keys)),
        read.row_ids,
        (len(items.values), first) if items and first else None,
        bins,
        max(1, partition_rows() // BATCHES_A_PARTITION),
        with_previews,
    )


def _align(
    read: Inputs, ledgers: dict[str, Ledger], options: Options, division: Division, partitions: Partitions
) -> Dataset:
    for role, ledger in sorted(ledgers.items(), key=lambda entry: entry[0] == "user_embeddings"):
        ledger.close(read.readings[role])
        read.row_ids.numbered += ledger.row_ids.numbered
    check_holdout_is_its_own(read.readings)
    log, notes = ledgers.get("impressions"), Notes()
    if log and "user" not in log.layout.has and "users" in ledgers:
        raise InputError("missing_column", "impressions has no user ids, so users cannot label its lists.")
    spellings = pooled_spellings(ledgers, read.readings)
    labels = list_labels(ledgers, spellings, options, notes)
    segment = labels.get(options.split_by or "")
    outline = outline_of(read, ledgers, segment, options)
    offered = None
    if segment and outline.has_offers:
        offered = np.array([outline.catalog_of(number) for number in range(len(segment.names))])
    division = division.for_segments(len(segment.names) if segment else 0)
    align = Align(
        options.model_copy(update={"policy": None}),
        division,
        {
            role: replace(each, items=union([]), clicked_items=union([]), digests={})
            for role, each in ledgers.items()
        },
        replace(outline.snapshot.for_measuring(), categories=None, item_groups=None),
        outline.item_ids,
        outline.listed_ids,
        known_items(outline) if "user_embeddings" in ledgers else (union([]), union([])),
        labels,
        spellings,
        offered,
    )
    partitions.divide(division)
    census = total(partitions.map(align, "aligning", advances=True))
    matches = check_inputs(read, ledgers, outline, census, options, notes)
    if segment:
        check_segments(segment, ledgers, outline, census, notes)
    if census.arms and options.experiment:
        check_arms(census.arms, labels[options.experiment.column], options.experiment, notes)
    provenance: Provenance = {"inputs": {}, "reading": read.accounts(), "id_matches": matches}
    if census.counts.get(SERVES_NEW_USERS):
        provenance["serves_new_users"] = True
    layout = log.layout if log else None
    return Dataset(
        outline,
        census,
        labels,
        frozenset(read.readings),
        layout,
        read.warnings() + notes.warnings,
        provenance,
        read.probes,
    )


@contextmanager
def _scratch(parent: Path | None) -> Iterator[Path]:
    keep_freed_memory()
    with TemporaryDirectory(prefix="recaudit-", dir=parent) as folder:
        try:
            yield Path(folder)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            where = (
                "the worker's scratch folder."
                if parent
                else f"{Path(folder).parent} or wherever TMPDIR says."
            )
            raise InputError(
                "scratch_full",
                f"The disk is full, and the audit's working files have been removed. It needs about "
                f"{SCRATCH_BYTES_A_ROW} bytes for each row of input, in {where}",
            ) from None
