"""A snapshot as callers send it."""

from typing import Annotated, Any

from pydantic import Field

from recaudit.core.records import StrictModel
from recaudit.inputs.role_table import Role
from recaudit.inputs.window import Time
from recaudit_service.platform.fields import MOST_CONTAINERS, Text
from recaudit_service.uploads.snapshots.uris import UriSource

ModelName = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f/.][^\x00-\x1f/]*$")]
LABEL_KEY = r"[A-Za-z0-9_.-]{1,63}"


class FileSource(StrictModel):
    file: Text
    name: Text | None = None


class RowsSource(StrictModel):
    rows: list[Annotated[dict[str, Any], Field(max_length=16_384)]] = Field(
        min_length=1, max_length=MOST_CONTAINERS
    )


Source = FileSource | RowsSource | UriSource


class SnapshotRequest(StrictModel):
    model: ModelName = Field("default", description="Names a series of versions.")
    version: Text | None = None
    labels: dict[Annotated[str, Field(pattern=f"^{LABEL_KEY}$")], Text] = Field({}, max_length=50)
    data_as_of: Time | None = Field(None, description="Orders the model's versions. Default: now.")
    inputs: dict[Role, Source | Annotated[list[Source], Field(min_length=1, max_length=1000)]] = {}
