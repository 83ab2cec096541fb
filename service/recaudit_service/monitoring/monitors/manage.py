"""Adds, pauses and resumes monitors."""

from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from recaudit.core.records import StrictModel
from recaudit.gate.policy import GivenPolicy
from recaudit.inputs.role_table import Role, check_roles
from recaudit.pipeline.options import Options, parse_options
from recaudit_service.audits.policy_advice import doubts_about_runs
from recaudit_service.monitoring.monitors import runs
from recaudit_service.monitoring.monitors.schedule import Cron, Zone
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.problems import ApiError
from recaudit_service.series.versions import Decision, decided, lock_model
from recaudit_service.tenancy.approvals import require_approval
from recaudit_service.tenancy.events import EventType, record
from recaudit_service.tenancy.limits import lock_project
from recaudit_service.tenancy.prefixes import uri_prefixes_of
from recaudit_service.tenancy.tables import ApiKey
from recaudit_service.uploads.snapshots.models import Model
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


def doubts_of(session: Session, monitor: Monitor) -> list[str]:
    """About the policy that its runs get now, which may be the model's."""
    stored = select(Model.policy).filter_by(project_id=monitor.project_id, name=monitor.model)
    policy = monitor.policy or monitor.options.get("policy") or session.scalar(stored)
    return doubts_about_runs(policy, monitor.options, monitor.inputs)


def add_monitor(
    backend: Backend, key: ApiKey, body: MonitorRequest, monitor_id: str | None = None
) -> Monitor:
    """A form names its `monitor_id` beforehand, so that sending it twice makes one monitor."""
    project_id, columns = key.project_id, monitor_columns(backend, key.project_id, body)
    if columns["policy"] or columns["options"]:
        require_approval(key, "Giving a monitor its own policy or options")
    monitor = Monitor(id=monitor_id or new_id("mon"), project_id=project_id, **columns)
    runs.schedule_next(monitor)
    with backend.database.write() as session:
        lock_project(session, project_id)
        if monitor_id and session.get(Monitor, monitor_id):
            return Monitor.of_project(session, project_id, monitor_id)
        if (
            session.scalar(select(func.count()).where(Monitor.project_id == project_id)) or 0
        ) >= MAX_MONITORS:
            raise ApiError(409, "limit_exceeded", f"A project may have {MAX_MONITORS:,} monitors.")
        model = lock_model(session, project_id, monitor.model)
        session.add(monitor)
        _record(session, key, "monitor.created", monitor)
        decided(session, model, None)
    return monitor


def replace(
    backend: Backend, key: ApiKey, monitor_id: str, body: MonitorRequest, reason: str | None = None
) -> Monitor:
    columns = monitor_columns(backend, key.project_id, body)
    with backend.database.write() as session:
        model, monitor = _locked(session, key, monitor_id)
        require_approval(key, "Changing a monitor")
        if columns["model"] != monitor.model:
            raise ApiError(409, "model_differs", "A monitor keeps its model. Create another for this one.")
        changed = [name for name, value in columns.items() if value != getattr(monitor, name)]
        if {"inputs", "options"} & set(changed):
            monitor.seen_files = []
        for name in changed:
            setattr(monitor, name, columns[name])
        if {"cron", "timezone"} & set(changed) and not monitor.paused:
            runs.schedule_next(monitor)
        if changed:
            _record(session, key, "monitor.changed", monitor, reason, changed=changed)
            decided(session, model, Decision("Its monitor was changed", key, reason))
    return monitor


def remove(backend: Backend, key: ApiKey, monitor_id: str, reason: str | None = None) -> None:
    with backend.database.write() as session:
        monitor = Monitor.of_project(session, key.project_id, monitor_id)
        require_approval(key, "Deleting a monitor")
        # Runs before the model, the order in which a failing run locks them.
        session.execute(delete(MonitorRun).filter_by(monitor_id=monitor.id))
        model = lock_model(session, monitor.project_id, monitor.model)
        _record(session, key, "monitor.deleted", monitor, reason)
        session.execute(delete(Monitor).filter_by(id=monitor.id))
        decided(session, model, Decision("Its monitor was deleted", key, reason))


def pause(backend: Backend, key: ApiKey, monitor_id: str, reason: str | None = None) -> Monitor:
    with backend.database.write() as session:
        model, monitor = _locked(session, key, monitor_id)
        require_approval(key, "Pausing a monitor")
        if not monitor.paused:
            monitor.next_run_at = None
            _record(session, key, "monitor.paused", monitor, reason)
            decided(session, model, Decision("Its monitor was paused", key, reason))
    return monitor


def resume(backend: Backend, key: ApiKey, monitor_id: str, reason: str | None = None) -> Monitor:
    with backend.database.write() as session:
        model, monitor = _locked(session, key, monitor_id)
        if monitor.paused:
            # It may have been paused because its own policy or options are no longer wanted.
            require_approval(key, "Resuming a monitor")
            monitor.watching_since = now()
            runs.schedule_next(monitor)
            _record(session, key, "monitor.resumed", monitor, reason)
            decided(session, model, Decision("Its monitor was resumed", key, reason))
    return monitor


def _locked(session: Session, key: ApiKey, monitor_id: str) -> tuple[Model, Monitor]:
    """The model before its monitor, the order in which a finished audit locks them."""
    model = lock_model(session, key.project_id, Monitor.of_project(session, key.project_id, monitor_id).model)
    lock = {"with_for_update": runs.LOCK, "populate_existing": True}
    return model, Monitor.of_project(session, key.project_id, monitor_id, **lock)


def _record(
    session: Session, key: ApiKey, type: EventType, monitor: Monitor, reason: str | None = None, **more: Any
) -> None:
    """A monitor's own policy has no versions, so its events keep it."""
    policy = monitor.policy or monitor.options.get("policy")
    details = more | ({"policy": policy} if policy and type in ("monitor.created", "monitor.changed") else {})
    record(session, key, type, monitor.id, model=monitor.model, reason=reason, **details)
