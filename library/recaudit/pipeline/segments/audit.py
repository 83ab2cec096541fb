"""Runs the ordinary audit of a snapshot once for each segment."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from recaudit.core.arrays import Bools
from recaudit.core.errors import InputError
from recaudit.core.progress import Progress, no_tick
from recaudit.core.sums import Sums, total
from recaudit.core.work import Runner
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.role_table import Role
from recaudit.pipeline.engines import Engine
from recaudit.pipeline.merge import measure_partitions
from recaudit.pipeline.options import Options
from recaudit.pipeline.partitions import OnePartition, Partitions
from recaudit.pipeline.plan import UserRows, user_rows
from recaudit.pipeline.segments.inputs import Label, Segmented, folded
from recaudit.pipeline.segments.members import InHand, Selection, as_if_alone
from recaudit.pipeline.segments.whole import Segment, whole_report
from recaudit.report.schema import Report

Users = tuple[Snapshot, Sums, Partitions]
Reader = Callable[[Sources, Options, Engine, Progress], AbstractContextManager[Users]]
NAMING: tuple[Role, ...] = ("recommendations", "users")
BY_USER: tuple[Role, ...] = ("recommendations", "ratings", "holdout")
NOT_FOR_SEGMENTS = ("sample_users", "remedies")


def audit_segments(
    sources: Sources,
    options: Options,
    folder: Path,
    scratch: Path,
    read: Reader,
    engine: Engine,
    progress: Progress,
    run: Runner,
) -> Report:
    """The inputs are read once or, if lists or ratings have the column, once for each segment."""
    for name in NOT_FOR_SEGMENTS:
        if getattr(options, name):
            message = (
                f"options.{name} does not go with options.split_by. Choose one segment with options.where."
            )
            raise InputError("invalid_options", message)
    progress("reading", 0.0)
    segmented = Segmented.of(sources, options, scratch, ("users", *BY_USER, "items"))
    own_options, labels = _within_a_segment(options), _segments(segmented)
    segments, filters, accounts = list[Segment](), None, list[Snapshot]()
    with ExitStack() as reading:
        for label in labels:
            wanted = _filters(segmented, label, filters)
            if wanted != filters:
                reading.close()
                chosen = segmented.only(segmented.whole_options, filters := wanted)
                group_by = [*own_options.group_by, segmented.column]
                update = {"read": chosen.read, "where": chosen.where, "group_by": group_by, "split_by": None}
                whole, _, partitions = reading.enter_context(
                    read(sources, options.model_copy(update=update), engine, progress)
                )
                accounts.append(_of_nobody(whole))
                # Workers keep one set of partitions an audit, so further readings stay on this machine.
                engine = engine if engine.always_splits else Engine(engine.scratch)
            divided = frozenset(role for role, kept in wanted.items() if kept == label)
            if not (found := _select(segmented, whole, partitions, label, divided, segments, progress)):
                continue
            (outline, census, members), place = found, scratch / f"segment-{len(segments)}"
            place.mkdir()
            with _naming(segmented.column, label):
                report, sums = measure_partitions(outline, census, members, own_options, place, progress, run)
            segments.append(Segment.of(label, outline, census, report, sums, place))
        if not segments:
            raise InputError(
                "missing_input", "options.split_by needs users who have lists, vectors or ratings."
            )
        return whole_report(segmented, accounts, segments, options, folder, progress, run)


def _of_nobody(snapshot: Snapshot) -> Snapshot:
    """It still shows which inputs there are, and in which columns every user's vector has 1."""
    if vectors := snapshot.user_vectors:
        count, ones = min(2, len(vectors.rows)), (vectors.values == 1).all(axis=(0, 1))
        vectors = Vectors(np.arange(count), np.tile(ones * 1.0, (count, 1, 1)))
    rows = {name: getattr(snapshot, name) for name in ("user_ids", "ratings", "holdout", "lists", "users")}
    emptied: UserRows = {name: None if each is None else each[:0].copy() for name, each in rows.items()}
    return replace(snapshot, **emptied, user_vectors=vectors)


