"""Two audits side by side."""

import json

from flask import render_template, request
from markupsafe import Markup
from sqlalchemy import select

from recaudit.render.html.summary import opening_of
from recaudit_service.audits.access import own_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.pages.access import guarded
from recaudit_service.pages.drawn import changes_section
from recaudit_service.platform.web import current_backend
from recaudit_service.series.comparing import stored
from recaudit_service.series.derived import Subject, derive
from recaudit_service.series.versions import default_baseline, earlier_versions, series

MOST_CHOICES = 50

pages = guarded("comparison")


@pages.get("/audits/<audit_id>/compare")
def compare(audit_id: str) -> str:
    backend, audit = current_backend(), own_audit(audit_id)
    current = stored(backend, audit)
    elsewhere = (
        select(Audit).filter_by(project_id=audit.project_id, status="succeeded").order_by(Audit.id.desc())
    )
    with backend.database.read() as session:
        candidates = [
            *session.scalars(series(audit.project_id, audit.model).limit(MOST_CHOICES)),
            *session.scalars(elsewhere.limit(MOST_CHOICES)),
        ]
        usual = default_baseline(session, audit) or session.scalar(earlier_versions(audit).limit(1))
    named = request.args.get("baseline")
    baseline = own_audit(named) if named else usual if usual and usual.id != audit.id else None
    choices = {other.id: other for other in [*candidates, baseline] if other and other.id != audit.id}
    if baseline is None:
        return render_template("pages/comparison.html", audit=audit, choices=choices)
    return render_template(
        "pages/comparison.html",
        audit=audit,
        choices=choices,
        baseline=baseline,
        sides=[
            ("Before", baseline, opening_of(stored(backend, baseline).report)),
            ("After", audit, opening_of(current.report)),
        ],
        changes=Markup(json.loads(derive(changes_section, Subject(backend, audit, baseline)))),
    )
