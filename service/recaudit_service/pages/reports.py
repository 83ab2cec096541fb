"""A stored audit's report as HTML."""

import json
import re
from urllib.parse import quote

from flask import Response, url_for
from markupsafe import Markup
from werkzeug.utils import secure_filename

from recaudit.render.html.document import content_policy
from recaudit_service.audits.benchmarks.store import leaderboard_of
from recaudit_service.audits.tables import Audit
from recaudit_service.pages import drawn
from recaudit_service.platform.web import current_backend
from recaudit_service.series.derived import Recipe, Subject, derive


def report_body(audit: Audit) -> Markup:
    return Markup(
        _drawn(drawn.report_body, audit, explorer=url_for("explorer_pages.explore", audit_id=audit.id))
    )


def report_file(audit: Audit, *, shared: bool = False) -> Response:
    headers = {
        "Content-Security-Policy": f"{content_policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(
        _drawn(drawn.report_document, audit, shared=shared), mimetype="text/html", headers=headers
    )


def as_download(response: Response, name: str) -> Response:
    """Keeps the name's letters in any script. Programs that know only ASCII get a plainer one."""
    name = "_".join(re.sub(r'[\\/:*?"<>|]', " ", "".join(filter(str.isprintable, name))).split())
    names = {"filename": secure_filename(name)}
    if names["filename"] != name:
        names["filename*"] = f"UTF-8''{quote(name, safe='')}"
    response.headers.set("Content-Disposition", "attachment", **names)
    return response


def _drawn(recipe: Recipe, audit: Audit, **arguments: bool | str) -> str:
    backend = current_backend()
    with backend.database.read() as session:
        # Unlike the report, it changes as its entries end.
        board = leaderboard_of(session, audit)
    leaderboard = board.model_dump_json() if board else None
    return str(json.loads(derive(recipe, Subject(backend, audit), leaderboard=leaderboard, **arguments)))
