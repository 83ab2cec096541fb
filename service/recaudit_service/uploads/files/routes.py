from datetime import datetime

from flask import request
from pydantic import BaseModel, Field
from sqlalchemy import select

from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.fields import Text
from recaudit_service.platform.paging import Page, PageQuery, Query, View, page
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key, owned, resource
from recaudit_service.tenancy.quota import check_storage
from recaudit_service.uploads.files.store import store_file
from recaudit_service.uploads.files.tables import File

api = resource("files")
RAW_BODY = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class FileView(View):
    id: str
    name: str
    sha256: str
    size: int
    created_at: datetime


class FilePath(BaseModel):
    file_id: str


class UploadQuery(Query):
    name: Text = Field("upload", description="Names the file in messages and reports.")


class FileQuery(PageQuery):
    sha256: Text | None = Field(None, description="Finds a file that need not be uploaded again.")


@api.post("/files", responses={201: FileView}, openapi_extensions={"requestBody": RAW_BODY})
def upload_file(query: UploadQuery) -> Reply:
    """Upload a file as the raw body"""
    if request.mimetype == "multipart/form-data":
        raise ApiError(
            415, "unsupported_media_type", "Send the file as the raw body, as curl --data-binary does."
        )
    backend, project_id, stream = current_backend(), current_key().project_id, request.stream
    with backend.database.read() as session:
        check_storage(session, project_id, backend.settings, request.content_length or 0)
    file = store_file(backend, project_id, query.name, stream, request.content_length)
    return FileView.of(file), 201, {"Location": f"/v1/files/{file.id}"}


@api.get("/files", responses={200: Page[FileView]})
def list_files(query: FileQuery) -> Reply:
    """List files"""
    files = select(File).where(File.project_id == current_key().project_id)
    if query.sha256:
        files = files.where(File.sha256 == query.sha256)
    if query.sha256 and "write" in current_key().scopes:
        # The caller will skip its upload, so the file must stay as if it had been sent again.
        with current_backend().database.write() as session:
            for file in session.scalars(files.with_for_update()):
                file.expect_use()
    with current_backend().database.read() as session:
        return page(session, files, File.id, query, FileView.of)


@api.get("/files/<file_id>", responses={200: FileView})
def get_file(path: FilePath) -> Reply:
    """Describe a file"""
    with current_backend().database.read() as session:
        return FileView.of(owned(session, File, path.file_id))
