"""Monitors: their settings and runs, and the buttons that steer them."""

from collections.abc import Callable
from typing import Any
from zoneinfo import available_timezones

from flask import abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.inputs.role_table import ROLES
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.tables import Alert
from recaudit_service.monitoring.monitors.manage import add_monitor, doubts_of, pause, remove, replace, resume
from recaudit_service.monitoring.monitors.runs import last_run, run_now
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.pages.access import guarded
from recaudit_service.pages.forms import Faults, collecting, filled_in, row_id
from recaudit_service.pages.monitor_form import NEW, fields_of, requested_monitor
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.paging import PageQuery, page
from recaudit_service.platform.web import current_backend
from recaudit_service.series.versions import models_of, stored_policy
from recaudit_service.tenancy.access import current_key, owned, require_scope
from recaudit_service.tenancy.tables import ApiKey

MOST_MODELS = 1000
RUNS_A_PAGE = 20
ACTIONS: dict[str, Callable[[Backend, ApiKey, str], object]] = {
    "pause": pause,
    "resume": resume,
    "run": lambda backend, key, monitor_id: run_now(backend, key.project_id, monitor_id),
}
ZONES = sorted(available_timezones())

pages = guarded("monitor")


@pages.get("/monitors")
def index() -> str:
    with current_backend().database.read() as session:
        monitors = page(
            session,
            select(Monitor).filter_by(project_id=current_key().project_id),
            Monitor.id,
            filled_in(PageQuery, request.args),
            lambda monitor: _state(session, monitor),
        )
    return render_template("pages/monitors.html", monitors=monitors)


def _state(session: Session, monitor: Monitor) -> dict[str, Any]:
    firing = select(Alert).filter_by(project_id=monitor.project_id, monitor_id=monitor.id, state="firing")
    alerts = session.scalars(firing.filter_by(model=monitor.model)).all()
    return {"monitor": monitor, "alerts": alerts, **_with_audit(session, last_run(session, monitor))}


def _with_audit(session: Session, run: MonitorRun | None) -> dict[str, Any]:
    return {"run": run, "audit": session.get(Audit, run.audit_id) if run and run.audit_id else None}


@pages.route("/monitors/new", methods=["GET", "POST"])
def create() -> ResponseReturnValue:
    require_scope("write")
    if request.method != "POST":
        return _form(None, NEW | {"model": request.args.get("model", "")}, {})
    faults: Faults = {}
    monitor_id = row_id("mon")
    with collecting(faults):
        add_monitor(current_backend(), current_key(), requested_monitor(None), monitor_id)
        return redirect(url_for(".show", monitor_id=monitor_id), 303)
    return _form(None, request.form, faults), 422


@pages.route("/monitors/<monitor_id>/edit", methods=["GET", "POST"])
def edit(monitor_id: str) -> ResponseReturnValue:
    require_scope("write")
    with current_backend().database.read() as session:
        monitor = owned(session, Monitor, monitor_id)
    if request.method != "POST":
        return _form(monitor, fields_of(monitor), {})
    faults: Faults = {}
    with collecting(faults):
        replace(current_backend(), current_key(), monitor.id, requested_monitor(monitor))
        return redirect(url_for(".show", monitor_id=monitor.id), 303)
    return _form(monitor, request.form, faults), 422


def _form(monitor: Monitor | None, values: Any, faults: Faults) -> str:
    with current_backend().database.read() as session:
        models = [row.name for row in session.scalars(models_of(current_key().project_id).limit(MOST_MODELS))]
    choices = {"models": models, "roles": ROLES, "zones": ZONES}
    return render_template(
        "pages/monitor_form.html", monitor=monitor, values=values, faults=faults, **choices
    )


@pages.get("/monitors/<monitor_id>")
def show(monitor_id: str) -> str:
    query = filled_in(PageQuery, request.args).model_copy(update={"limit": RUNS_A_PAGE})
    with current_backend().database.read() as session:
        monitor = owned(session, Monitor, monitor_id)
        own_runs = select(MonitorRun).filter_by(monitor_id=monitor.id)
        runs = page(session, own_runs, MonitorRun.id, query, lambda run: _with_audit(session, run))
        state = _state(session, monitor)
        state["has_model_policy"] = bool(stored_policy(session, monitor.project_id, monitor.model))
        state["doubts"] = doubts_of(session, monitor)
    return render_template("pages/monitor.html", runs=runs, values=fields_of(monitor), roles=ROLES, **state)


@pages.post("/monitors/<monitor_id>")
def steer(monitor_id: str) -> ResponseReturnValue:
    action = ACTIONS.get(request.form.get("action", "")) or abort(400)
    action(current_backend(), current_key(), monitor_id)
    return redirect(url_for(".show", monitor_id=monitor_id), 303)


@pages.post("/monitors/<monitor_id>/delete")
def delete(monitor_id: str) -> ResponseReturnValue:
    remove(current_backend(), current_key(), monitor_id)
    return redirect(url_for(".index"), 303)
