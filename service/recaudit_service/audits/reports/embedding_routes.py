import pyarrow.compute as pc
from pydantic import Field

from recaudit.recommenders.registry import RecommenderDescription, describe_recommenders
from recaudit.report import outputs
from recaudit_service.audits.reports.downloads import TableQuery, table_response
from recaudit_service.audits.reports.routes import TABLE
from recaudit_service.audits.reports.store import open_output
from recaudit_service.audits.tables import Audit
from recaudit_service.audits.views import AuditPath
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.paging import Page
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import owned, require_scope, resource

api = resource("recommenders")


class ItemEmbeddingQuery(TableQuery):
    item: list[str] = Field([], max_length=1000)


class UserEmbeddingQuery(TableQuery):
    user: list[str] = Field([], max_length=1000)


def _embeddings(path: AuditPath, name: str, column: str, ids: list[str], query: TableQuery) -> Reply:
    backend = current_backend()
    with backend.database.read() as session:
        audit = owned(session, Audit, path.audit_id)
    try:
        file = open_output(backend.storage, audit, name)
    except ApiError as error:
        if error.problem.status != 404:
            raise
        detail = "This audit trained no recommender with embeddings, or store_user_rows was false."
        raise ApiError(404, "not_computed", detail) from None
    return table_response(file, name, [pc.field(column).isin(ids)] if ids else [], query)


@api.get("/recommenders", responses={200: Page[RecommenderDescription]})
def list_recommenders() -> Reply:
    """List the recommenders that options.recommender can name, with their parameters"""
    return {"data": [one.model_dump(mode="json") for one in describe_recommenders()], "next_cursor": None}


@api.get("/audits/<audit_id>/embeddings/items", responses={200: TABLE})
def list_item_embeddings(path: AuditPath, query: ItemEmbeddingQuery) -> Reply:
    """Get the item vectors of the recommender that the audit trained"""
    return _embeddings(path, outputs.ITEM_EMBEDDINGS, "item_id", query.item, query)


@api.get("/audits/<audit_id>/embeddings/users", responses={200: TABLE})
def list_user_embeddings(path: AuditPath, query: UserEmbeddingQuery) -> Reply:
    """Get the user vectors of the recommender that the audit trained; needs the users scope"""
    require_scope("users")
    return _embeddings(path, outputs.USER_EMBEDDINGS, "user_id", query.user, query)
