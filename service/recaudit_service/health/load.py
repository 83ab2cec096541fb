"""Metrics of the whole service's work. They name no project, model or audit."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate, groupby

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from recaudit_service.health.readiness import ROLES, live_hosts
from recaudit_service.health.tables import StageTime
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import job_kinds

BOUNDS = (0.1, 1.0, 10.0, 60.0, 300.0, 1800.0, 7200.0)
"""Stored rows refer to these by position."""


def record_stage_times(backend: Backend, seconds_by_stage: Mapping[str, float]) -> None:
    with backend.database.write() as session:
        for stage, seconds in sorted(seconds_by_stage.items()):
            row = {"stage": stage, "bucket": bisect_left(BOUNDS, seconds), "runs": 1, "seconds": seconds}
            added = {"runs": StageTime.runs + 1, "seconds": StageTime.seconds + seconds}
            insert = backend.database.upsert(StageTime).values(row)
            session.execute(insert.on_conflict_do_update(index_elements=["stage", "bucket"], set_=added))


def load_metrics(backend: Backend, session: Session) -> Iterator[Metric]:
    yield from _queues(session)
    yield _stage_times(session)
    hosts = GaugeMetricFamily("recaudit_live_hosts", "Hosts with a recent heartbeat.", labels=["role"])
    for role in ROLES:
        hosts.add_metric([role], len(live_hosts(backend, session, role)))
    yield hosts


def _queues(session: Session) -> Iterator[Metric]:
    queued = GaugeMetricFamily("recaudit_jobs_queued", "Jobs waiting for a worker.", labels=["kind"])
    running = GaugeMetricFamily("recaudit_jobs_running", "Jobs that a worker holds.", labels=["kind"])
    age = GaugeMetricFamily(
        "recaudit_oldest_queued_job_seconds", "Age of the oldest queued job.", labels=["kind"]
    )
    for kind in job_kinds():
        label = [kind.__name__.lower()]
        waiting = select(func.count(), func.min(kind.created_at)).where(kind.status == "queued")
        count, oldest = session.execute(waiting).one()
        queued.add_metric(label, count)
        age.add_metric(label, (now() - oldest).total_seconds() if count else 0)
        running.add_metric(label, session.scalar(select(func.count()).where(kind.status == "running")) or 0)
    yield from (queued, running, age)


def _stage_times(session: Session) -> Metric:
    family = HistogramMetricFamily(
        "recaudit_stage_seconds", "Time that jobs spent in a stage.", labels=["stage"]
    )
    names = [*map(str, BOUNDS), "+Inf"]
    for stage, group in groupby(
        session.scalars(select(StageTime).order_by(StageTime.stage)), lambda row: row.stage
    ):
        rows = {row.bucket: row for row in group}
        runs = accumulate(rows[bucket].runs if bucket in rows else 0 for bucket in range(len(names)))
        family.add_metric(
            [stage], list(zip(names, runs, strict=True)), sum(row.seconds for row in rows.values())
        )
    return family
