from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import delete, select

from recaudit_service.monitoring.alerts.breaches import forget_breaches
from recaudit_service.monitoring.alerts.states import set_monitor_alert
from recaudit_service.monitoring.alerts.tables import AlertKind
from recaudit_service.monitoring.monitors import runs
from recaudit_service.monitoring.monitors.manage import (
    MonitorRequest,
    add_monitor,
    monitor_columns,
    pause,
    resume,
)
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.bodies import Reply, documented_body, json_body
from recaudit_service.platform.fields import Text
from recaudit_service.platform.jobs import Status
from recaudit_service.platform.paging import Page, PageQuery, View, page
from recaudit_service.platform.problems import ApiError, Problem
from recaudit_service.platform.web import current_backend
from recaudit_service.series.versions import lock_model
from recaudit_service.tenancy.access import current_key, owned, resource

api = resource("monitors")
OWN_ALERTS: tuple[AlertKind, ...] = ("audit_failed", "audit_overdue", "no_new_snapshot")


class MonitorView(View):
    id: str
    model: str
    cron: str
    timezone: str
    options: dict[str, Any]
    policy: dict[str, Any] | None
    inputs: dict[str, Any]
    expected_period_seconds: int | None
    paused: bool
    next_run_at: datetime | None
    next_runs: list[datetime] = Field(description="The next five scheduled times; none while paused.")
    schedule_note: str | None = Field(description="Set if the schedule may not mean what it seems to.")
    created_at: datetime


class RunView(View):
    id: str
    status: Status = Field(description="A run has succeeded once its audit is queued.")
    scheduled_for: datetime | None
    audit: str | None = Field(validation_alias="audit_id")
    unchanged: bool = Field(
        description="Files, options and policy were as before, so `audit` is the last one."
    )
    error: Problem | None
    created_at: datetime


class MonitorPath(BaseModel):
    monitor_id: str


class MonitorQuery(PageQuery):
    model: Text | None = None


@api.post("/monitors", responses={201: MonitorView}, openapi_extensions=documented_body(MonitorRequest))
def create_monitor() -> Reply:
    """Audit a model on a schedule"""
    monitor = add_monitor(current_backend(), current_key().project_id, json_body(MonitorRequest))
    return MonitorView.of(monitor), 201, {"Location": f"/v1/monitors/{monitor.id}"}


@api.get("/monitors", responses={200: Page[MonitorView]})
def list_monitors(query: MonitorQuery) -> Reply:
    """List monitors"""
    equal = query.model_dump(include={"model"}, exclude_none=True)
    monitors = select(Monitor).filter_by(project_id=current_key().project_id, **equal)
    with current_backend().database.read() as session:
        return page(session, monitors, Monitor.id, query, MonitorView.of)


@api.get("/monitors/<monitor_id>", responses={200: MonitorView})
def get_monitor(path: MonitorPath) -> Reply:
    """Describe a monitor"""
    with current_backend().database.read() as session:
        return MonitorView.of(owned(session, Monitor, path.monitor_id))


@api.put(
    "/monitors/<monitor_id>", responses={200: MonitorView}, openapi_extensions=documented_body(MonitorRequest)
)
def replace_monitor(path: MonitorPath) -> Reply:
    """Replace a monitor's settings; it keeps its model, its alerts and whether it is paused"""
    columns = monitor_columns(current_backend(), current_key().project_id, json_body(MonitorRequest))
    with current_backend().database.write() as session:
        monitor = owned(session, Monitor, path.monitor_id, with_for_update=runs.LOCK)
        if columns["model"] != monitor.model:
            raise ApiError(409, "model_differs", "A monitor keeps its model. Create another for this one.")
        rescheduled = (columns["cron"], columns["timezone"]) != (monitor.cron, monitor.timezone)
        if (columns["inputs"], columns["options"]) != (monitor.inputs, monitor.options):
            monitor.seen_files = []
        for name, value in columns.items():
            setattr(monitor, name, value)
        if rescheduled and not monitor.paused:
            runs.schedule_next(monitor)
        return MonitorView.of(monitor)


@api.delete("/monitors/<monitor_id>", responses={204: None})
def delete_monitor(path: MonitorPath) -> Reply:
    """Delete a monitor and resolve its alerts; its audits stay"""
    with current_backend().database.write() as session:
        monitor = owned(session, Monitor, path.monitor_id)
        # Runs before the model, the order in which a failing run locks them.
        session.execute(delete(MonitorRun).filter_by(monitor_id=monitor.id))
        model = lock_model(session, monitor.project_id, monitor.model)
        for kind in OWN_ALERTS:
            set_monitor_alert(session, model, monitor.id, kind, None)
        forget_breaches(session, model, monitor.id)
        session.execute(delete(Monitor).filter_by(id=monitor.id))
    return "", 204


@api.post("/monitors/<monitor_id>/pause", responses={200: MonitorView})
def pause_monitor(path: MonitorPath) -> Reply:
    """Stop scheduled runs, and alerts about their absence"""
    return MonitorView.of(pause(current_backend(), current_key().project_id, path.monitor_id))


@api.post("/monitors/<monitor_id>/resume", responses={200: MonitorView})
def resume_monitor(path: MonitorPath) -> Reply:
    """Go on from the next scheduled time"""
    return MonitorView.of(resume(current_backend(), current_key().project_id, path.monitor_id))


@api.post("/monitors/<monitor_id>/run", responses={202: RunView})
def run_monitor(path: MonitorPath) -> Reply:
    """Run now, even if paused; the schedule is unchanged"""
    run = runs.run_now(current_backend(), current_key().project_id, path.monitor_id)
    return RunView.of(run), 202, {"Location": f"/v1/monitors/{run.monitor_id}/runs"}


@api.get("/monitors/<monitor_id>/runs", responses={200: Page[RunView]})
def list_monitor_runs(path: MonitorPath, query: PageQuery) -> Reply:
    """List a monitor's recent runs, newest first"""
    with current_backend().database.read() as session:
        found = select(MonitorRun).filter_by(monitor_id=owned(session, Monitor, path.monitor_id).id)
        return page(session, found, MonitorRun.id, query, RunView.of)
