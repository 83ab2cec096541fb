"""A log's accessibility: which pairs of items, and of a user's interests, its lists hold."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from recaudit.accessibility.counts import Counts
from recaudit.accessibility.plan import Plan, plan_accessibility
from recaudit.accessibility.pool import pair_count
from recaudit.accessibility.section import Accessibility, finish_accessibility
from recaudit.accessibility.served import in_whole_users
from recaudit.core.arrays import Ints
from recaudit.core.notes import Notes
from recaudit.core.progress import no_tick
from recaudit.core.work import run_here
from recaudit.metrics.audience import Audience
from recaudit.pipeline.options import Options
from recaudit.report.rows import MetricRow
from recaudit.scoring.scorer import Scorer

LISTED = "accessibility_listed"


def plan_of(audience: Audience, options: Options, notes: Notes) -> Plan | None:
    own, popularity = Notes(), audience.profiles.popularity if audience.profiles else None
    plan = plan_accessibility(
        audience.snapshot,
        Scorer(0),
        popularity,
        options.accessibility,
        options.seed,
        own,
        no_tick,
        has_user_vectors=False,
        has_lists=True,
    )
    for skipped in own.skipped:
        needs_vectors = plan and skipped.section == "accessibility"
        reason = "Needs a model's snapshot for all but what lists show." if needs_vectors else skipped.reason
        notes.skip(skipped.section, reason)
    return plan


def pool_of(audience: Audience, options: Options, are_alone: bool, notes: Notes) -> Ints:
    """Empty if no pairs are examined. Rows that `are_alone` do not tell which items were shown together."""
    plan = plan_of(audience, options, notes)
    if are_alone:
        notes.skip(LISTED, "Needs a request_id in impressions, to tell which rows were one list.")
    return plan.counting.pool if plan and not are_alone else np.zeros(0, np.int64)


def listed_rows(counts: Counts, pool: Ints) -> list[MetricRow]:
    if not (pairs := pair_count(len(pool))):
        return []
    return [MetricRow(name=LISTED, subject="pairs", value=counts["listed"].nnz / pairs, n=pairs)]


def section_of(whole: Audience, pool: Ints, counts: Counts, options: Options, folder: Path) -> Accessibility:
    """It also writes the table of pairs."""
    plan = plan_of(whole, options, Notes())
    plan = plan and replace(plan, counting=plan.counting._replace(pool=pool))
    return finish_accessibility(
        plan, in_whole_users(counts), options.k, options.min_group_size, folder, no_tick, run_here
    )
