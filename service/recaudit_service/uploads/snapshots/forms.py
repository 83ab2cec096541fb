"""Reads a snapshot from an HTTP request: JSON, or a multipart form with the files in it."""

from collections import Counter
from typing import Any, TypeVar

from flask import request
from werkzeug.datastructures import FileStorage, MultiDict

from recaudit.inputs.role_table import ROLES
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.bodies import documented_body, json_body, parse_json
from recaudit_service.platform.fields import validated
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key
from recaudit_service.uploads.files.store import store_file
from recaudit_service.uploads.snapshots.requests import FileSource, SnapshotRequest, Source

JSON_FIELDS = ("options", "labels", "inputs", "recommenders")
Body = TypeVar("Body", bound=SnapshotRequest)


def read_request(model: type[Body]) -> Body:
    """The request in its JSON form."""
    if request.mimetype != "multipart/form-data":
        return json_body(model)
    names = Counter(name for parts in (request.form, request.files) for name, _ in parts.items(multi=True))
    if repeated := sorted(name for name, count in names.items() if count > 1 and name not in ROLES):
        raise ApiError(422, "invalid_request", f"The field {repeated[0][:200]} is given more than once.")
    return read_form(
        current_backend(), current_key().project_id, model, request.form.to_dict(), request.files
    )


def read_form(
    backend: Backend,
    project_id: str,
    model: type[Body],
    fields: dict[str, Any],
    files: "MultiDict[str, FileStorage]",
) -> Body:
    """The files are stored once the other fields prove valid."""
    if unknown := sorted(set(files) - {*ROLES, *JSON_FIELDS}):
        raise ApiError(
            422, "unknown_role", f"{unknown[0]!r} is not an input role. The roles: {', '.join(ROLES)}."
        )
    if as_text := sorted(set(fields) & set(ROLES)):
        raise ApiError(
            422, "not_a_file", f"{as_text[0]} came as text. With curl, write -F {as_text[0]}=@FILE."
        )
    for name in JSON_FIELDS:
        if name in files:
            fields[name] = files[name].read(backend.settings.max_json_bytes)
        if name in fields:
            fields[name] = parse_json(fields[name], f"The field {name}")
    body = validated(model, fields)
    inputs = dict(body.inputs)
    for role in ROLES:
        sources: list[Source] = []
        for upload in files.getlist(role):
            name = "".join(filter(str.isprintable, upload.filename or ""))[-200:] or role
            sources.append(
                FileSource(file=store_file(backend, project_id, name, upload.stream).id, name=name)
            )
        if sources and role in inputs:
            raise ApiError(422, "invalid_request", f"{role} came both as a file and in inputs.")
        if sources:
            inputs[role] = sources
    return body.model_copy(update={"inputs": inputs})


def documented_request(model: type[SnapshotRequest]) -> dict[str, Any]:
    fields = {name: {"type": "string"} for name in model.model_fields}
    files = {
        role: {"type": "string", "format": "binary", "description": spec.description}
        for role, spec in ROLES.items()
    }
    form = {"schema": {"type": "object", "properties": fields | files}}
    return documented_body(model, **{"multipart/form-data": form})
