"""What callers send to decide about a version."""

from pydantic import Field

from recaudit.core.records import StrictModel
from recaudit_service.platform.fields import Text
from recaudit_service.tenancy.events import Reason


class BaselineRequest(StrictModel):
    audit: Text
    reason: Reason | None = Field(None, description="Kept in the event log.")


class AcceptRequest(StrictModel):
    reason: Reason = Field(description="Why it was meant.")
