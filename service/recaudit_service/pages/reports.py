"""A stored audit's report as HTML."""

import json

from flask import Response
from markupsafe import Markup

from recaudit.render.html.document import content_policy
from recaudit_service.audits.benchmarks.store import leaderboard_of
from recaudit_service.audits.tables import Audit
from recaudit_service.pages import drawn
from recaudit_service.platform.web import current_backend
from recaudit_service.series.derived import Recipe, Subject, derive


def report_body(audit: Audit) -> Markup:
    return Markup(_drawn(drawn.report_body, audit))


def report_file(audit: Audit, *, shared: bool = False) -> Response:
    headers = {
        "Content-Security-Policy": f"{content_policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(
        _drawn(drawn.report_document, audit, shared=shared), mimetype="text/html", headers=headers
    )


def _drawn(recipe: Recipe, audit: Audit, **arguments: bool) -> str:
    backend = current_backend()
    with backend.database.read() as session:
        # Unlike the report, it changes as its entries end.
        board = leaderboard_of(session, audit)
    leaderboard = board.model_dump_json() if board else None
    return str(json.loads(derive(recipe, Subject(backend, audit), leaderboard=leaderboard, **arguments)))
