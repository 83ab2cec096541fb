"""Accepts a benchmark: all its audits are queued in one transaction, or none."""

from collections.abc import Collection

from pydantic import Field
from sqlalchemy import select

from recaudit.pipeline.options import Options
from recaudit.report.leaderboard import Leaderboard
from recaudit.studies.leaderboard import ALL_RECOMMENDERS, Recommenders, plan_leaderboard
from recaudit_service.audits.benchmarks.tables import Benchmark
from recaudit_service.audits.idempotency import request_digest
from recaudit_service.audits.submit import add_audit, check_queue, stored_snapshot
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id
from recaudit_service.platform.fields import Text
from recaudit_service.platform.jobs import publish
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.limits import lock_project
from recaudit_service.uploads.snapshots.create import accept_inputs, add_snapshot
from recaudit_service.uploads.snapshots.requests import SnapshotRequest

SERIES_SUFFIX = ":benchmark"
"""Keeps stand-ins, and inputs sent only to train them, from passing for versions of the model."""


class BenchmarkRequest(SnapshotRequest):
    snapshot: Text | None = Field(None, description="A stored snapshot, in place of inputs.")
    recommenders: Recommenders | None = Field(None, description="Default: all.")
    options: Options = Options()

    def plan(self, roles: Collection[str]) -> tuple[Leaderboard, list[Options]]:
        return plan_leaderboard(self.recommenders or ALL_RECOMMENDERS, roles, self.options)


def submit_benchmark(
    backend: Backend, project_id: str, body: BenchmarkRequest, idempotency_key: str | None
) -> Benchmark:
    if body.snapshot and body.inputs:
        raise ApiError(422, "invalid_request", "Send either snapshot or inputs, not both.")
    planned = None if body.snapshot else body.plan(body.inputs)
    inputs = [] if body.snapshot else accept_inputs(backend, project_id, body)
    digest = request_digest(body)
    replay = select(Benchmark).filter_by(project_id=project_id, idempotency_key=idempotency_key)
    with backend.database.write() as session:
        lock_project(session, project_id)
        if idempotency_key and (earlier := session.scalar(replay)):
            if earlier.request_digest != digest:
                detail = "This Idempotency-Key was used for a different benchmark."
                raise ApiError(422, "idempotency_key_reused", detail)
            return earlier
        if body.snapshot:
            snapshot = stored_snapshot(session, project_id, body.snapshot, body)
        else:
            apart = body.model_copy(update={"model": body.model + SERIES_SUFFIX})
            snapshot = add_snapshot(session, project_id, apart, inputs)
            snapshot.made_for_audit = True
        board, options = planned or body.plan(snapshot.inputs)
        check_queue(session, project_id, backend.settings, adding=len(options))
        benchmark = Benchmark(
            id=new_id("bch"),
            project_id=project_id,
            snapshot_id=snapshot.id,
            model=snapshot.model.removesuffix(SERIES_SUFFIX),
            version=snapshot.version,
            labels=snapshot.labels | body.labels,
            idempotency_key=idempotency_key,
            request_digest=digest,
        )
        audits = [add_audit(session, snapshot, one) for one in options]
        for audit, entry in zip(audits, board.entries, strict=True):
            audit.benchmark_id, audit.model = benchmark.id, benchmark.model + SERIES_SUFFIX
            audit.labels = benchmark.labels | {"recommender": entry.name}
        entries = [e.model_copy(update={"audit": a.id}) for e, a in zip(board.entries, audits, strict=True)]
        benchmark.plan = board.model_copy(update={"entries": entries}).model_dump(mode="json")
        session.add(benchmark)
    for audit in audits:
        if not publish(backend, Audit, audit.id):
            break  # The sweeper sends the rest once the broker is back.
    return benchmark
