from datetime import datetime

from flask import request
from pydantic import BaseModel, Field
from sqlalchemy import select

from recaudit_service.backend import current_backend
from recaudit_service.bodies import Reply, Text
from recaudit_service.files.tables import File
from recaudit_service.files.uploads import store_file
from recaudit_service.keys.access import current_key, owned, resource
from recaudit_service.paging import Page, PageQuery, Query, View, page
from recaudit_service.problems import ApiError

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
    file = store_file(current_backend(), current_key().project_id, query.name, request.stream)
    return FileView.of(file), 201, {"Location": f"/v1/files/{file.id}"}


@api.get("/files", responses={200: Page[FileView]})
def list_files(query: FileQuery) -> Reply:
    """List files"""
    files = select(File).where(File.project_id == current_key().project_id)
    if query.sha256:
        files = files.where(File.sha256 == query.sha256)
    with current_backend().database.read() as session:
        return page(session, files, File.id, query, FileView.of)


@api.get("/files/<file_id>", responses={200: FileView})
def get_file(path: FilePath) -> Reply:
    """Describe a file"""
    with current_backend().database.read() as session:
        return FileView.of(owned(session, File, path.file_id))
