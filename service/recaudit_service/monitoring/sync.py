"""Brings a model's alerts into line with its state, and tells webhooks what changed."""

import hashlib
from collections.abc import Callable
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from recaudit_service.monitoring.alerts.states import for_outside
from recaudit_service.monitoring.alerts.tables import Alert, Watch
from recaudit_service.monitoring.state.model_state import ModelState, StateView, state_of
from recaudit_service.monitoring.state.outcomes import store_outcomes_of_earlier_releases
from recaudit_service.monitoring.state.problems import Problem, subject_of
from recaudit_service.monitoring.webhooks.outbox import Event, announce
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.containment import contained
from recaudit_service.platform.database import new_id, now
from recaudit_service.series.versions import Decision, lock_model
from recaudit_service.tenancy.approvals import require_approval
from recaudit_service.tenancy.events import record
from recaudit_service.tenancy.tables import ApiKey
from recaudit_service.uploads.snapshots.models import Model
from recaudit_service.uploads.snapshots.tables import Snapshot

WORSE_AGAIN = 2


def sync_alerts(
    session: Session, model: Model, ended_by: Callable[[Alert], Decision | None] = lambda alert: None
) -> None:
    """Call it under the model's lock, so that each change is told once.

    `ended_by` says why an alert's problem is gone, if that is not because the model has recovered.
    """
    checked_at, state = now(), state_of(session, model)
    store_outcomes_of_earlier_releases(session)
    own = select(Alert).filter_by(project_id=model.project_id, model=model.name)
    firing = session.scalars(own.filter_by(state="firing").execution_options(populate_existing=True)).all()
    alerts = {_subject(alert): alert for alert in firing}
    problems = {_subject(problem): problem for problem in state.problems}
    for alert in firing:
        if _subject(alert) not in problems:
            _end(session, alert, state, ended_by(alert))
    for subject, problem in problems.items():
        if subject in alerts:
            _update(session, alerts[subject], problem, state)
            continue
        dismissed = own.filter_by(resolution="dismissed").where(Alert.resolved_at >= problem.found_at)
        if not problem.is_quiet and subject not in map(_subject, session.scalars(dismissed)):
            _fire(session, model, problem, state)
    watch = _watch(session, model)
    if watch.status not in (None, state.status):
        data = {"model": model.name, "audit": state.audit and state.audit.id, "message": state.summary}
        _announce(session, model.project_id, "model.state_changed", data, state)
    watch.status, watch.checked_at, watch.due_at = state.status, checked_at, state.holds_until


def check_soon(session: Session, model: Model) -> None:
    """Leaves the model to the scheduler. Call it under the model's lock."""
    _watch(session, model).due_at = now()


def check_due_models(backend: Backend) -> None:
    """Two queries, however many monitors there are, and then only the models that may have changed."""
    models = select(Watch.project_id, Watch.model)
    waiting = models.join(Alert, (Alert.project_id == Watch.project_id) & (Alert.model == Watch.model))
    waiting = waiting.where(Alert.state == "firing", Alert.kind == "no_new_snapshot")
    arrived = exists().where(Snapshot.project_id == Watch.project_id, Snapshot.model == Watch.model)
    with backend.database.read() as session:
        due = session.execute(models.where(Watch.due_at <= now())).all()
        fed = session.execute(waiting.where(arrived.where(Snapshot.created_at > Watch.checked_at))).all()
    for project_id, name in dict.fromkeys([*due, *fed]):
        with contained(f"{project_id}/{name}"), backend.database.write() as session:
            sync_alerts(session, lock_model(session, project_id, name))


def dismiss(session: Session, key: ApiKey, alert_id: str, reason: str | None = None) -> Alert:
    """Closes an alert by hand. The model's state stays as the facts make it."""
    alert = Alert.of_project(session, key.project_id, alert_id)
    require_approval(key, "Closing an alert")
    model = lock_model(session, alert.project_id, alert.model)
    session.refresh(alert)
    if alert.state == "firing":
        decision = Decision("It was closed by hand", key, reason)
        _end(session, alert, state_of(session, model), decision, by_hand=True)
        record(session, key, "alert.resolved", alert.id, model=alert.model, reason=reason, kind=alert.kind)
    return alert


def _watch(session: Session, model: Model) -> Watch:
    key = {"project_id": model.project_id, "model": model.name}
    if (watch := session.get(Watch, key, populate_existing=True)) is None:
        session.add(watch := Watch(**key, status="no_report"))
    return watch


def _subject(each: Alert | Problem) -> tuple[str, str | None]:
    return subject_of(each.kind, each.monitor_id, each.details)


def _fire(session: Session, model: Model, problem: Problem, state: ModelState) -> None:
    alert = Alert(id=new_id("alr"), project_id=model.project_id, model=model.name, kind=problem.kind)
    _describe(alert, problem)
    alert.told = _sizes(problem)
    session.add(alert)
    _tell(session, alert, "alert.firing", state)


def _update(session: Session, alert: Alert, problem: Problem, state: ModelState) -> None:
    """The alert always has the newest facts. Receivers hear only of other faults, or much worse ones."""
    _describe(alert, problem)
    sizes, told = _sizes(problem), alert.told
    if told is None:
        alert.told = sizes
    elif sizes.keys() != told.keys() or any(size > WORSE_AGAIN * told[key] for key, size in sizes.items()):
        alert.told = sizes
        _tell(session, alert, "alert.updated", state)


def _describe(alert: Alert, problem: Problem) -> None:
    # Labels come from uploads, and PostgreSQL stores no NUL.
    alert.message, alert.details = problem.message.replace("\0", " "), problem.details
    alert.monitor_id, alert.audit_id = problem.monitor_id, problem.audit_id


def _sizes(problem: Problem) -> dict[str, float]:
    """Under digests, since a group's label may be a user's id that an erasure has to find."""
    return {hashlib.sha256(key.encode()).hexdigest()[:16]: size for key, size in problem.gist.items()}


def _end(
    session: Session, alert: Alert, state: ModelState, decision: Decision | None, by_hand: bool = False
) -> None:
    alert.state, alert.resolved_at = "resolved", now()
    alert.resolution = "dismissed" if by_hand else "closed" if decision else "recovered"
    if decision:
        alert.resolved_by = decision.key.name if decision.key else None
        alert.reason = f"{decision.what}: {decision.reason}" if decision.reason else f"{decision.what}."
    _tell(session, alert, "alert.resolved", state)


def _tell(session: Session, alert: Alert, event: Event, state: ModelState) -> None:
    session.flush()
    _announce(session, alert.project_id, event, for_outside(alert), state)


def _announce(
    session: Session, project_id: str, event: Event, data: dict[str, Any], state: ModelState
) -> None:
    announce(
        session, project_id, event, f"alerts/{data['model']}", data | {"model_state": StateView.of(state)}
    )
