"""The Flask application."""

from importlib import import_module
from importlib.metadata import version

from flask_openapi3 import Info, OpenAPI  # type: ignore[attr-defined]

from recaudit_service.health.requests import observe_requests
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.forms import FormRequest
from recaudit_service.platform.problems import Problem
from recaudit_service.platform.surplus import refuse_surplus
from recaudit_service.platform.web import install_error_handlers, invalid_request
from recaudit_service.tenancy.access import authenticate_request
from recaudit_service.tenancy.limits import RateLimiter
from recaudit_service.wiring import connect

ROUTES = (
    "monitoring.routes",
    "monitoring.alert_routes",
    "audits.routes",
    "audits.benchmarks.routes",
    "lifecycle.erasures.routes",
    "uploads.files.routes",
    "series.comparison_routes",
    "series.routes",
    "series.waiver_routes",
    "monitoring.monitors.routes",
    "health.routes",
    "pages.routes",
    "audits.reports.embedding_routes",
    "audits.reports.routes",
    "uploads.snapshots.routes",
    "monitoring.webhooks.routes",
    "lifecycle.routes",
    "lifecycle.evidence.routes",
    "tenancy.event_routes",
)


def create_app(backend: Backend | None = None) -> OpenAPI:
    backend = backend or connect()
    app = OpenAPI(
        __name__,
        info=Info(title="recaudit", version=version("recaudit"), summary="Audits of recommender systems"),
        security_schemes={"key": {"type": "http", "scheme": "bearer"}},
        validation_error_model=Problem,
        validation_error_callback=invalid_request,
        operation_id_callback=lambda *, name, **_: name,
        doc_ui=False,
        static_folder=None,
    )
    app.request_class = FormRequest
    app.extensions["recaudit"] = backend
    app.extensions["rate_limiter"] = RateLimiter(backend)
    app.config["MAX_CONTENT_LENGTH"] = backend.settings.max_upload_bytes
    app.json.sort_keys = False  # type: ignore[attr-defined]
    observe_requests(app)
    app.before_request(authenticate_request)
    app.before_request(refuse_surplus)
    install_error_handlers(app)
    for module in ROUTES:
        api = import_module(f"{__package__}.{module}").api
        # A blueprint's description of a path would replace another's, though they serve different methods.
        for path in api.paths.keys() & app.paths.keys():
            added = {method: operation for method, operation in api.paths[path] if operation}
            api.paths[path] = app.paths[path].model_copy(update=added)
        app.register_api(api)
    return app
