"""Models with their latest verdicts, and one model over time."""

import json

from flask import render_template, request, url_for
from markupsafe import Markup
from pydantic import BaseModel, Field
from sqlalchemy import select

from recaudit.gate.phrases import names_of
from recaudit.gate.policy import parse_policy
from recaudit.metrics.registry import METRICS
from recaudit.render.html.scopes import SIDE_BY_SIDE
from recaudit.report.schema import Report
from recaudit_service.audits.reports.store import group_key, load_report
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.tables import Alert
from recaudit_service.monitoring.state.model_state import state_of, states_of
from recaudit_service.monitoring.state.outcomes import failed_groups
from recaudit_service.pages.access import guarded
from recaudit_service.pages.drawn import trend_charts
from recaudit_service.pages.forms import filled_in
from recaudit_service.pages.trends import chart_data, groupings_to_chart, trend_of
from recaudit_service.platform.fields import Text
from recaudit_service.platform.web import current_backend
from recaudit_service.series.derived import Subject, derive
from recaudit_service.series.history import history_points
from recaudit_service.series.versions import distinct_versions, get_model, models_of, stored_policy
from recaudit_service.tenancy.access import current_key
from recaudit_service.uploads.snapshots.models import Model

PAGE_SIZE = 50
LISTED_METRICS = ("stereotyping", "delta_gap", "coverage")
MOST_ALERTS = 100
NO_GROUPS = "-"

pages = guarded("model")


class ModelsQuery(BaseModel):
    after: Text | None = None


class TrendQuery(BaseModel):
    metric: Text | None = None
    by: str | None = None
    group: Text | None = None
    versions: int = Field(30, ge=1, le=365)


@pages.get("/")
def index() -> str:
    project_id, after = current_key().project_id, filled_in(ModelsQuery, request.args).after
    following = models_of(project_id).where(Model.name > after) if after else models_of(project_id)
    firing = select(Alert).filter_by(project_id=project_id, state="firing").order_by(Alert.id)
    with current_backend().database.read() as session:
        models = session.scalars(following.limit(PAGE_SIZE + 1)).all()
        states = states_of(session, models[:PAGE_SIZE])
        points = history_points(
            session, [each.audit for each in states.values() if each.audit], LISTED_METRICS
        )
        alerts = session.scalars(firing.where(Alert.model.in_(states))).all()
    return render_template(
        "pages/models.html",
        states=states,
        site=(current_backend().settings.public_url or request.url_root).rstrip("/"),
        metrics=LISTED_METRICS,
        values={(point.audit, point.name): point.value for point in points},
        alerts={name: [alert for alert in alerts if alert.model == name] for name in states},
        next_after=models[PAGE_SIZE - 1].name if len(models) > PAGE_SIZE else None,
    )


@pages.get("/models/<name>")
def show(name: str) -> str:
    project_id, query = current_key().project_id, filled_in(TrendQuery, request.args)
    with current_backend().database.read() as session:
        model = get_model(session, project_id, name)
        is_only_a_warning = (Alert.state == "firing") & (Alert.kind == "policy_warned")
        firing_first = (
            select(Alert)
            .filter_by(project_id=project_id, model=name)
            .order_by(Alert.state, is_only_a_warning, Alert.id.desc())
        )
        alerts = session.scalars(firing_first.limit(MOST_ALERTS)).all()
        breaches = [each for alert in alerts for each in alert.details.get("breaches", ())]
        audits = session.scalars(distinct_versions(project_id, name).limit(query.versions)).all()[::-1]
        state = state_of(session, model)
        if (latest := state.audit) is None:
            return render_template("pages/model.html", model=model, state=state, alerts=alerts)
        report = load_report(session, latest)
        own_policy = latest.options.get("policy")
        policy = parse_policy(own_policy) if own_policy else stored_policy(session, project_id, name)
        rules = policy.rules if policy else []
        measured = [metric for metric in METRICS if any(row.name == metric for row in report.rows)]
        failing = [
            each["metric"] for problem in state.problems for each in problem.details.get("breaches", ())
        ]
        wanted = (
            [query.metric] if query.metric else [*failing, *SIDE_BY_SIDE, *(rule.metric for rule in rules)]
        )
        metrics = [metric for metric in dict.fromkeys(wanted) if metric in measured]
        groupings = groupings_to_chart(report, metrics, rules)
        by = query.by if query.by in (*groupings, NO_GROUPS) else next(iter(groupings), NO_GROUPS)
        keys = groupings.get(by)
        points = history_points(session, audits, metrics)
        points += history_points(session, audits, metrics, each=keys) if keys else []
        failed = failed_groups(session, audits)
        # A later audit of the same version may be drawn in place of the one that set off the alert.
        began = {each["since"]["audit"] for each in breaches if "since" in each}
        versions = set(session.scalars(select(Audit.snapshot_id).where(Audit.id.in_(began))))
    groups = {group_key(point.group): point.group for point in points if point.group}
    wanted_groups = [groups[query.group]] if query.group in groups else []
    trends = [trend_of(each, audits, points, rules, wanted_groups + failed[each]) for each in metrics]
    trends = [trend for trend in trends if trend.lines]
    alerted = {audit.id for audit in audits if audit.snapshot_id in versions}
    links = [url_for("audit_pages.show", audit_id=audit.id) for audit in audits]
    charts = [chart_data(trend, alerted) | {"links": links} for trend in trends]
    drawn = json.loads(derive(trend_charts, Subject(current_backend(), latest), charts=charts))
    return _with_names(
        report,
        "pages/model.html",
        model=model,
        audits=audits,
        alerts=alerts,
        state=state,
        latest=latest,
        groups=groups,
        query=query,
        measured=measured,
        groupings=groupings,
        by=by,
        trends=trends,
        alerted=alerted,
        definitions=METRICS,
        charts={trend.metric: Markup(chart) for trend, chart in zip(trends, drawn, strict=True)},
    )


def _with_names(report: Report, template: str, **context: object) -> str:
    with names_of(report):
        return render_template(template, **context)
