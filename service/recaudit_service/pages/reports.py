"""A stored audit's report as HTML."""

from flask import Response

from recaudit.render.html.document import content_policy, render_html
from recaudit.report.leaderboard import Leaderboard
from recaudit.report.schema import Report
from recaudit_service.audits.benchmarks.store import leaderboard_of
from recaudit_service.audits.reports.store import load_report
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.web import current_backend


def results_of(audit: Audit) -> tuple[Report, Leaderboard | None]:
    with current_backend().database.read() as session:
        return load_report(session, audit), leaderboard_of(session, audit)


def report_file(audit: Audit, *, shared: bool = False) -> Response:
    report, leaderboard = results_of(audit)
    html = render_html(
        report,
        model=audit.model,
        version=audit.version,
        data_as_of=audit.data_as_of,
        leaderboard=leaderboard,
        shared=shared,
    )
    headers = {
        "Content-Security-Policy": f"{content_policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(html, mimetype="text/html", headers=headers)
