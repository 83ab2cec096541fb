"""Compares two audits' probes one by one, where they asked the same questions."""

from collections.abc import Iterator

import pandas as pd

from recaudit.gate.audited import Audited, row_key
from recaudit.gate.comparison.changes import measured_change, reported_change
from recaudit.metrics.families.probes import OfProbes
from recaudit.metrics.registry import METRICS
from recaudit.report import outputs
from recaudit.report.changes import Change
from recaudit.report.probes import ATTRIBUTE
from recaudit.report.rows import MetricRow
from recaudit.stats import intervals

KEYS = ["metric", "attribute", "probe", "questions"]
LEAST_SHARED = 0.5
OTHER_QUESTIONS = (
    "The two audits' probes asked other questions, or a table of them is gone, so these changes have wider "
    "intervals. Ask the baseline's table again, with --questions."
)


def is_of_probes(name: str) -> bool:
    return isinstance(METRICS.get(name), OfProbes)


def probe_changes(current: Audited, baseline: Audited) -> Iterator[Change]:
    """Those that the two reports' rows alone would get wrong, or less exactly."""
    if not (current.report.probes and baseline.report.probes):
        return
    old, new = (side.table(outputs.PROBES, [*KEYS, "value"]) for side in (baseline, current))
    shared = None if old is None or new is None else old.merge(new, on=KEYS, suffixes=("_old", "_new"))
    rows = {row_key(row.name, row.group): row for row in current.report.metrics}
    for before in baseline.report.metrics:
        if not is_of_probes(before.name) or before.value is None:
            continue
        after = rows.get(row_key(before.name, before.group))
        if reason := _obstacle(before, after, current, baseline):
            cleared = dict.fromkeys(("change", "interval", "worsening"))
            yield reported_change(before, after, True).model_copy(
                update=cleared | {"status": "incomparable", "reason": reason}
            )
        elif after and after.value is not None and shared is not None:
            yield from _paired(before, after, shared)


def _obstacle(before: MetricRow, after: MetricRow | None, current: Audited, baseline: Audited) -> str | None:
    """Asking less must never be a way to pass."""
    if after is None:
        return "The baseline probed this, and this audit does not."
    if after.value is None:
        return None
    new, old = ((side.report.probes["k"], side.report.probes["depth"]) for side in (current, baseline))
    if new != old:
        return (
            f"Probes asked for lists of {new[0]} and {new[1]}, but of {old[0]} and {old[1]} in the baseline."
        )
    if after.n < LEAST_SHARED * before.n:
        return f"This audit has {after.n:,} probes of it, and the baseline {before.n:,}."
    return None


def _paired(before: MetricRow, after: MetricRow, shared: pd.DataFrame) -> Iterator[Change]:
    own = shared[shared["metric"] == after.name]
    own = own[own["attribute"] == after.group[ATTRIBUTE]] if after.group else own
    if len(own) < max(2, LEAST_SHARED * max(before.n, after.n)):
        return
    old, new = own["value_old"].to_numpy(), own["value_new"].to_numpy()
    estimate = intervals.mean if after.group else intervals.share
    change = intervals.around(float((new - old).mean()), new - old, intervals.unseen_users(new - old, 1.0))
    yield measured_change(
        after.name, after.group, estimate(old), estimate(new), change.interval, len(own), True
    )
