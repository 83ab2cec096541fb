"""Adds, pauses and resumes monitors."""

from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import func, select

from recaudit.core.records import StrictModel
from recaudit.gate.policy import GivenPolicy
from recaudit.inputs.role_table import Role, check_roles
from recaudit.pipeline.options import Options, parse_options
from recaudit_service.monitoring.monitors import runs
from recaudit_service.monitoring.monitors.schedule import Cron, Zone
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.prefixes import uri_prefixes_of
from recaudit_service.uploads.snapshots.models import ensure_model
from recaudit_service.uploads.snapshots.requests import ModelName
from recaudit_service.uploads.snapshots.uris import UriSource, check_uri

MAX_MONITORS = 1000


class MonitorRequest(StrictModel):
    model: ModelName
    cron: Cron = Field(
        examples=["0 6 * * *"], description="A day of the month and a weekday together mean either of them."
    )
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


def monitor_columns(backend: Backend, project_id: str, body: MonitorRequest) -> dict[str, Any]:
    parse_options(body.options)
    if body.policy and body.options.policy:
        raise ApiError(422, "invalid_request", "Send policy or options.policy, not both.")
    if body.inputs:
        check_roles(set(body.inputs))
    prefixes = uri_prefixes_of(backend, project_id)
    for sources in body.inputs.values():
        for source in sources if isinstance(sources, list) else [sources]:
            check_uri(source.uri, prefixes)
    defaults: dict[str, Any] = {
        "timezone": body.timezone,
        "options": {},
        "policy": None,
        "inputs": {},
        "expected_period_seconds": None,
    }
    return defaults | body.model_dump(mode="json", exclude_unset=True)


def add_monitor(backend: Backend, project_id: str, body: MonitorRequest) -> Monitor:
    monitor = Monitor(id=new_id("mon"), project_id=project_id, **monitor_columns(backend, project_id, body))
    runs.schedule_next(monitor)
    with backend.database.write() as session:
        if (
            session.scalar(select(func.count()).where(Monitor.project_id == project_id)) or 0
        ) >= MAX_MONITORS:
            raise ApiError(409, "limit_exceeded", f"A project may have {MAX_MONITORS:,} monitors.")
        ensure_model(session, project_id, monitor.model)
        session.add(monitor)
    return monitor


def pause(backend: Backend, project_id: str, monitor_id: str) -> Monitor:
    with backend.database.write() as session:
        monitor = Monitor.of_project(session, project_id, monitor_id, with_for_update=runs.LOCK)
        monitor.next_run_at = None
    return monitor


def resume(backend: Backend, project_id: str, monitor_id: str) -> Monitor:
    with backend.database.write() as session:
        monitor = Monitor.of_project(session, project_id, monitor_id, with_for_update=runs.LOCK)
        if monitor.paused:
            monitor.watching_since = now()
            runs.schedule_next(monitor)
    return monitor