def _segments(segmented: Segmented) -> list[Label]:
    """The null segment comes last, since it takes whoever is in no other."""
    if not (roles := [role for role in NAMING if role in segmented.labels]):
        message = (
            f"options.split_by names {segmented.column!r}, a column of neither recommendations nor users."
        )
        raise InputError("unknown_column", message)
    names: dict[Label, Label] = {}
    for role in roles:
        for label in sorted(filter(None, segmented.labels[role])):
            if not any(_is_left_out(segmented, each, label) for each in roles):
                names.setdefault(folded(label), label)
    return [*sorted(names.values(), key=str), None]


def _is_left_out(segmented: Segmented, role: Role, label: Label) -> bool:
    return folded(label) in map(folded, segmented.labels[role]) and not segmented.spellings(role, label)


def _filters(segmented: Segmented, label: Label, last: dict[Role, Label] | None) -> dict[Role, Label]:
    """The label to read of each role. Those who are in no segment have no rows under the last one."""
    return {
        role: last[role] if last and label is None and not segmented.spellings(role, None) else label
        for role in BY_USER
        if role in segmented.labels
    }


def _within_a_segment(options: Options) -> Options:
    entries = [entry if isinstance(entry, list) else [entry] for entry in options.group_by]
    if any(getattr(part, "column", None) == options.split_by for entry in entries for part in entry):
        raise InputError("invalid_group_by", f"The options split {options.split_by!r} in two different ways.")
    others = ([part for part in entry if part != options.split_by] for entry in entries)
    return options.model_copy(update={"group_by": list(filter(None, others)), "split_by": None})


def _select(
    segmented: Segmented,
    whole: Snapshot,
    partitions: Partitions,
    label: Label,
    divided: frozenset[str],
    earlier: list[Segment],
    progress: Progress,
) -> Users | None:
    """None if the segment has no users."""
    has_items = "items" not in segmented.labels or bool(segmented.spellings("items", label))
    outline, named = segmented.with_items(whole, label) if has_items else _with_any_item(whole, earlier)
    taken = np.concatenate([np.zeros(0, np.uint64), *(each.keys for each in earlier if label is None)])
    selection = Selection(
        replace(_of_nobody(outline), item_vectors=None), segmented.column, label, divided, taken
    )
    census = total(partitions.advance(selection, partial(progress, "grouping")))
    if not census["users"]:
        return None
    if label is not None and not has_items:
        raise segmented.lacking("items", label)
    outline, members = replace(outline, warnings=[]), InHand(partitions)
    if not isinstance(partitions, OnePartition):
        return outline, census, members
    snapshot = replace(outline, **next(members.answers(dict, no_tick)))
    is_stand_in = whole.lists is None and whole.item_vectors is None
    if is_stand_in and census["ratings"]:
        snapshot, counted, rows = as_if_alone(snapshot, named)
        return snapshot, census | counted, OnePartition(rows)
    if snapshot.lists is None and snapshot.user_vectors is None and (is_stand_in or whole.user_vectors):
        # Nobody here can be ranked for, which must show as users with no list.
        snapshot = replace(snapshot, lists=np.full((census["users"], 1), -1, np.int32))
    return snapshot, census, OnePartition(user_rows(snapshot))


def _with_any_item(whole: Snapshot, segments: list[Segment]) -> tuple[Snapshot, Bools]:
    """Users of no segment may be shown what any segment offers."""
    offered = [whole.item_ids.isin(each.offered) for each in segments]
    return replace(whole, catalog=np.any(offered, axis=0) if offered else whole.catalog), whole.catalog


@contextmanager
def _naming(column: str, label: Label) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.code, f"In the segment {column} = {label!r}: {error.message}") from None
