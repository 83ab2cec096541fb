"""Users who had not signed up are left out of an audit, but not if its baseline served such users."""

from recaudit.gate.comparison.changes import reported_change
from recaudit.report.changes import Change
from recaudit.report.provenance import NOT_SIGNED_UP
from recaudit.report.schema import Report
from recaudit.stats.intervals import wilson

METRIC = "served_share"
REASON = "The baseline gave lists to users with no ratings, so those who are only in the holdout count here."


def with_unserved_newcomers(changes: list[Change], current: Report, baseline: Report) -> list[Change]:
    newcomers = sum(each.count for each in current.warnings if each.code == NOT_SIGNED_UP)
    if not (newcomers and baseline.provenance.get("serves_new_users")):
        return changes

    def recounted(change: Change) -> Change:
        row, users = current.metric(METRIC), current.data["users"]
        value, n = (row.value or 0.0) * users / (users + newcomers), round(row.n * (1 + newcomers / users))
        everyone = row.model_copy(update={"value": value, "interval": wilson(value, n), "n": n})
        return reported_change(baseline.metric(METRIC), everyone, True).model_copy(update={"reason": REASON})

    return [
        recounted(each) if each.name == METRIC and not each.group and each.status == "compared" else each
        for each in changes
    ]
