"""Compares stored audits."""

from functools import partial
from typing import BinaryIO

from sqlalchemy.exc import NoResultFound

from recaudit.gate.comparison import SHOWN_PAIRS, Audited, compare
from recaudit.report.changes import Comparison
from recaudit_service.audits.reports.store import load_report, open_output
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.storage import Storage
from recaudit_service.series.derived import Subject


def stored(backend: Backend, audit: Audit) -> Audited:
    with backend.database.read() as session:
        try:
            tables = partial(_table, backend.storage, audit)
            return Audited(load_report(session, audit), tables, is_scheduled=audit.monitor_id is not None)
        except NoResultFound:
            raise Audit.absence(session, audit.project_id, audit.id) from None


def _table(storage: Storage, audit: Audit, name: str) -> BinaryIO | None:
    try:
        return open_output(storage, audit, name)
    except ApiError as error:
        if error.problem.status in (404, 410):
            return None
        raise


def compare_with(backend: Backend, current: Audited, baseline: Audit, pairs: int = SHOWN_PAIRS) -> Comparison:
    """Reads both audits' tables, so call it outside any write transaction."""
    try:
        comparison = compare(current, stored(backend, baseline), pairs)
    finally:
        # Tables that went with a deleted baseline must not pass for tables that were never kept.
        with backend.database.read() as session:
            if session.get(Audit, baseline.id) is None:
                raise ApiError(404, "baseline_removed", f"The baseline {baseline.id} has been deleted.")
    return comparison.model_copy(update={"baseline": baseline.id, "baseline_version": baseline.version})


def comparison_of(subject: Subject, pairs: int = SHOWN_PAIRS) -> Comparison:
    """The report's own if that is the one asked for."""
    assert subject.baseline
    current = stored(subject.backend, subject.audit)
    saved = current.report.comparison
    if saved and saved.baseline == subject.baseline.id and pairs == SHOWN_PAIRS:
        return saved
    return compare_with(subject.backend, current, subject.baseline, pairs)


def comparison_json(subject: Subject, pairs: int) -> str:
    return comparison_of(subject, pairs).model_dump_json()
