"""Each model's latest results, for Prometheus."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, get_args

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from recaudit.gate.disclosure import FEWEST_USERS
from recaudit.report.rules import Verdict
from recaudit_service.audits.reports.tables import StoredMetric
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.tables import Alert
from recaudit_service.monitoring.state.facts import first_of
from recaudit_service.monitoring.state.model_state import ModelState, Status, states_of
from recaudit_service.series.versions import models_of, series
from recaudit_service.uploads.snapshots.models import Model

MAX_SERIES_A_MODEL = 1000
MODELS_AT_ONCE = 500
Value = tuple[str, str, float]
"""A metric's name, its group as stored, and its value."""


def model_gauges(session: Session, project_id: str) -> Iterator[Metric]:
    values = GaugeMetricFamily(
        "recaudit_model_metric",
        "A metric of the model's newest audited version.",
        labels=["model", "metric", "group"],
    )
    verdicts = GaugeMetricFamily(
        "recaudit_model_verdict", "1 for the verdict that holds now.", labels=["model", "verdict"]
    )
    states = GaugeMetricFamily("recaudit_model_state", "1 for the model's state.", labels=["model", "state"])
    successes = GaugeMetricFamily(
        "recaudit_model_last_success_timestamp_seconds",
        "When an audit of the model last succeeded.",
        labels=["model"],
    )
    own: Any = Model.project_id, Model.name
    last = first_of(series(*own).order_by(None).order_by(Audit.id.desc()), Audit.finished_at)
    last_finished = dict(session.execute(models_of(project_id).with_only_columns(Model.name, last)).all())
    for name, state, rows in _states_with_values(session, project_id):
        for status in get_args(Status):
            states.add_metric([name, status], status == state.status)
        if (audit := state.audit) is None:
            continue
        for metric, group_key, value in rows:
            values.add_metric([name, metric, _group_label(group_key)], value)
        for verdict in get_args(Verdict) if audit.verdict or state.verdict else ():
            verdicts.add_metric([name, verdict], verdict == state.verdict)
        finished = audit.finished_at or audit.created_at
        successes.add_metric([name], max(finished, last_finished.get(name) or finished).timestamp())
    yield from (values, states, verdicts, successes, _alerts(session, project_id))


def _states_with_values(session: Session, project_id: str) -> Iterator[tuple[str, ModelState, list[Value]]]:
    models = session.scalars(models_of(project_id)).all()
    for start in range(0, len(models), MODELS_AT_ONCE):
        states = states_of(session, models[start : start + MODELS_AT_ONCE])
        values = _values(session, [state.audit.id for state in states.values() if state.audit])
        for name, state in states.items():
            yield name, state, values[state.audit.id] if state.audit else []


def _values(session: Session, audit_ids: list[str]) -> dict[str, list[Value]]:
    """By audit, less the figures for too few users."""
    users = func.max(case((StoredMetric.subject == "users", StoredMetric.n)))
    in_group = users.over(partition_by=(StoredMetric.audit_id, StoredMetric.group_key)).label("in_group")
    row = select(StoredMetric, in_group).where(StoredMetric.audit_id.in_(audit_ids)).subquery().c
    # Overall rows first, then user groups, so that a thousand providers crowd out nothing else.
    order = row.group_key != "{}", row.subject != "users", row.position
    place = func.row_number().over(partition_by=row.audit_id, order_by=order).label("place")
    shown = select(row.audit_id, row.name, row.group_key, row.value, place).where(
        row.value.is_not(None),
        (row.subject != "users") | (row.n >= FEWEST_USERS),
        (row.group_key == "{}") | row.in_group.is_(None) | (row.in_group >= FEWEST_USERS),
    )
    ranked = shown.subquery()
    found = defaultdict(list)
    for audit_id, name, group_key, value, _ in session.execute(
        select(ranked).where(ranked.c.place <= MAX_SERIES_A_MODEL)
    ):
        found[audit_id].append((name, group_key, value))
    return found


def _group_label(group_key: str) -> str:
    return ",".join(f"{key}={label or ''}" for key, label in json.loads(group_key).items())


def _alerts(session: Session, project_id: str) -> Metric:
    gauge = GaugeMetricFamily("recaudit_alerts_firing", "Alerts that are firing.", labels=["model", "kind"])
    firing = select(Alert.model, Alert.kind, func.count()).filter_by(project_id=project_id, state="firing")
    for model, kind, count in session.execute(firing.group_by(Alert.model, Alert.kind)):
        gauge.add_metric([model, kind], count)
    return gauge
