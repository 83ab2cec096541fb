"""A report's rows as a DataFrame."""

from collections.abc import Sequence

import pandas as pd

from recaudit.report.outputs import GROUP_PREFIX
from recaudit.report.rows import MetricRow

COLUMNS = ["name", "subject", "group", "value", "low", "high", "n", "reason", "withheld"]


def frame_of(rows: Sequence[MetricRow]) -> pd.DataFrame:
    """`group` reads `key=label, …` and is empty for everyone. Each key also has a column of its own."""
    cells = [
        (
            row.name,
            row.subject,
            ", ".join(f"{key}={label or ''}" for key, label in row.group.items()),
            row.value,
            *(row.interval or (None, None)),
            row.n,
            row.reason,
            row.withheld,
        )
        for row in rows
    ]
    frame = pd.DataFrame(cells, columns=COLUMNS).astype(dict.fromkeys(("value", "low", "high"), float))
    return frame.join(pd.DataFrame([row.group for row in rows]).add_prefix(GROUP_PREFIX))
