"""Chooses the items whose pairs are examined, in the whole catalogue and in each segment's."""

from dataclasses import replace

from recaudit.accessibility import plan as accessibility
from recaudit.core.notes import Notes
from recaudit.core.progress import no_tick
from recaudit.pipeline.aligning.dataset import Dataset
from recaudit.pipeline.aligning.partition import WHOLE
from recaudit.pipeline.planning.models import naming_segment
from recaudit.pipeline.planning.plan import Plan

LISTED = "accessibility_listed"


def plan_pairs(plan: Plan, dataset: Dataset, number: int, notes: Notes) -> accessibility.Plan | None:
    segment, own = plan.segments[number], Notes()
    snapshot, profiles = dataset.outline.snapshot_of(number), segment.audience.profiles
    scorer = segment.scorer.within(snapshot.catalog)
    with naming_segment(plan, number):
        pairs = accessibility.plan_accessibility(
            snapshot,
            scorer,
            profiles.popularity if profiles else None,
            plan.options.accessibility,
            plan.options.seed,
            own,
            no_tick,
            # Among all segments' items, a user's top 2 may be one that they cannot be shown.
            has_user_vectors=bool(scorer.vectors and scorer.vectors.users) and number in plan.measured,
            has_lists=segment.audience.has_lists,
        )
    notes.warnings += own.warnings
    for skipped in own.skipped:
        needs_vectors = dataset.log and pairs and skipped.section == "accessibility"
        notes.skip(
            skipped.section,
            "Needs a model's snapshot for all but what lists show." if needs_vectors else skipped.reason,
        )
    if dataset.log and dataset.log.are_alone and not dataset.log.are_lists:
        notes.skip(LISTED, "Needs a request_id in impressions, to tell which rows were one list.")
        return pairs and replace(pairs, counting=pairs.counting._replace(pool=pairs.counting.pool[:0]))
    return pairs


def with_pairs(
    plan: Plan, dataset: Dataset, notes: Notes
) -> tuple[Plan, dict[int, accessibility.Plan | None]]:
    """Also the plans of pairs, less those of segments with vectors, which together take much memory."""
    segments, kept, found = {}, {}, []
    for number, segment in plan.segments.items():
        pairs = plan_pairs(plan, dataset, number, own := Notes())
        audience = replace(segment.audience, fold_in=pairs.fold_in if pairs else None)
        segments[number] = replace(segment, audience=audience, counting=pairs.counting if pairs else None)
        found += [own] if number in plan.measured else []
        if number == WHOLE or not (pairs and pairs.scope):
            kept[number] = pairs
    notes.add(Notes([warning for each in found for warning in each.warnings]).counts())
    notes.skipped += [
        skipped for skipped in found[0].skipped if all(skipped in each.skipped for each in found)
    ]
    return replace(plan, segments=segments), kept
