"""An alert as callers see it."""

from datetime import datetime
from typing import Any

from pydantic import Field

from recaudit.gate.disclosure import masked
from recaudit_service.monitoring.alerts.tables import Alert, AlertKind, AlertState, Resolution
from recaudit_service.platform.paging import View


class AlertView(View):
    id: str
    model: str
    kind: AlertKind
    state: AlertState
    message: str
    monitor: str | None = Field(validation_alias="monitor_id")
    audit: str | None = Field(validation_alias="audit_id", description="The audit that last found it.")
    details: dict[str, Any] = Field(description="For a policy's alert, the checks that fail as `breaches`.")
    fired_at: datetime
    resolved_at: datetime | None
    resolution: Resolution | None = Field(
        description="Only `recovered` means that the trouble is over. An alert is `closed` when it no longer "
        "applies, as when its monitor is paused, and `dismissed` when it is resolved by hand."
    )
    resolved_by: str | None = Field(description="The name of the key that closed or dismissed it.")
    reason: str | None = Field(description="Why it was closed or dismissed.")


def for_outside(alert: Alert) -> dict[str, Any]:
    """Its JSON for a webhook or an archive, with no label or value of a small group."""
    view, breaches = AlertView.of(alert), alert.details.get("breaches", [])
    if not any(each.get("is_private") for each in breaches):
        return view
    shown = [
        each | {"group": masked(each["group"]), "value": None, "interval": None}
        if each["is_private"]
        else each
        for each in breaches
    ]
    group = {"group": shown[0]["group"]} if "group" in alert.details else {}
    return view | {"details": alert.details | group | {"breaches": shown}}
