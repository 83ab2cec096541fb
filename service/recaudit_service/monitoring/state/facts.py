"""Loads all that models' states are worked out from, in as many queries for many models as for one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import ScalarSelect, Select, func, select
from sqlalchemy.orm import Session, defer

from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.tables import Outcome
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.monitoring.state.outcomes import live_audits, outcome_of
from recaudit_service.series.decision_tables import Waiver
from recaudit_service.series.versions import series
from recaudit_service.tenancy.events import Event
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.models import Model
from recaudit_service.uploads.snapshots.tables import Snapshot, SnapshotInput


@dataclass(frozen=True)
class MonitorFacts:
    """Backfills are left out of its audit and runs."""

    monitor: Monitor
    audit: Audit | None
    """Its succeeded audit of the newest version."""
    last_run: MonitorRun | None
    ended_run: MonitorRun | None
    """The last that came to a result."""
    newest_files: dict[str, datetime]
    """By role, in its last good audit. Files are stored by content, so an unchanged one keeps its date."""


@dataclass(frozen=True)
class Facts:
    model: Model
    newest: Audit | None
    """The newest version's last audit, judged or not."""
    live: Audit | None
    """The same, less backfills."""
    direct: Audit | None
    """The same, of the judged audits that no monitor made."""
    audited_snapshot_at: datetime | None
    newest_snapshot_at: datetime | None
    monitor_stopped_at: datetime | None
    monitors: dict[str, MonitorFacts]
    waivers: list[Waiver]
    """Those that have not ended, and those that a breach names."""
    audits: dict[str, Audit] = field(repr=False)
    """Each that the above or a breach names, unless it was deleted."""
    outcomes: dict[str, Outcome] = field(repr=False)


def facts_of(session: Session, models: Sequence[Model]) -> list[Facts]:
    """Of models of one project."""
    if not models:
        return []
    project_id, names = models[0].project_id, [model.name for model in models]
    of_models = _about_models().where(Model.project_id == project_id, Model.name.in_(names))
    by_model = {row.name: row for row in session.execute(of_models)}
    of_monitors = _about_monitors().where(Monitor.project_id == project_id, Monitor.model.in_(names))
    by_monitor = session.execute(of_monitors).all()
    runs = _by_id(session, MonitorRun, (key for row in by_monitor for key in (row.last_run, row.ended_run)))
    judged = [key for row in by_model.values() for key in (row.live, row.direct)]
    judged += [row.audit for row in by_monitor] + [run.audit_id for run in runs.values()]
    audits = _by_id(session, Audit, [*judged, *(row.newest for row in by_model.values())])
    outcomes = _outcomes(session, (audits[key] for key in judged if key in audits))
    breaches = [breach for outcome in outcomes.values() for breach in outcome.breaches]
    named = {key for breach in breaches for key in (breach["audit"], breach["since"]["audit"])}
    audits |= _by_id(session, Audit, named - audits.keys())
    waivers = _waivers(session, project_id, names, {breach["waived"] for breach in breaches} - {None})
    files = _newest_files(session, {row.snapshot for row in by_monitor if row.Monitor.inputs} - {None})
    monitors: dict[str, dict[str, MonitorFacts]] = defaultdict(dict)
    for monitor, audit, last_run, ended_run, snapshot in by_monitor:
        monitors[monitor.model][monitor.id] = MonitorFacts(
            monitor, audits.get(audit), runs.get(last_run), runs.get(ended_run), files[snapshot]
        )
    return [
        Facts(
            model,
            audits.get((row := by_model[model.name]).newest),
            audits.get(row.live),
            audits.get(row.direct),
            row.audited_snapshot_at,
            row.newest_snapshot_at,
            row.monitor_stopped_at,
            monitors[model.name],
            waivers[model.name],
            audits,
            outcomes,
        )
        for model in models
    ]


