from datetime import datetime

from pydantic import BaseModel
from recaudit_service.uploads.snapshots.create import add_snapshot, store_inputs
from recaudit_service.uploads.snapshots.requests import SnapshotRequest, documented_request, read_request
from recaudit_service.uploads.snapshots.tables import Snapshot
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from recaudit_service.lifecycle import deletion
from recaudit_service.platform.backend import current_backend
from recaudit_service.platform.bodies import Reply, Text
from recaudit_service.platform.paging import Page, PageQuery, View, page
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.access import current_key, owned, resource
from recaudit_service.uploads.files.pending_deletes import delete_discarded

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
    inputs = store_inputs(backend, project_id, body)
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


@api.delete("/snapshots/<snapshot_id>", responses={204: None})
def delete_snapshot(path: SnapshotPath) -> Reply:
    """Delete a snapshot that no audit uses, with the files that nothing else uses"""
    with current_backend().database.write() as session:
        snapshot = owned(session, Snapshot, path.snapshot_id, with_for_update=True)
        if audit_id := deletion.audit_using(session, snapshot):
            raise ApiError(409, "snapshot_in_use", f"Audit {audit_id} uses this snapshot. Delete it first.")
        deletion.delete_snapshot(session, snapshot)
    delete_discarded(current_backend(), snapshot.project_id)
    return "", 204
