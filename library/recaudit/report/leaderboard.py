"""Several recommenders' results on one split."""

from typing import Any, Literal

from pydantic import Field

from recaudit.core.records import Record
from recaudit.report.rows import Group, MetricRow


class Split(Record):
    source: Literal["ratings", "holdout"]
    holdout_share: float | None
    seed: int


class Entry(Record):
    name: str
    recommender: dict[str, Any] | None = Field(
        description="With all its parameters; null for your own model."
    )
    status: Literal["queued", "running", "succeeded", "failed", "cancelled", "skipped"]
    reason: str | None = Field(None, description="Why it has no metrics.")
    caveat: str | None = Field(None, description="Why a metric does not compare with the others'.")
    audit: str | None = None
    metrics: list[MetricRow] = []

    def value(self, metric: str, group: Group | None = None) -> float | None:
        return next(
            (row.value for row in self.metrics if (row.name, row.group) == (metric, group or {})), None
        )


class Leaderboard(Record):
    split: Split | None
    entries: list[Entry]

    def status(self) -> Literal["queued", "running", "succeeded", "failed", "cancelled"]:
        statuses = {entry.status for entry in self.entries}
        if statuses & {"queued", "running"}:
            return "queued" if statuses == {"queued"} else "running"
        if "failed" in statuses or statuses == {"skipped"}:
            return "failed"
        return "cancelled" if "cancelled" in statuses else "succeeded"
