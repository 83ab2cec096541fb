"""Alerts when a monitor's snapshots or audits have stopped coming."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit_service.monitoring.alerts.states import set_monitor_alert
from recaudit_service.monitoring.alerts.tables import Alert, AlertKind
from recaudit_service.monitoring.monitors.runs import unfinished_run
from recaudit_service.monitoring.monitors.schedule import default_period
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import now
from recaudit_service.series.versions import lock_model, newest_snapshot

MINUTE = "%Y-%m-%d %H:%M UTC"


def expected_period(monitor: Monitor) -> timedelta:
    seconds = monitor.expected_period_seconds
    return timedelta(seconds=seconds) if seconds else default_period(monitor.cron)


def watch_for_silence(backend: Backend) -> None:
    """Looks without a lock, and takes one only where an alert must change."""
    with backend.database.read() as session:
        alerts = session.execute(select(Alert.monitor_id, Alert.kind).filter_by(state="firing"))
        firing = {(monitor_id, kind) for monitor_id, kind in alerts}
        changed = [
            monitor
            for monitor in session.scalars(select(Monitor)).all()
            if any(
                bool(trouble) != ((monitor.id, kind) in firing)
                for kind, trouble in _troubles(session, monitor).items()
            )
        ]
    for seen in changed:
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
    snapshot, run = (
        newest_snapshot(session, monitor.project_id, monitor.model),
        unfinished_run(session, monitor),
    )
    if monitor.watching_since < limit and (snapshot is None or snapshot.created_at < limit):
        since = snapshot.created_at if snapshot else monitor.created_at
        troubles["no_new_snapshot"] = f"No new snapshot has come since {since:{MINUTE}}."
    if run and run.created_at < limit:
        troubles["audit_overdue"] = (
            f"The audit due at {run.created_at:{MINUTE}} has not finished. Are workers running?"
        )
    return troubles
