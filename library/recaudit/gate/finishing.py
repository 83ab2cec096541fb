"""Completes a measured report from its tables."""

from pathlib import Path

from recaudit.gate.findings import find
from recaudit.report import outputs
from recaudit.report.schema import Report


def finish(report: Report, folder: Path) -> Report:
    """Adds what needs the whole per-user table in `folder`, then removes it unless it is to be kept."""
    report = report.model_copy(update={"findings": find(report)})
    if not report.provenance["options"]["store_user_rows"]:
        (folder / outputs.USERS).unlink(missing_ok=True)
    return report
