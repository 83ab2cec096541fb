"""How many users break a hard constraint on a share of their lists."""

import numpy as np
import pyarrow as pa

from recaudit.gate.audited import Audited
from recaudit.gate.judging.bounds import ROUNDING, Bound
from recaudit.gate.user_table import UserTable, label_columns, members_of
from recaudit.metrics.metric import UserShare
from recaudit.metrics.registry import METRICS
from recaudit.report.rules import Check


def with_breakers(bound: Bound, checks: list[Check], current: Audited) -> list[Check]:
    """A mean share does not tell how many users it comes from, but the per-user table does."""
    metric = METRICS[bound.rule.metric]
    wanted = [at for at, check in enumerate(checks) if check.result == "fail" and not check.reason]
    if not (bound.is_count and isinstance(metric, UserShare) and wanted and (table := UserTable.of(current))):
        return checks
    column, counts = metric.columns[0], dict.fromkeys(wanted, 0)
    labels = {name for at in wanted for key in checks[at].group for name in label_columns(table.columns, key)}
    for batch in table.batches({column, *labels}) if column in table.columns else ():
        breaks = np.abs(batch[column].to_numpy(zero_copy_only=False) - bound.limit) > ROUNDING
        rows = pa.Table.from_batches([batch]).filter(breaks)
        for at in wanted if len(rows) else ():
            counts[at] += int(members_of(rows, checks[at].group).sum())
    return [
        check.model_copy(update={"reason": f"{counts[at]:,} of {check.users:,} users break it."})
        # A sample's table, or one of users with several lists, may hold other users than the check does.
        if 0 < counts.get(at, 0) <= (check.users or 0)
        else check
        for at, check in enumerate(checks)
    ]
