"""Each model's latest results, for Prometheus."""

import json
from collections.abc import Iterator
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from recaudit.gate.disclosure import FEWEST_USERS
from recaudit.report.rules import Verdict
from recaudit_service.audits.reports.tables import StoredMetric
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.tables import Alert
from recaudit_service.monitoring.state.model_state import Status, state_of
from recaudit_service.series.versions import models_of, series

MAX_SERIES_A_MODEL = 1000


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
    for model in session.scalars(models_of(project_id)).all():
        state = state_of(session, model)
        for status in get_args(Status):
            states.add_metric([model.name, status], status == state.status)
        if (audit := state.audit) is None:
            continue
        for name, group, value in _values(session, audit):
            values.add_metric([model.name, name, group], value)
        for verdict in get_args(Verdict) if audit.verdict or state.verdict else ():
            verdicts.add_metric([model.name, verdict], verdict == state.verdict)
        last = session.scalars(
            series(project_id, model.name).order_by(None).order_by(Audit.id.desc()).limit(1)
        ).one()
        successes.add_metric(
            [model.name], max(each.finished_at or each.created_at for each in (audit, last)).timestamp()
        )
    yield from (values, states, verdicts, successes, _alerts(session, project_id))


def _values(session: Session, audit: Audit) -> Iterator[tuple[str, str, float]]:
    rows = select(StoredMetric).where(StoredMetric.audit_id == audit.id, StoredMetric.value.is_not(None))
    of_users = select(StoredMetric.group_key).filter_by(audit_id=audit.id, subject="users")
    small = of_users.group_by(StoredMetric.group_key).having(func.max(StoredMetric.n) < FEWEST_USERS)
    has_enough = (StoredMetric.subject != "users") | (StoredMetric.n >= FEWEST_USERS)
    rows = rows.where(has_enough, (StoredMetric.group_key == "{}") | StoredMetric.group_key.not_in(small))
    # Overall rows first, then user groups, so that a thousand providers crowd out nothing else.
    rows = rows.order_by(
        StoredMetric.group_key != "{}", StoredMetric.subject != "users", StoredMetric.position
    )
    for row in session.scalars(rows.limit(MAX_SERIES_A_MODEL)):
        group = ",".join(f"{key}={label or ''}" for key, label in json.loads(row.group_key).items())
        yield row.name, group, row.value or 0.0


def _alerts(session: Session, project_id: str) -> Metric:
    gauge = GaugeMetricFamily("recaudit_alerts_firing", "Alerts that are firing.", labels=["model", "kind"])
    firing = select(Alert.model, Alert.kind, func.count()).filter_by(project_id=project_id, state="firing")
    for model, kind, count in session.execute(firing.group_by(Alert.model, Alert.kind)):
        gauge.add_metric([model, kind], count)
    return gauge
