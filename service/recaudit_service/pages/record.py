"""What is on record about a model: its event log, and the evidence for a reviewer."""

from flask import Response, render_template, request
from sqlalchemy import select

from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.evidence.archive import evidence_response
from recaudit_service.lifecycle.evidence.contents import EvidenceQuery
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.pages.access import guarded
from recaudit_service.pages.forms import filled_in
from recaudit_service.platform.fields import validated
from recaudit_service.platform.paging import PageQuery
from recaudit_service.platform.web import current_backend
from recaudit_service.series.versions import get_model
from recaudit_service.tenancy.access import current_key
from recaudit_service.tenancy.events import EventQuery, find_events

EVENTS_A_PAGE = 50
DAY_ENDS = {"since": "00:00:00", "until": "23:59:59.999999"}

pages = guarded("record")


@pages.get("/models/<name>/events")
def events(name: str) -> str:
    project_id, cursor = current_key().project_id, filled_in(PageQuery, request.args).cursor
    with current_backend().database.read() as session:
        model = get_model(session, project_id, name)
        found = find_events(session, project_id, EventQuery(model=name, limit=EVENTS_A_PAGE, cursor=cursor))
        named = {
            each
            for event in found["data"]
            for each in (event["subject"], *map(event["details"].get, ("replaced", "audit")))
        }
        own = {"project_id": project_id}
        audits = session.scalars(select(Audit).filter_by(**own).where(Audit.id.in_(named))).all()
        monitors = session.scalars(select(Monitor.id).filter_by(**own).where(Monitor.id.in_(named))).all()
    return render_template(
        "pages/model_events.html",
        model=model,
        events=found,
        audits={audit.id: audit for audit in audits},
        monitors=monitors,
    )


@pages.get("/models/<name>/evidence")
def evidence(name: str) -> Response:
    times = {end: f"{day}T{time}Z" for end, time in DAY_ENDS.items() if (day := request.args.get(end))}
    return evidence_response(
        current_backend(), current_key().project_id, name, validated(EvidenceQuery, times)
    )
