from importlib.resources import files

from flask import Response, current_app, render_template, send_from_directory
from flask_openapi3.blueprint import APIBlueprint
from flask_openapi3.models.tag import Tag
from sqlalchemy import text
from sqlalchemy.exc import SQLAlchemyError

from recaudit_service.backend import current_backend
from recaudit_service.bodies import Reply
from recaudit_service.openapi import openapi_yaml
from recaudit_service.problems import ApiError

api = APIBlueprint("operations", __name__, abp_tags=[Tag(name="operations")])


@api.get("/healthz", responses={200: None})
def check_health() -> Reply:
    """Answer while the process lives"""
    return {"status": "ok"}


@api.get("/readyz", responses={200: None})
def check_readiness() -> Reply:
    """Answer 200 when the service can take work"""
    try:
        with current_backend().database.read() as session:
            session.execute(text("SELECT 1"))
    except SQLAlchemyError:
        raise ApiError(503, "not_ready", "The database is down.") from None
    return {"status": "ok"}


@api.get("/openapi.yaml", doc_ui=False)
def describe_api() -> Reply:
    return Response(openapi_yaml(current_app), mimetype="application/yaml")


@api.get("/docs", doc_ui=False)
def show_docs() -> Reply:
    return render_template("docs.html")


@api.route("/docs/<path:asset>")
def docs_asset(asset: str) -> Reply:
    return send_from_directory(str(files("flask_openapi3_swagger") / "templates" / "swagger"), asset)
