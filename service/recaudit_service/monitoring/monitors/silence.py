"""Alerts when a monitor's snapshots or audits have stopped coming."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from recaudit_service.monitoring.alerts.states import set_monitor_alert
from recaudit_service.monitoring.alerts.tables import Alert, AlertKind
from recaudit_service.monitoring.monitors.pulls import last_new_data
from recaudit_service.monitoring.monitors.runs import unfinished_run
from recaudit_service.monitoring.monitors.schedule import default_period
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.containment import contained
from recaudit_service.platform.database import now
from recaudit_service.series.versions import lock_model

MINUTE = "%Y-%m-%d %H:%M UTC"


def expected_period(monitor: Monitor) -> timedelta:
    seconds = monitor.expected_period_seconds
    return timedelta(seconds=seconds) if seconds else default_period(monitor.cron)


def watch_for_silence(backend: Backend) -> None:
    """Looks without a lock, and takes one only where an alert must change."""
    with backend.database.read() as session:
        alerts = session.execute(
            select(Alert.monitor_id, Alert.kind, Alert.message).filter_by(state="firing")
        )
        firing = {(monitor_id, kind): message for monitor_id, kind, message in alerts}
        ids = session.scalars(select(Monitor.id)).all()
    for monitor_id in ids:
        with contained(monitor_id):
            with backend.database.read() as session:
                seen = session.get(Monitor, monitor_id, options=[defer(Monitor.seen_files)])
                troubles = _troubles(session, seen) if seen else {}
            if seen and any(trouble != firing.get((monitor_id, kind)) for kind, trouble in troubles.items()):
                _update_alerts(backend, seen)


def _update_alerts(backend: Backend, seen: Monitor) -> None:
    with backend.database.write() as session:
        model = lock_model(session, seen.project_id, seen.model)
        if monitor := session.get(Monitor, seen.id):
            for kind, trouble in _troubles(session, monitor).items():
                set_monitor_alert(session, model, monitor.id, kind, trouble)


def _troubles(session: Session, monitor: Monitor) -> dict[AlertKind, str | None]:
    troubles: dict[AlertKind, str | None] = {"no_new_snapshot": None, "audit_overdue": None}
    if monitor.paused:
        return troubles
    limit = now() - expected_period(monitor)
    since, run = last_new_data(session, monitor), unfinished_run(session, monitor)
    if monitor.watching_since < limit and (since is None or since < limit):
        troubles["no_new_snapshot"] = (
            f"No new snapshot has come since {since or monitor.created_at:{MINUTE}}."
        )
    if run and run.created_at < limit:
        troubles["audit_overdue"] = (
            f"The audit due at {run.created_at:{MINUTE}} has not finished. Are workers running?"
        )
    return troubles
