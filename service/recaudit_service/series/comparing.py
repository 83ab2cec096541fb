"""Compares stored audits."""

from functools import partial
from typing import BinaryIO

from recaudit.gate.comparison import SHOWN_PAIRS, Audited, compare
from recaudit.report.changes import Comparison
from recaudit_service.audits.reports.store import load_report, open_output
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.storage import Storage
from recaudit_service.series import tables  # noqa: F401


def stored(backend: Backend, audit: Audit) -> Audited:
    with backend.database.read() as session:
        return Audited(load_report(session, audit), partial(_table, backend.storage, audit))


def _table(storage: Storage, audit: Audit, name: str) -> BinaryIO | None:
    try:
        return open_output(storage, audit, name)
    except ApiError as error:
        if error.problem.status in (404, 410):
            return None
        raise


def compare_with(backend: Backend, current: Audited, baseline: Audit, pairs: int = SHOWN_PAIRS) -> Comparison:
    """Reads both audits' tables, so call it outside any write transaction."""
    comparison = compare(current, stored(backend, baseline), pairs)
    return comparison.model_copy(update={"baseline": baseline.id, "baseline_version": baseline.version})
