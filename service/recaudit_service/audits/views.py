"""An audit as callers see it and ask for it."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from recaudit.inputs.window import Time
from recaudit.report.rules import Verdict
from recaudit_service.platform.fields import Text
from recaudit_service.platform.jobs import Status
from recaudit_service.platform.paging import PageQuery, View
from recaudit_service.platform.problems import Problem
from recaudit_service.tenancy.events import PersonName
from recaudit_service.uploads.snapshots.requests import LABEL_KEY


class PartitionCount(BaseModel):
    done: int
    total: int


class Progress(BaseModel):
    stage: str
    fraction: float = Field(description="How much of this stage is done.")
    partitions: PartitionCount | None = Field(
        None, description="In a stage that goes by partitions of users."
    )


class Acceptance(BaseModel):
    reason: str
    at: datetime
    person: PersonName


class AuditView(View):
    id: str
    status: Status
    progress: Progress
    error: Problem | None
    verdict: Verdict | None
    accepted: Acceptance | None = Field(None, description="Set once the change was taken as meant.")
    snapshot: str = Field(validation_alias="snapshot_id")
    monitor: str | None = Field(validation_alias="monitor_id")
    model: str
    version: str | None
    labels: dict[str, str]
    data_as_of: datetime
    options: dict[str, Any]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class AuditPath(BaseModel):
    audit_id: str


class AuditQuery(PageQuery):
    model: Text | None = None
    version: Text | None = None
    status: Status | None = None
    verdict: Verdict | None = None
    created_after: Time | None = None
    created_before: Time | None = None
    label: list[Annotated[str, Field(pattern=rf"^{LABEL_KEY}[:=][^\x00-\x1f]+$")]] = Field(
        [], max_length=50, description="key=value"
    )
