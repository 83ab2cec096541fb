"""Collects what an audit dropped, assumed or could not do."""

from dataclasses import dataclass, field

from recaudit.core.records import Record

WarningCounts = dict[tuple[str, str], int]
"""By code and message, in which form the warnings of several partitions add up."""


class ReportWarning(Record):
    code: str
    message: str
    count: int


class Skipped(Record):
    section: str
    reason: str


@dataclass
class Notes:
    warnings: list[ReportWarning] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def warn(self, code: str, count: float, message: str) -> None:
        """Records a warning about `count` things, unless there are none."""
        if count:
            self.warnings.append(ReportWarning(code=code, message=message, count=int(count)))

    def skip(self, section: str, reason: str) -> None:
        self.skipped.append(Skipped(section=section, reason=reason))

    def counts(self) -> WarningCounts:
        counts: WarningCounts = {}
        for warning in self.warnings:
            key = warning.code, warning.message
            counts[key] = counts.get(key, 0) + warning.count
        return counts

    def add(self, counts: WarningCounts) -> None:
        for (code, message), count in counts.items():
            self.warn(code, count, message)
