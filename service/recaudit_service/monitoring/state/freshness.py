"""Whether a monitor can audit, and has new data to audit."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from cronsim import CronSimError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from recaudit.render.html.reading import in_words
from recaudit.render.html.wording import moment
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.causes import audit_ending, cause_of
from recaudit_service.monitoring.monitors.pulls import last_good_audit, last_new_data
from recaudit_service.monitoring.monitors.runs import unfinished_run
from recaudit_service.monitoring.monitors.schedule import SHORTEST_DEFAULT_PERIOD, default_period
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.monitoring.state.outcomes import outcome_of
from recaudit_service.monitoring.state.problems import Problem
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import Job
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.tables import SnapshotInput

# What the model itself writes. A catalogue or a table of users may rightly stay as it is.
MODEL_OUTPUTS = {
    "recommendations": "the lists",
    "item_embeddings": "the item vectors",
    "user_embeddings": "the user vectors",
    "impressions": "the log",
    "probes": "the answers to probes",
}
# A model is often trained weekly, though its ratings are exported daily.
LEAST_DEFAULT_FOR_A_SOURCE = timedelta(days=8)


@dataclass(frozen=True)
class Freshness:
    problems: list[Problem]
    holds_until: datetime
    """Until then, the clock alone adds no problem and no alert."""


def expected_period(monitor: Monitor) -> timedelta:
    if monitor.expected_period_seconds:
        return timedelta(seconds=monitor.expected_period_seconds)
    # A schedule that is no longer understood fails its runs, and must not hide that.
    with suppress(CronSimError):
        return default_period(monitor.cron)
    return SHORTEST_DEFAULT_PERIOD


def freshness_of(session: Session, monitor: Monitor) -> Freshness:
    time_now, period = now(), expected_period(monitor)
    problems = list(_failure(session, monitor))
    # A run that has yet to start cannot be overdue sooner.
    deadlines = [time_now + period]
    if run := unfinished_run(session, monitor):
        deadlines.append(due := run.created_at + period)
        if due < time_now:
            message = f"The audit due at {moment(run.created_at)} has not finished. Are workers running?"
            problems.append(Problem("audit_overdue", message, due, monitor.id))
    since = last_new_data(session, monitor)
    expected = {"": (since or monitor.watching_since) + period}
    changed = _outputs_changed(session, monitor)
    for_a_source = period if monitor.expected_period_seconds else max(period, LEAST_DEFAULT_FOR_A_SOURCE)
    expected |= {role: time + for_a_source for role, time in changed.items()}
    # A monitor that is new or has just been resumed gets a period to find data before it alerts.
    deadlines += [*expected.values(), alerts_from := monitor.watching_since + period]
    if late := {role: due for role, due in expected.items() if due < time_now}:
        stale = [] if "" in late else list(late)
        sentences = [
            f"The source of {MODEL_OUTPUTS[role]} is stale: it has not changed since {moment(changed[role])}."
            for role in stale
        ]
        problems.append(
            Problem(
                "no_new_snapshot",
                " ".join(sentences)
                or f"No new snapshot has come since {moment(since or monitor.created_at)}.",
                max(min(late.values()), alerts_from),
                monitor.id,
                details={"stale": stale} if stale else {},
                gist=dict.fromkeys(stale, 0),
                is_quiet=time_now <= alerts_from,
            )
        )
    return Freshness(problems, min(each for each in deadlines if each >= time_now))


def _outputs_changed(session: Session, monitor: Monitor) -> dict[str, datetime]:
    """When each last brought a new file. Files are stored by content, so an unchanged one keeps its date."""
    if not monitor.inputs or (audit := last_good_audit(session, monitor)) is None:
        return {}
    newest = select(SnapshotInput.role, func.max(File.created_at)).join(File).group_by(SnapshotInput.role)
    rows = session.execute(newest.where(SnapshotInput.snapshot_id == audit.snapshot_id))
    return {role: time for role, time in sorted(rows) if role in MODEL_OUTPUTS and role in monitor.inputs}


def _failure(session: Session, monitor: Monitor) -> Iterator[Problem]:
    """Of the last run that came to a result."""
    runs = select(MonitorRun, Audit).where(MonitorRun.monitor_id == monitor.id, ~MonitorRun.backfill)
    ended = runs.outerjoin(Audit, Audit.id == MonitorRun.audit_id).where(
        (MonitorRun.status == "failed") | Audit.status.in_(("succeeded", "failed"))
    )
    if (last := session.execute(ended.order_by(MonitorRun.id.desc()).limit(1)).first()) is None:
        return
    run, audit = last
    if run.error:
        yield _failed(monitor, f"The monitor could not start its audit. {in_words(run.error['detail'])}", run)
    elif audit.error:
        yield _failed(monitor, audit_ending(audit), audit, audit.id)
    elif audit.options.get("window") and not audit.accepted and outcome_of(session, audit).missing:
        message = " ".join(outcome_of(session, audit).missing)
        yield Problem(
            "audit_failed", message, audit.finished_at or now(), monitor.id, audit.id, gist=_gist(message)
        )


def _failed(monitor: Monitor, message: str, job: Job, audit_id: str | None = None) -> Problem:
    gist = _gist(cause_of(job.error or {}))
    return Problem(
        "audit_failed", message, job.finished_at or now(), monitor.id, audit_id, {"cause": min(gist)}, gist
    )


def _gist(cause: str) -> dict[str, float]:
    """The same for one fault on any day and any line: its words without their numbers."""
    return {re.sub(r"\d[\d,]*", "#", cause): 0}
