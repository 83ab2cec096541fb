from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.report.leaderboard import Entry, Split
from recaudit_service.audits.benchmarks.store import load_leaderboard, locked_audits
from recaudit_service.audits.benchmarks.submit import BenchmarkRequest, submit_benchmark
from recaudit_service.audits.benchmarks.tables import Benchmark
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.fields import Text
from recaudit_service.platform.jobs import UNFINISHED, Status
from recaudit_service.platform.paging import Page, PageQuery, page
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key, owned, resource
from recaudit_service.uploads.snapshots.forms import documented_request, read_request

api = resource("benchmarks")


class BenchmarkSummary(BaseModel):
    id: str
    status: Status = Field(description="Once all entries have ended, failed if any did.")
    snapshot: str
    model: str
    version: str | None
    labels: dict[str, str]
    created_at: datetime


class BenchmarkView(BenchmarkSummary):
    split: Split | None
    entries: list[Entry]


class BenchmarkPath(BaseModel):
    benchmark_id: str


class BenchmarkIdempotency(BaseModel):
    key: Text | None = Field(
        None, alias="Idempotency-Key", description="A repeat returns the first benchmark."
    )


class BenchmarkQuery(PageQuery):
    model: Text | None = None


def _view(
    session: Session, benchmark: Benchmark, kind: type[BenchmarkSummary] = BenchmarkView
) -> dict[str, Any]:
    board = load_leaderboard(session, benchmark, metrics=kind is BenchmarkView)
    stored = {name: getattr(benchmark, name) for name in ("id", "model", "version", "labels", "created_at")}
    view = kind(**stored, **dict(board), status=board.status(), snapshot=benchmark.snapshot_id)
    return view.model_dump(mode="json")


@api.post(
    "/benchmarks", responses={202: BenchmarkView}, openapi_extensions=documented_request(BenchmarkRequest)
)
def create_benchmark(header: BenchmarkIdempotency) -> Reply:
    """Audit several recommenders, and your own model if it is sent, on one split"""
    backend = current_backend()
    benchmark = submit_benchmark(
        backend, current_key().project_id, read_request(BenchmarkRequest), header.key
    )
    with backend.database.read() as session:
        return _view(session, benchmark), 202, {"Location": f"/v1/benchmarks/{benchmark.id}"}


@api.get("/benchmarks", responses={200: Page[BenchmarkSummary]})
def list_benchmarks(query: BenchmarkQuery) -> Reply:
    """List benchmarks, newest first"""
    equal = query.model_dump(include={"model"}, exclude_none=True)
    benchmarks = select(Benchmark).filter_by(project_id=current_key().project_id, **equal)
    with current_backend().database.read() as session:
        return page(
            session, benchmarks, Benchmark.id, query, lambda row: _view(session, row, BenchmarkSummary)
        )


@api.get("/benchmarks/<benchmark_id>", responses={200: BenchmarkView})
def get_benchmark(path: BenchmarkPath) -> Reply:
    """Get the leaderboard, with the entries that have finished so far"""
    with current_backend().database.read() as session:
        return _view(session, owned(session, Benchmark, path.benchmark_id))


@api.post("/benchmarks/<benchmark_id>/cancel", responses={200: BenchmarkView})
def cancel_benchmark(path: BenchmarkPath) -> Reply:
    """Cancel the entries that have not finished"""
    with current_backend().database.write() as session:
        benchmark = owned(session, Benchmark, path.benchmark_id)
        for audit in locked_audits(session, benchmark):
            if audit.status in UNFINISHED:
                audit.settle(session, "cancelled")
        return _view(session, benchmark)
