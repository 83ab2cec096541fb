"""A reason for an alert, as it is now."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from recaudit_service.monitoring.alerts.tables import AlertKind


@dataclass(frozen=True)
class Problem:
    kind: AlertKind
    message: str
    found_at: datetime
    """When it was last found. An alert that was closed by hand after this stays closed."""
    monitor_id: str | None = None
    audit_id: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    gist: dict[str, float] = field(default_factory=dict)
    """What makes it up, each with its size. Receivers hear of it again when these change or double."""
    is_quiet: bool = False
    """It shows in the model's state, but does not raise an alert yet."""


def subject_of(kind: str, monitor_id: str | None, details: dict[str, Any]) -> tuple[str, str | None]:
    """A model has one alert for each: a policy's kind, an ended waiver, or a monitor's kind of trouble."""
    return kind, None if kind.startswith("policy_") else details.get("waiver", monitor_id)
