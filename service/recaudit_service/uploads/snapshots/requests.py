"""A snapshot as callers send it: JSON, or a multipart form with the files in it."""

from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from flask import request
from pydantic import AfterValidator, Field
from recaudit_service.uploads.snapshots.uris import UriSource

from recaudit.core.records import StrictModel
from recaudit.inputs.options import ROLES, Role
from recaudit_service.platform.backend import current_backend
from recaudit_service.platform.bodies import Text, documented_body, json_body, parse_json, validated
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.access import current_key
from recaudit_service.uploads.files.store import store_file

JSON_FIELDS = ("options", "labels", "inputs", "recommenders")


def _in_utc(time: datetime) -> datetime:
    if not 1900 < time.year < 9000:
        raise ValueError("the year is out of range")
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


Time = Annotated[datetime, AfterValidator(_in_utc)]
ModelName = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f/.][^\x00-\x1f/]*$")]
LABEL_KEY = r"[A-Za-z0-9_.-]{1,63}"


class FileSource(StrictModel):
    file: Text
    name: Text | None = None


class RowsSource(StrictModel):
    rows: list[dict[str, Any]] = Field(min_length=1)


Source = FileSource | RowsSource | UriSource


class SnapshotRequest(StrictModel):
    model: ModelName = Field("default", description="Names a series of versions.")
    version: Text | None = None
    labels: dict[Annotated[str, Field(pattern=f"^{LABEL_KEY}$")], Text] = Field({}, max_length=50)
    data_as_of: Time | None = Field(None, description="Orders the model's versions. Default: now.")
    inputs: dict[Role, Source | Annotated[list[Source], Field(min_length=1, max_length=1000)]] = {}


Body = TypeVar("Body", bound=SnapshotRequest)


def read_request(model: type[Body]) -> Body:
    """The request in its JSON form. A form's files are stored once its other fields prove valid."""
    if request.mimetype != "multipart/form-data":
        return json_body(model)
    if unknown := sorted(set(request.files) - {*ROLES, *JSON_FIELDS}):
        raise ApiError(
            422, "unknown_role", f"{unknown[0]!r} is not an input role. The roles: {', '.join(ROLES)}."
        )
    if as_text := sorted(set(request.form) & set(ROLES)):
        raise ApiError(
            422, "not_a_file", f"{as_text[0]} came as text. With curl, write -F {as_text[0]}=@FILE."
        )
    fields: dict[str, Any] = request.form.to_dict()
    for name in JSON_FIELDS:
        if name in request.files:
            fields[name] = request.files[name].read(current_backend().settings.max_json_bytes)
        if name in fields:
            fields[name] = parse_json(fields[name], f"The field {name}")
    body = validated(model, fields)
    inputs = dict(body.inputs)
    for role in ROLES:
        sources: list[Source] = []
        for upload in request.files.getlist(role):
            name = "".join(filter(str.isprintable, upload.filename or ""))[-200:] or role
            file = store_file(current_backend(), current_key().project_id, name, upload.stream)
            sources.append(FileSource(file=file.id, name=name))
        if sources and role in inputs:
            raise ApiError(422, "invalid_request", f"{role} came both as a file and in inputs.")
        if sources:
            inputs[role] = sources
    return body.model_copy(update={"inputs": inputs})


def documented_request(model: type[SnapshotRequest]) -> dict[str, Any]:
    fields = {name: {"type": "string"} for name in model.model_fields}
    files = {role: {"type": "string", "format": "binary"} for role in ROLES}
    form = {"schema": {"type": "object", "properties": fields | files}}
    return documented_body(model, **{"multipart/form-data": form})
