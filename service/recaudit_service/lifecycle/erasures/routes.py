import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StrictInt, StringConstraints
from sqlalchemy import delete, func, select

from recaudit.core.limits import check_limit
from recaudit.core.records import StrictModel
from recaudit_service.lifecycle.erasures.ids import canonical
from recaudit_service.lifecycle.erasures.receipt import Receipt
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.platform.bodies import Reply, documented_body, json_body
from recaudit_service.platform.database import new_id
from recaudit_service.platform.jobs import Status, publish
from recaudit_service.platform.paging import Page, PageQuery, View, page
from recaudit_service.platform.problems import ApiError, Problem
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key, owned, require_scope, resource
from recaudit_service.tenancy.events import record
from recaudit_service.uploads.files.pending_deletes import PendingDelete, schedule_delete

MAX_QUEUED = 1000
LONGEST_PUT = timedelta(minutes=10)
UserId = Annotated[str, StringConstraints(pattern=r"\S")]

api = resource("erasures")


class ErasureRequest(StrictModel, coerce_numbers_to_str=False):
    # No fractions: a long id that has been through a float is some other user's.
    user_ids: list[UserId | StrictInt] = Field(min_length=1, max_length=100_000)


class ErasureView(View):
    id: str
    status: Status
    users: int = Field(description="How many distinct ids were sent.")
    receipt: Receipt = Field(description="What has been done so far.")
    error: Problem | None
    created_at: datetime
    finished_at: datetime | None


class ErasurePath(BaseModel):
    erasure_id: str


@api.post("/erasures", responses={202: ErasureView}, openapi_extensions=documented_body(ErasureRequest))
def create_erasure() -> Reply:
    """Purge these users from every stored file and row; needs the users scope

    Reports and other users' rows are kept. The ids themselves are forgotten when the erasure ends.
    """
    require_scope("users")
    backend, project_id = current_backend(), current_key().project_id
    user_ids = canonical(map(str, json_body(ErasureRequest).user_ids))
    check_limit("max_id_length", max(map(len, user_ids), default=0), "The length of an id")
    erasure = Erasure(id=new_id("era"), project_id=project_id, users=len(user_ids), receipt={})
    with backend.database.write() as session:
        queued = select(func.count()).where(Erasure.status == "queued", Erasure.project_id == project_id)
        if (session.scalar(queued) or 0) >= MAX_QUEUED:
            detail = f"{MAX_QUEUED:,} erasures are queued. Send more ids in each."
            raise ApiError(429, "limit_exceeded", detail, retry_after=30)
        # If this process dies before the erasure has its row, the ids are still deleted.
        cleanup = schedule_delete(session, project_id, erasure.ids_key, LONGEST_PUT)
    with backend.storage.scratch() as scratch:
        Path(scratch, "ids").write_text(json.dumps(user_ids))
        backend.storage.put(Path(scratch, "ids"), erasure.ids_key)
    with backend.database.write() as session:
        session.execute(delete(PendingDelete).filter_by(id=cleanup.id))
        session.add(erasure)
        # It takes no reason, which would be likely to name the person.
        record(session, current_key(), "erasure.requested", erasure.id, users=erasure.users)
    publish(backend, Erasure, erasure.id)
    return ErasureView.of(erasure), 202, {"Location": f"/v1/erasures/{erasure.id}"}


@api.get("/erasures", responses={200: Page[ErasureView]})
def list_erasures(query: PageQuery) -> Reply:
    """List erasures"""
    erasures = select(Erasure).where(Erasure.project_id == current_key().project_id)
    with current_backend().database.read() as session:
        return page(session, erasures, Erasure.id, query, ErasureView.of)


@api.get("/erasures/<erasure_id>", responses={200: ErasureView})
def get_erasure(path: ErasurePath) -> Reply:
    """Get an erasure's status and receipt"""
    with current_backend().database.read() as session:
        return ErasureView.of(owned(session, Erasure, path.erasure_id))
