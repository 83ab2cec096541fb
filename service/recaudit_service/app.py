"""The Flask application."""

from importlib.metadata import version

from flask_openapi3 import Info, OpenAPI  # type: ignore[attr-defined]

from recaudit_service.health.requests import observe_requests
from recaudit_service.platform.backend import Backend, connect
from recaudit_service.platform.problems import Problem, install_error_handlers, invalid_request
from recaudit_service.tenancy.access import authenticate_request
from recaudit_service.tenancy.limits import RateLimiter
from recaudit_service.uploads.files.store import UploadRequest
from recaudit_service.wiring import resource_modules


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
    app.request_class = UploadRequest
    app.extensions["recaudit"] = backend
    app.extensions["rate_limiter"] = RateLimiter(backend)
    app.config["MAX_CONTENT_LENGTH"] = backend.settings.max_upload_bytes
    app.json.sort_keys = False  # type: ignore[attr-defined]
    observe_requests(app)
    app.before_request(authenticate_request)
    install_error_handlers(app)
    for module in resource_modules("routes"):
        app.register_api(module.api)
    return app
