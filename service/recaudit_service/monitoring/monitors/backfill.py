"""Fills a rolling monitor's history for past scheduled times."""

from datetime import timedelta

from sqlalchemy import select

from recaudit.core.records import StrictModel
from recaudit.inputs.window import Time
from recaudit_service.audits.submit import check_queue
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.rolling import rolling_window
from recaudit_service.monitoring.monitors.runs import LOCK
from recaudit_service.monitoring.monitors.schedule import next_run
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.jobs import UNFINISHED, publish
from recaudit_service.platform.problems import ApiError

MOST_RUNS = 400


class BackfillRequest(StrictModel):
    start: Time
    end: Time


def backfill(backend: Backend, project_id: str, monitor_id: str, body: BackfillRequest) -> list[MonitorRun]:
    """A run for each scheduled time from `start` to before `end` that has none under way or audited."""
    if not body.start < body.end <= now():
        raise ApiError(422, "invalid_request", "start must be before end, and end not in the future.")
    with backend.database.write() as session:
        monitor = Monitor.of_project(session, project_id, monitor_id, with_for_update=LOCK)
        if not rolling_window(monitor) or "impressions" not in monitor.inputs:
            message = "A backfill needs a monitor that pulls impressions, with options.window.last."
            raise ApiError(409, "not_rolling", message)
        check_queue(session, project_id, backend.settings)
        times, time = [], body.start - timedelta(microseconds=1)
        while (time := next_run(monitor.cron, monitor.timezone, time)) < body.end:
            times.append(time)
            if len(times) > MOST_RUNS:
                raise ApiError(422, "limit_exceeded", f"A backfill may cover {MOST_RUNS} scheduled times.")
        audited = select(Audit.data_as_of).filter_by(project_id=project_id, monitor_id=monitor.id)
        waiting = select(MonitorRun.scheduled_for).filter_by(monitor_id=monitor.id)
        done = {
            *session.scalars(audited.where(Audit.status.in_([*UNFINISHED, "succeeded"]))),
            *session.scalars(waiting.where(MonitorRun.status.in_(UNFINISHED))),
        }
        runs = [
            MonitorRun(
                id=new_id("run"),
                project_id=project_id,
                monitor_id=monitor.id,
                scheduled_for=time,
                backfill=True,
            )
            for time in times
            if time not in done
        ]
        session.add_all(runs)
    for run in runs:
        publish(backend, MonitorRun, run.id)
    return runs
