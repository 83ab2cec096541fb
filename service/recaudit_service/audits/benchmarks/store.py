"""Puts a leaderboard together from its audits."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.report.leaderboard import Entry, Leaderboard
from recaudit.studies.leaderboard import with_error, with_report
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
            return with_error(entry, audit.error["code"], audit.error["detail"])
        if audit.status == "succeeded" and metrics:
            return with_report(entry, load_report(session, audit))
        return entry.model_copy(update={"status": audit.status})

    board = Leaderboard.model_validate(benchmark.plan)
    return board.model_copy(update={"entries": [current(entry) for entry in board.entries]})


def leaderboard_of(session: Session, audit: Audit) -> Leaderboard | None:
    """That of the benchmark that the audit is an entry of, else of its snapshot's newest."""
    same = {"id": audit.benchmark_id} if audit.benchmark_id else {"snapshot_id": audit.snapshot_id}
    benchmark = session.scalar(select(Benchmark).filter_by(**same).order_by(Benchmark.id.desc()).limit(1))
    return load_leaderboard(session, benchmark) if benchmark else None


def locked_audits(session: Session, benchmark: Benchmark) -> Sequence[Audit]:
    audits = select(Audit).filter_by(benchmark_id=benchmark.id).order_by(Audit.id)
    return session.scalars(audits.with_for_update(of=Audit)).all()
