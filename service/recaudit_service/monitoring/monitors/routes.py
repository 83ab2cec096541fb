from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field
from recaudit_service.uploads.snapshots.requests import ModelName
from recaudit_service.uploads.snapshots.uris import UriSource, check_uri
from sqlalchemy import delete, func, select

from recaudit.core.records import StrictModel
from recaudit.gate.policy import GivenPolicy
from recaudit.inputs.formats.sources import check_roles
from recaudit.inputs.options import Role
from recaudit.pipeline.options import Options, parse_options
from recaudit_service.monitoring.alerts.breaches import forget_breaches
from recaudit_service.monitoring.alerts.states import set_monitor_alert
from recaudit_service.monitoring.alerts.tables import AlertKind
from recaudit_service.monitoring.monitors import runs
from recaudit_service.monitoring.monitors.schedule import Cron, Zone
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.backend import current_backend
from recaudit_service.platform.bodies import Reply, Text, documented_body, json_body
from recaudit_service.platform.database import new_id
from recaudit_service.platform.jobs import Status
from recaudit_service.platform.paging import Page, PageQuery, View, page
from recaudit_service.platform.problems import ApiError, Problem
from recaudit_service.series.versions import ensure_model, lock_model
from recaudit_service.tenancy.access import current_key, owned, resource

api = resource("monitors")
MAX_MONITORS = 1000
OWN_ALERTS: tuple[AlertKind, ...] = ("audit_failed", "audit_overdue", "no_new_snapshot")


class MonitorRequest(StrictModel):
    model: ModelName
    cron: Cron = Field(examples=["0 6 * * *"])
    timezone: Zone = "UTC"
    options: Options = Options()
    policy: GivenPolicy | None = Field(None, description="Default: the model's policy.")
    inputs: dict[Role, UriSource | Annotated[list[UriSource], Field(min_length=1, max_length=100)]] = Field(
        {}, description="Pulled on each run. With none, a run audits the model's newest snapshot."
    )
    expected_period_seconds: int | None = Field(
        None,
        ge=1,
        le=10 * 366 * 86_400,
        description="Alert after this long with no new snapshot. Default: twice the longest pause of the "
        "schedule, and at least two days.",
    )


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
    created_at: datetime


class RunView(View):
    id: str
    status: Status = Field(description="A run has succeeded once its audit is queued.")
    scheduled_for: datetime | None
    audit: str | None = Field(validation_alias="audit_id")
    error: Problem | None
    created_at: datetime


class MonitorPath(BaseModel):
    monitor_id: str


class MonitorQuery(PageQuery):
    model: Text | None = None


def _columns(body: MonitorRequest) -> dict[str, Any]:
    parse_options(body.options)
    if body.policy and body.options.policy:
        raise ApiError(422, "invalid_request", "Send policy or options.policy, not both.")
    if body.inputs:
        check_roles(set(body.inputs))
    for sources in body.inputs.values():
        for source in sources if isinstance(sources, list) else [sources]:
            check_uri(source.uri, current_backend().settings.uri_prefixes)
    defaults: dict[str, Any] = {
        "timezone": body.timezone,
        "options": {},
        "policy": None,
        "inputs": {},
        "expected_period_seconds": None,
    }
    return defaults | body.model_dump(mode="json", exclude_unset=True)


def add_monitor(body: MonitorRequest) -> Monitor:
    project_id = current_key().project_id
    monitor = Monitor(id=new_id("mon"), project_id=project_id, **_columns(body))
    runs.schedule_next(monitor)
    with current_backend().database.write() as session:
        if (
            session.scalar(select(func.count()).where(Monitor.project_id == project_id)) or 0
        ) >= MAX_MONITORS:
            raise ApiError(409, "limit_exceeded", f"A project may have {MAX_MONITORS:,} monitors.")
        ensure_model(session, project_id, monitor.model)
        session.add(monitor)
    return monitor


@api.post("/monitors", responses={201: MonitorView}, openapi_extensions=documented_body(MonitorRequest))
def create_monitor() -> Reply:
    """Audit a model on a schedule"""
    monitor = add_monitor(json_body(MonitorRequest))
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
    columns = _columns(json_body(MonitorRequest))
    with current_backend().database.write() as session:
        monitor = owned(session, Monitor, path.monitor_id, with_for_update=runs.LOCK)
        if columns["model"] != monitor.model:
            raise ApiError(409, "model_differs", "A monitor keeps its model. Create another for this one.")
        rescheduled = (columns["cron"], columns["timezone"]) != (monitor.cron, monitor.timezone)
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
    with current_backend().database.write() as session:
        runs.pause(monitor := owned(session, Monitor, path.monitor_id, with_for_update=runs.LOCK))
    return MonitorView.of(monitor)


@api.post("/monitors/<monitor_id>/resume", responses={200: MonitorView})
def resume_monitor(path: MonitorPath) -> Reply:
    """Go on from the next scheduled time"""
    with current_backend().database.write() as session:
        runs.resume(monitor := owned(session, Monitor, path.monitor_id, with_for_update=runs.LOCK))
    return MonitorView.of(monitor)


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
