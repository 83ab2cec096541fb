"""The parts of pages that hold charts. Each is a recipe for `derive`, and returns HTML as JSON."""

import json
from importlib import import_module
from typing import Any

from sqlalchemy import select

from recaudit.gate.audited import Audited
from recaudit.gate.catalogues import catalogue_mismatch
from recaudit.gate.phrases import names_of
from recaudit.render.html.document import render_body, render_changes, render_html
from recaudit.report.leaderboard import Leaderboard
from recaudit_service.audits.tables import Audit
from recaudit_service.series.comparing import comparison_of, stored
from recaudit_service.series.derived import Subject

# JSON, since labels come from uploads and PostgreSQL stores no NUL.


def report_body(subject: Subject, leaderboard: str | None, explorer: str) -> str:
    current = stored(subject.backend, subject.audit)
    mismatch = _mismatch_with_baseline(subject, current)
    return json.dumps(render_body(current.report, _parsed(leaderboard), explorer=explorer, mismatch=mismatch))


def report_document(subject: Subject, leaderboard: str | None, shared: bool) -> str:
    audit, current = subject.audit, stored(subject.backend, subject.audit)
    html = render_html(
        current.report,
        model=audit.model,
        version=audit.version,
        data_as_of=audit.data_as_of,
        leaderboard=_parsed(leaderboard),
        shared=shared,
        mismatch=_mismatch_with_baseline(subject, current),
    )
    return json.dumps(html)


def _mismatch_with_baseline(subject: Subject, current: Audited) -> str | None:
    if (comparison := current.report.comparison) is None:
        return None
    with subject.backend.database.read() as session:
        own = select(Audit).filter_by(project_id=subject.audit.project_id, id=comparison.baseline)
        baseline = session.scalar(own)
    return catalogue_mismatch(current, stored(subject.backend, baseline)) if baseline else None


def changes_section(subject: Subject) -> str:
    """`mismatch` says why the audits cannot be compared; otherwise there is `html`."""
    assert subject.baseline
    current = stored(subject.backend, subject.audit)
    if mismatch := catalogue_mismatch(current, stored(subject.backend, subject.baseline)):
        return json.dumps({"mismatch": mismatch})
    with names_of(current.report):
        return json.dumps({"html": render_changes(comparison_of(subject))})


def trend_charts(subject: Subject, charts: list[dict[str, Any]]) -> str:
    # Altair is slow to import, and most processes never draw.
    draw = import_module("recaudit_service.pages.trend_chart").trend_chart
    return json.dumps([draw(**chart) for chart in charts])


def _parsed(leaderboard: str | None) -> Leaderboard | None:
    return Leaderboard.model_validate_json(leaderboard) if leaderboard else None
