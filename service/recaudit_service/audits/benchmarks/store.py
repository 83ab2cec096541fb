"""Puts a leaderboard together from its audits."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.studies.leaderboard import Entry, Leaderboard
from recaudit_service.audits.benchmarks.tables import Benchmark
from recaudit_service.audits.reports.store import load_report
from recaudit_service.audits.tables import Audit


def load_leaderboard(session: Session, benchmark: Benchmark, metrics: bool = True) -> Leaderboard:
    audits = {
        audit.id: audit for audit in session.scalars(select(Audit).filter_by(benchmark_id=benchmark.id))
    }

    def current(entry: Entry) -> Entry:
        audit = audits.get(entry.audit or "")
        if audit is None:
            return entry.model_copy(
                update={"status": "cancelled", "reason": "Its audit was deleted.", "audit": None}
            )
        if audit.error:
            return entry.with_error(audit.error["code"], audit.error["detail"])
        if audit.status == "succeeded" and metrics:
            return entry.with_report(load_report(session, audit))
        return entry.model_copy(update={"status": audit.status})

    board = Leaderboard.model_validate(benchmark.plan)
    return board.model_copy(update={"entries": [current(entry) for entry in board.entries]})


def leaderboard_of(session: Session, audit: Audit) -> Leaderboard | None:
    """That of the benchmark that the audit is an entry of, else of its snapshot's newest."""
    same = {"id": audit.benchmark_id} if audit.benchmark_id else {"snapshot_id": audit.snapshot_id}
    benchmark = session.scalar(select(Benchmark).filter_by(**same).order_by(Benchmark.id.desc()).limit(1))
    return load_leaderboard(session, benchmark) if benchmark else None
