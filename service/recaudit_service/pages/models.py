"""Models with their latest verdicts."""

from flask.typing import ResponseReturnValue

from recaudit_service.pages import audits
from recaudit_service.pages.access import guarded

pages = guarded("model")


@pages.get("/")
def index() -> ResponseReturnValue:
    return audits.index()
