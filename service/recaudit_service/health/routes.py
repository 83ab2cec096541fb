from importlib.resources import files
from typing import Literal

from flask import Response, current_app, render_template, send_from_directory
from flask_openapi3.blueprint import APIBlueprint
from flask_openapi3.models.tag import Tag
from pydantic import BaseModel, Field

from recaudit_service.health.prometheus import TEXT_FORMAT, exposition
from recaudit_service.health.readiness import parts_down
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.openapi import openapi_yaml
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key

api = APIBlueprint("operations", __name__, abp_tags=[Tag(name="operations")])


class Readiness(BaseModel):
    status: Literal["ok", "degraded"]
    down: list[str] = Field(
        description="Any of broker, scheduler, worker and disk (it is full). Accepted audits wait for them."
    )


@api.get("/healthz", responses={200: None})
def check_health() -> Reply:
    """Answer while the process lives"""
    return {"status": "ok"}


@api.get("/readyz", responses={200: Readiness})
def check_readiness() -> Reply:
    """Answer 200 while the database and storage serve, else 503; both name what is down"""
    down = parts_down(current_backend())
    if "schema" in down:
        raise ApiError(503, "not_ready", "The database's schema is out of date. Run `recaudit migrate`.")
    if {"database", "storage"} & set(down):
        raise ApiError(503, "not_ready", f"Down: {', '.join(down)}.")
    return Readiness(status="degraded" if down else "ok", down=down).model_dump()


@api.get("/metrics", responses={200: {"content": {"text/plain": {}}}}, security=[{"key": []}])
def get_prometheus_metrics() -> Reply:
    """Get the service's load, and this project's models, for Prometheus"""
    return Response(exposition(current_backend(), current_key().project_id), content_type=TEXT_FORMAT)


@api.get("/openapi.yaml", doc_ui=False)
def describe_api() -> Reply:
    return Response(openapi_yaml(current_app), mimetype="application/yaml")


@api.get("/docs", doc_ui=False)
def show_docs() -> Reply:
    return render_template("docs.html")


@api.route("/docs/<path:asset>")
def docs_asset(asset: str) -> Reply:
    return send_from_directory(str(files("flask_openapi3_swagger") / "templates" / "swagger"), asset)
