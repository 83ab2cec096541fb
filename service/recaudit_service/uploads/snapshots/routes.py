from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.fields import Text
from recaudit_service.platform.paging import Page, PageQuery, View, page
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key, owned, resource
from recaudit_service.uploads.snapshots.create import accept_inputs, add_snapshot
from recaudit_service.uploads.snapshots.forms import documented_request, read_request
from recaudit_service.uploads.snapshots.requests import SnapshotRequest
from recaudit_service.uploads.snapshots.tables import Snapshot

api = resource("snapshots")


class SnapshotView(View):
    id: str
    model: str
    version: str | None
    labels: dict[str, str]
    data_as_of: datetime
    created_at: datetime
    inputs: dict[str, list[dict[str, str | None]]]


class SnapshotPath(BaseModel):
    snapshot_id: str


class SnapshotQuery(PageQuery):
    model: Text | None = None


@api.post("/snapshots", responses={201: SnapshotView}, openapi_extensions=documented_request(SnapshotRequest))
def create_snapshot() -> Reply:
    """Store a model version's inputs, to be audited later"""
    backend, project_id, body = current_backend(), current_key().project_id, read_request(SnapshotRequest)
    inputs = accept_inputs(backend, project_id, body)
    with backend.database.write() as session:
        snapshot = add_snapshot(session, project_id, body, inputs)
        return SnapshotView.of(snapshot), 201, {"Location": f"/v1/snapshots/{snapshot.id}"}


@api.get("/snapshots", responses={200: Page[SnapshotView]})
def list_snapshots(query: SnapshotQuery) -> Reply:
    """List snapshots"""
    snapshots = select(Snapshot).where(Snapshot.project_id == current_key().project_id)
    if query.model:
        snapshots = snapshots.where(Snapshot.model == query.model)
    with current_backend().database.read() as session:
        return page(
            session, snapshots.options(selectinload(Snapshot.parts)), Snapshot.id, query, SnapshotView.of
        )


@api.get("/snapshots/<snapshot_id>", responses={200: SnapshotView})
def get_snapshot(path: SnapshotPath) -> Reply:
    """Describe a snapshot"""
    with current_backend().database.read() as session:
        return SnapshotView.of(owned(session, Snapshot, path.snapshot_id))
