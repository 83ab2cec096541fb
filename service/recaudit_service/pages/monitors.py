"""Monitors: their schedules and last runs, and the buttons that steer them."""

from collections.abc import Callable
from typing import Any

from flask import abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.pipeline.options import parse_options
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.tables import Alert
from recaudit_service.monitoring.monitors.manage import MonitorRequest, add_monitor, pause, resume
from recaudit_service.monitoring.monitors.runs import last_run, run_now
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.pages.access import guarded
from recaudit_service.pages.forms import filled_in
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.paging import PageQuery, page
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.series.versions import latest_audit, models_of
from recaudit_service.tenancy.access import current_key
from recaudit_service.tenancy.tables import ApiKey

MOST_MODELS = 1000
ACTIONS: dict[str, Callable[[Backend, ApiKey, str], object]] = {
    "pause": pause,
    "resume": resume,
    "run": lambda backend, key, monitor_id: run_now(backend, key.project_id, monitor_id),
}

pages = guarded("monitor")


@pages.get("/monitors")
def index(error: str | None = None) -> str:
    project_id = current_key().project_id
    with current_backend().database.read() as session:
        monitors = page(
            session,
            select(Monitor).filter_by(project_id=project_id),
            Monitor.id,
            filled_in(PageQuery, request.args),
            lambda monitor: _state(session, monitor),
        )
        models = [model.name for model in session.scalars(models_of(project_id).limit(MOST_MODELS))]
    return render_template("pages/monitors.html", monitors=monitors, models=models, error=error)


def _state(session: Session, monitor: Monitor) -> dict[str, Any]:
    run = last_run(session, monitor)
    audit = session.get(Audit, run.audit_id) if run and run.audit_id else None
    firing = select(Alert).filter_by(project_id=monitor.project_id, monitor_id=monitor.id, state="firing")
    alerts = session.scalars(firing.filter_by(model=monitor.model)).all()
    return {"monitor": monitor, "run": run, "audit": audit, "alerts": alerts}


@pages.post("/monitors")
def create() -> ResponseReturnValue:
    """The monitor audits as the model's newest audit did, so that their reports stay comparable."""
    try:
        body = filled_in(MonitorRequest, request.form)
        with current_backend().database.read() as session:
            newest = latest_audit(session, current_key().project_id, body.model)
        add_monitor(
            current_backend(),
            current_key(),
            body.model_copy(update={"options": parse_options(newest.options if newest else None)}),
        )
    except ApiError as error:
        return index(str(error)), error.problem.status
    return redirect(url_for(".index"), 303)


@pages.post("/monitors/<monitor_id>")
def steer(monitor_id: str) -> ResponseReturnValue:
    action = ACTIONS.get(request.form.get("action", "")) or abort(400)
    action(current_backend(), current_key(), monitor_id)
    return redirect(url_for(".index"), 303)