def first_of(rows: Select[Any], column: Any) -> ScalarSelect[Any]:
    """For each model or monitor of the enclosing query."""
    return rows.with_only_columns(column).limit(1).correlate(Model, Monitor).scalar_subquery()


@cache
def _about_models() -> Any:
    own: Any = Model.project_id, Model.name
    audits = series(*own)
    direct = audits.filter_by(monitor_id=None).where(Audit.verdict.is_not(None))
    snapshots = select(Snapshot).filter_by(project_id=Model.project_id, model=Model.name)
    stops = select(Event).filter_by(project_id=Model.project_id, model=Model.name)
    stops = stops.where(Event.type.in_(("monitor.paused", "monitor.deleted")))
    audited = select(Snapshot).where(Snapshot.id == first_of(audits, Audit.snapshot_id))
    return select(
        Model.name,
        first_of(audits, Audit.id).label("newest"),
        first_of(live_audits(*own), Audit.id).label("live"),
        first_of(direct, Audit.id).label("direct"),
        first_of(audited, Snapshot.created_at).label("audited_snapshot_at"),
        first_of(
            snapshots.order_by(Snapshot.data_as_of.desc(), Snapshot.id.desc()), Snapshot.created_at
        ).label("newest_snapshot_at"),
        first_of(stops.order_by(Event.id.desc()), Event.at).label("monitor_stopped_at"),
    )


@cache
def _about_monitors() -> Any:
    own: Any = Monitor.project_id, Monitor.model
    good = series(*own).filter_by(monitor_id=Monitor.id).order_by(None).order_by(Audit.id.desc())
    runs = select(MonitorRun).filter_by(monitor_id=Monitor.id, backfill=False).order_by(MonitorRun.id.desc())
    ended = runs.outerjoin(Audit, Audit.id == MonitorRun.audit_id).where(
        (MonitorRun.status == "failed") | Audit.status.in_(("succeeded", "failed"))
    )
    about = select(
        Monitor,
        first_of(live_audits(*own).filter_by(monitor_id=Monitor.id), Audit.id).label("audit"),
        first_of(runs, MonitorRun.id).label("last_run"),
        first_of(ended, MonitorRun.id).label("ended_run"),
        first_of(good, Audit.snapshot_id).label("snapshot"),
    )
    return about.options(defer(Monitor.seen_files)).order_by(Monitor.id)


def _by_id(session: Session, table: type[Audit | MonitorRun], ids: Iterable[str | None]) -> dict[str, Any]:
    wanted = set(ids) - {None}
    rows: Iterable[Any] = session.scalars(select(table).where(table.id.in_(wanted))) if wanted else ()
    return {row.id: row for row in rows}


def _outcomes(session: Session, audits: Iterable[Audit]) -> dict[str, Outcome]:
    succeeded = {audit.id: audit for audit in audits if audit.status == "succeeded"}
    stored = session.scalars(select(Outcome).where(Outcome.audit_id.in_(succeeded)))
    found = {outcome.audit_id: outcome for outcome in stored}
    return {key: found.get(key) or outcome_of(session, audit) for key, audit in succeeded.items()}


def _waivers(session: Session, project_id: str, names: list[str], named: set[str]) -> dict[str, list[Waiver]]:
    own = select(Waiver).where(Waiver.project_id == project_id, Waiver.model.in_(names))
    found = defaultdict(list)
    for waiver in (
        session.scalars(own.where(Waiver.ended_at.is_(None) | Waiver.id.in_(named))) if named else ()
    ):
        found[waiver.model].append(waiver)
    return found


def _newest_files(session: Session, snapshots: set[str]) -> dict[str, dict[str, datetime]]:
    part = SnapshotInput.snapshot_id, SnapshotInput.role
    newest = select(*part, func.max(File.created_at)).join(File).where(part[0].in_(snapshots))
    found: dict[str, dict[str, datetime]] = defaultdict(dict)
    for snapshot, role, time in session.execute(newest.group_by(*part).order_by(*part)) if snapshots else ():
        found[snapshot][role] = time
    return found
