from typing import Any, BinaryIO, Literal

import pyarrow.compute as pc
from pyarrow import parquet
from pydantic import BaseModel, Field

from recaudit.accessibility.options import Rivals, Within
from recaudit.gate.caveats import why_unjudged
from recaudit.metrics.registry import MetricDefinition, metric_definitions
from recaudit.render.markdown import render_markdown
from recaudit.render.text import render_text
from recaudit.report import outputs
from recaudit.report.accessibility import Certificate
from recaudit.report.outputs import GROUP_PREFIX
from recaudit.report.rules import Verdict
from recaudit.report.schema import Report
from recaudit_service.audits.access import own_audit
from recaudit_service.audits.names import suspected_typo
from recaudit_service.audits.reports.certificates import certificate_of
from recaudit_service.audits.reports.downloads import TableQuery, table_response
from recaudit_service.audits.reports.store import load_report, open_output
from recaudit_service.audits.tables import Audit
from recaudit_service.audits.views import AuditPath
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.paging import Page, Query
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import owned, require_scope, resource

api = resource("reports")
TABLE: dict[str, Any] = {
    "content": {
        "application/json": {"schema": {"type": "object", "required": ["data", "next_cursor"]}},
        "application/vnd.apache.parquet": {},
        "text/csv": {},
    }
}


class PairQuery(TableQuery):
    item: list[str] = Field([], max_length=2, description="Pairs that hold each item named.")
    exact: bool | None = None
    fold_in: bool | None = None
    observed: bool | None = None
    max_margin: float | None = None


class ItemQuery(TableQuery):
    item: list[str] = Field([], max_length=1000)
    in_pool: bool | None = None
    search: str | None = Field(None, description="Part of a title, in any case.")


class ProbeQuery(TableQuery):
    metric: Literal["minor_interest_served", "equal_interests_served", "attribute_effect"] | None = None
    max_value: float | None = Field(None, description="0 gives the pairs that were not served.")


class UserQuery(TableQuery):
    user: list[str] = Field([], max_length=1000)
    group: list[str] = Field([], max_length=50, description="key=label; an empty label is the null group.")


class CertificateQuery(Query):
    item: list[str] = Field(min_length=1, max_length=1000)
    within: Within | None = None
    rivals: Rivals | None = Field(None, description="What the items must beat. Default: the audit's.")


class Summary(BaseModel):
    verdict: Verdict | None
    unjudged: str | None = Field(description="Why a report that did not fail still vouches for nothing.")
    mistyped: str | None = Field(
        description="For a new model with no policy, in a project that stores policies. Names the nearest."
    )
    text: str = Field(description="For a terminal.")
    markdown: str = Field(description="For a CI job's page or a pull request.")


def _output(path: AuditPath, name: str) -> BinaryIO:
    return open_output(current_backend().storage, own_audit(path.audit_id), name)


@api.get("/audits/<audit_id>/report", responses={200: Report})
def get_report(path: AuditPath) -> Reply:
    """Get the report; 409 until the audit has succeeded"""
    with current_backend().database.read() as session:
        return load_report(session, owned(session, Audit, path.audit_id)).model_dump(mode="json")


@api.get("/audits/<audit_id>/summary", responses={200: Summary})
def get_summary(path: AuditPath) -> Reply:
    """Get the verdict, and the report as text and Markdown; 409 until the audit has succeeded"""
    with current_backend().database.read() as session:
        audit = owned(session, Audit, path.audit_id)
        report, mistyped = load_report(session, audit), suspected_typo(session, audit)
    title = " ".join(filter(None, ("Audit of", audit.model, audit.version)))
    return Summary(
        verdict=report.verdict,
        unjudged=why_unjudged(report),
        mistyped=mistyped,
        text=render_text(report),
        markdown=render_markdown(report, title),
    ).model_dump()


@api.get("/audits/<audit_id>/pairs", responses={200: TABLE})
def list_pairs(path: AuditPath, query: PairQuery) -> Reply:
    """Get every examined pair's accessibility"""
    conditions = [(pc.field("item_a") == item) | (pc.field("item_b") == item) for item in query.item]
    levels = {
        "exact": pc.field("exact"),
        "fold_in": pc.field("fold_in"),
        "observed": pc.field("observed_count") > 0,
    }
    conditions += [
        level == getattr(query, name) for name, level in levels.items() if getattr(query, name) is not None
    ]
    if query.max_margin is not None:
        conditions.append(pc.field("margin") <= query.max_margin)
    return table_response(_output(path, outputs.PAIRS), outputs.PAIRS, conditions, query)


@api.get("/audits/<audit_id>/probes", responses={200: TABLE})
def list_probes(path: AuditPath, query: ProbeQuery) -> Reply:
    """Get each made-up user's likes, list and result"""
    conditions = [pc.field("metric") == query.metric] if query.metric else []
    if query.max_value is not None:
        conditions.append(pc.field("value") <= query.max_value)
    return table_response(_output(path, outputs.PROBES), outputs.PROBES, conditions, query)


@api.get("/audits/<audit_id>/items", responses={200: TABLE})
def list_items(path: AuditPath, query: ItemQuery) -> Reply:
    """Get every catalogue item's exposure"""
    conditions = [pc.field("item_id").isin(query.item)] if query.item else []
    if query.in_pool is not None:
        conditions.append(pc.field("in_pool") == query.in_pool)
    if query.search:
        conditions.append(pc.match_substring(pc.field("title"), query.search, ignore_case=True))
    return table_response(_output(path, outputs.ITEMS), outputs.ITEMS, conditions, query)


@api.get("/audits/<audit_id>/users", responses={200: TABLE})
def list_users(path: AuditPath, query: UserQuery) -> Reply:
    """Get every user's list and values; needs the users scope"""
    require_scope("users")
    file = _output(path, outputs.USERS)
    conditions = [pc.field("user_id").isin(query.user)] if query.user else []
    for key, _, label in (group.partition("=") for group in query.group):
        if GROUP_PREFIX + key not in parquet.read_schema(file).names:
            file.close()
            raise ApiError(422, "unknown_group", f"This audit did not group users by {key!r}.")
        column = pc.field(GROUP_PREFIX + key)
        conditions.append(column == label if label else column.is_null())
    return table_response(file, outputs.USERS, conditions, query)


@api.get("/audits/<audit_id>/certificate", responses={200: Certificate})
def get_certificate(path: AuditPath, query: CertificateQuery) -> Reply:
    """Prove whether some items can be the top of a list, or within a top k"""
    storage, audit = current_backend().storage, own_audit(path.audit_id)
    return certificate_of(storage, audit, query.item, query.within, query.rivals).model_dump(mode="json")


@api.get("/metric-definitions", responses={200: Page[MetricDefinition]})
def list_metric_definitions() -> Reply:
    """List each metric's meaning and direction"""
    return {"data": [definition.model_dump() for definition in metric_definitions()], "next_cursor": None}
