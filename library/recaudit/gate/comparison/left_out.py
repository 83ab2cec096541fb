"""A report keeps only the largest and worst served of many item groups. One that is not there is small."""

from collections import defaultdict
from collections.abc import Iterable

from recaudit.gate.audited import RowKey, row_key
from recaudit.gate.comparison.item_groups import DUE, SHARE
from recaudit.metrics.families.item_groups import MOST_GROUPS, MOST_OTHER_GROUPS
from recaudit.report.rows import Group, MetricRow
from recaudit.report.schema import Report


def item_key(group: Group, report: Report) -> str:
    """The key of an item group that is not its segment or arm."""
    options = report.provenance.get("options", {})
    scopes = options.get("split_by"), (options.get("experiment") or {}).get("column")
    return next((key for key in group if key not in scopes), "")


def left_out_shares(report: Report, wanted: Iterable[MetricRow]) -> dict[RowKey, MetricRow]:
    """For each wanted share that was left out, the most that it can be, if that is under half the wanted."""

    def siblings(group: Group) -> RowKey:
        return row_key("", group | {item_key(group, report): None})

    sizes = defaultdict[RowKey, dict[RowKey, float]](dict)
    for row in report.metrics:
        if row.name in (SHARE, DUE):
            own, key = sizes[siblings(row.group)], row_key(SHARE, row.group)
            own[key] = max(own.get(key, 0), row.value or 0)
    ranked = {shape: sorted(own.values(), reverse=True) for shape, own in sizes.items()}
    found = {}
    for row in wanted:
        shape, key = siblings(row.group), row_key(SHARE, row.group)
        most = MOST_GROUPS.get(item_key(row.group, report), MOST_OTHER_GROUPS)
        if row.name == SHARE and len(sizes[shape]) >= most and key not in sizes[shape]:
            ceiling = ranked[shape][most // 2 - 1]
            if 2 * ceiling < (row.value or 0):
                found[key] = row.model_copy(update={"value": ceiling, "interval": (0.0, ceiling)})
    return found
