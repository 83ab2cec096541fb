"""Gives each request an id, a log line and a place in the metrics."""

import logging
import re
import secrets
import time
from http import HTTPMethod

from flask import Flask, Response, g, request
from prometheus_client import Histogram
from structlog.contextvars import bind_contextvars, clear_contextvars

REQUEST_ID = re.compile(r"[\w.=:-]{1,128}", re.ASCII)
AUDIT_ID = re.compile(r"/(aud_[0-9a-f]{26})\b")
PROBES = ("/healthz", "/readyz", "/metrics")
SECONDS = Histogram(
    "recaudit_http_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
    registry=None,
)

log = logging.getLogger(__name__)


def observe_requests(app: Flask) -> None:
    app.before_request(_begin)
    app.after_request(_end)
    app.teardown_request(lambda _: clear_contextvars())


def _begin() -> None:
    given = request.headers.get("X-Request-Id", "")
    g.request_id = given if REQUEST_ID.fullmatch(given) else secrets.token_hex(12)
    g.started = time.perf_counter()
    bind_contextvars(request_id=g.request_id)


def _end(response: Response) -> Response:
    seconds = time.perf_counter() - g.started
    # The route's pattern, never the address: that may hold user ids or a share link's token.
    route = request.url_rule.rule if request.url_rule else "unknown"
    method = request.method if request.method in HTTPMethod.__members__ else "other"
    SECONDS.labels(method, route, response.status_code).observe(seconds)
    fields = {"method": method, "route": route, "status": response.status_code, "seconds": round(seconds, 4)}
    if key := g.get("key"):
        fields |= {"project_id": key.project_id, "key_id": key.id}
    if audit := AUDIT_ID.search(f"{request.path} {response.location}"):
        fields["audit_id"] = audit[1]
    quiet = route in PROBES and response.status_code < 400
    log.log(logging.DEBUG if quiet else logging.INFO, "Answered", extra={"fields": fields})
    response.headers["X-Request-Id"] = g.request_id
    return response
