from datetime import datetime
from functools import partial
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit_service.monitoring.monitors import runs
from recaudit_service.monitoring.monitors.backfill import BackfillRequest, backfill
from recaudit_service.monitoring.monitors.manage import (
    MonitorRequest,
    add_monitor,
    doubts_of,
    pause,
    remove,
    replace,
    resume,
)
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.bodies import Reply, documented_body, json_body
from recaudit_service.platform.fields import Text
from recaudit_service.platform.jobs import Status
from recaudit_service.platform.paging import Page, PageQuery, View, page
from recaudit_service.platform.problems import Problem
from recaudit_service.platform.web import current_backend, warn
from recaudit_service.tenancy.access import current_key, owned, resource
from recaudit_service.tenancy.approvals import require_approval
from recaudit_service.tenancy.events import Why

api = resource("monitors")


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
    warnings: list[str] = Field(
        [], description="Rules that its runs can never judge, or that cannot be meant."
    )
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


class Backfill(View):
    runs: list[RunView]


class MonitorPath(BaseModel):
    monitor_id: str


class MonitorQuery(PageQuery):
    model: Text | None = None


def _view(session: Session, monitor: Monitor) -> dict[str, Any]:
    return MonitorView.of(monitor) | {"warnings": doubts_of(session, monitor)}


def _saved(monitor: Monitor) -> dict[str, Any]:
    with current_backend().database.read() as session:
        view = _view(session, monitor)
    warn(view["warnings"])
    return view


@api.post("/monitors", responses={201: MonitorView}, openapi_extensions=documented_body(MonitorRequest))
def create_monitor() -> Reply:
    """Audit a model on a schedule"""
    monitor = add_monitor(current_backend(), current_key(), json_body(MonitorRequest))
    return _saved(monitor), 201, {"Location": f"/v1/monitors/{monitor.id}"}


@api.get("/monitors", responses={200: Page[MonitorView]})
def list_monitors(query: MonitorQuery) -> Reply:
    """List monitors"""
    equal = query.model_dump(include={"model"}, exclude_none=True)
    monitors = select(Monitor).filter_by(project_id=current_key().project_id, **equal)
    with current_backend().database.read() as session:
        return page(session, monitors, Monitor.id, query, partial(_view, session))


@api.get("/monitors/<monitor_id>", responses={200: MonitorView})
def get_monitor(path: MonitorPath) -> Reply:
    """Describe a monitor"""
    with current_backend().database.read() as session:
        return _view(session, owned(session, Monitor, path.monitor_id))


@api.put(
    "/monitors/<monitor_id>", responses={200: MonitorView}, openapi_extensions=documented_body(MonitorRequest)
)
def replace_monitor(path: MonitorPath, query: Why) -> Reply:
    """Replace a monitor's settings; it keeps its model, its alerts and whether it is paused"""
    body = json_body(MonitorRequest)
    return _saved(replace(current_backend(), current_key(), path.monitor_id, body, query.reason))


@api.delete("/monitors/<monitor_id>", responses={204: None})
def delete_monitor(path: MonitorPath, query: Why) -> Reply:
    """Delete a monitor and resolve its alerts; its audits stay"""
    remove(current_backend(), current_key(), path.monitor_id, query.reason)
    return "", 204


@api.post("/monitors/<monitor_id>/pause", responses={200: MonitorView})
def pause_monitor(path: MonitorPath, query: Why) -> Reply:
    """Stop scheduled runs, and alerts about their absence"""
    return _saved(pause(current_backend(), current_key(), path.monitor_id, query.reason))


@api.post("/monitors/<monitor_id>/resume", responses={200: MonitorView})
def resume_monitor(path: MonitorPath, query: Why) -> Reply:
    """Go on from the next scheduled time"""
    return _saved(resume(current_backend(), current_key(), path.monitor_id, query.reason))


@api.post("/monitors/<monitor_id>/run", responses={202: RunView})
def run_monitor(path: MonitorPath) -> Reply:
    """Run now, even if paused; the schedule is unchanged"""
    run = runs.run_now(current_backend(), current_key().project_id, path.monitor_id)
    return RunView.of(run), 202, {"Location": f"/v1/monitors/{run.monitor_id}/runs"}


@api.post(
    "/monitors/<monitor_id>/backfill",
    responses={202: Backfill},
    openapi_extensions=documented_body(BackfillRequest),
)
def backfill_monitor(path: MonitorPath) -> Reply:
    """Audit a rolling window for past scheduled times, with no alerts"""
    require_approval(current_key(), "A backfill")
    made = backfill(current_backend(), current_key().project_id, path.monitor_id, json_body(BackfillRequest))
    return {"runs": [RunView.of(run) for run in made]}, 202


@api.get("/monitors/<monitor_id>/runs", responses={200: Page[RunView]})
def list_monitor_runs(path: MonitorPath, query: PageQuery) -> Reply:
    """List a monitor's recent runs, newest first"""
    with current_backend().database.read() as session:
        found = select(MonitorRun).filter_by(monitor_id=owned(session, Monitor, path.monitor_id).id)
        return page(session, found, MonitorRun.id, query, RunView.of)
