"""Two audits side by side."""

import json

from flask import render_template, request
from markupsafe import Markup

from recaudit.render.html.summary import opening_of
from recaudit_service.audits.access import own_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.pages.access import guarded
from recaudit_service.pages.drawn import changes_section
from recaudit_service.pages.version_choices import baseline_choices
from recaudit_service.platform.web import current_backend
from recaudit_service.series.comparing import stored
from recaudit_service.series.derived import Subject, derive
from recaudit_service.series.versions import default_baseline, earlier_versions
from recaudit_service.tenancy.access import owned

pages = guarded("comparison")


@pages.get("/audits/<audit_id>/compare")
def compare(audit_id: str) -> str:
    backend, audit = current_backend(), own_audit(audit_id)
    current = stored(backend, audit)
    named = request.args.get("baseline")
    with backend.database.read() as session:
        usual = default_baseline(session, audit) or session.scalar(earlier_versions(audit).limit(1))
        baseline = (
            owned(session, Audit, named) if named else usual if usual and usual.id != audit.id else None
        )
        choices = baseline_choices(session, audit.project_id, audit.model, baseline)
    choices.pop(audit.id, None)
    if baseline is None:
        return render_template("pages/comparison.html", audit=audit, choices=choices)
    changes = json.loads(derive(changes_section, Subject(backend, audit, baseline)))
    return render_template(
        "pages/comparison.html",
        audit=audit,
        choices=choices,
        baseline=baseline,
        sides=[
            ("Before", baseline, opening_of(stored(backend, baseline).report)),
            ("After", audit, opening_of(current.report)),
        ],
        is_backwards=(baseline.data_as_of, baseline.snapshot_id) > (audit.data_as_of, audit.snapshot_id),
        mismatch=changes.get("mismatch"),
        changes=Markup(changes.get("html", "")),
    )
