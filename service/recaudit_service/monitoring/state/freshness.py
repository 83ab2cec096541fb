"""Whether a monitor can audit, and has new data to audit."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from cronsim import CronSimError

from recaudit.render.html.reading import in_words
from recaudit.render.html.wording import moment
from recaudit_service.monitoring.alerts.causes import audit_ending, cause_of
from recaudit_service.monitoring.monitors.schedule import SHORTEST_DEFAULT_PERIOD, default_period
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.monitoring.state.facts import Facts, MonitorFacts
from recaudit_service.monitoring.state.problems import Problem
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import UNFINISHED, Job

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


def freshness_of(facts: Facts, watched: MonitorFacts) -> Freshness:
    monitor = watched.monitor
    time_now, period = now(), expected_period(monitor)
    problems = list(_failure(facts, monitor, watched.ended_run))
    # A run that has yet to start cannot be overdue sooner.
    deadlines = [time_now + period]
    if (run := watched.last_run) and facts.audits.get(run.audit_id or "", run).status in UNFINISHED:
        deadlines.append(due := run.created_at + period)
        if due < time_now:
            message = f"The audit due at {moment(run.created_at)} has not finished. Are workers running?"
            problems.append(Problem("audit_overdue", message, due, monitor.id))
    since = (monitor.fresh_at or facts.audited_snapshot_at) if monitor.inputs else facts.newest_snapshot_at
    expected = {"": (since or monitor.watching_since) + period}
    outputs = MODEL_OUTPUTS.keys() & monitor.inputs.keys()
    changed = {role: time for role, time in watched.newest_files.items() if role in outputs}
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


def _failure(facts: Facts, monitor: Monitor, run: MonitorRun | None) -> Iterator[Problem]:
    if run and run.error:
        yield _failed(monitor, f"The monitor could not start its audit. {in_words(run.error['detail'])}", run)
    elif run is None or (audit := facts.audits.get(run.audit_id or "")) is None:
        return
    elif audit.error:
        yield _failed(monitor, audit_ending(audit), audit, audit.id)
    elif audit.options.get("window") and not audit.accepted and facts.outcomes[audit.id].missing:
        message = " ".join(facts.outcomes[audit.id].missing)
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
