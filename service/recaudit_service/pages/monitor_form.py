"""Between a monitor and the fields of its form."""

from typing import Any

from flask import request
from pydantic import BaseModel

from recaudit.inputs.role_table import ROLES
from recaudit.inputs.window import Window
from recaudit_service.monitoring.monitors.manage import MonitorRequest
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.pages.forms import Faults, FormError, collecting, typed
from recaudit_service.pages.policy_text import policy_text, read_policy
from recaudit_service.platform.web import current_backend
from recaudit_service.series.versions import latest_audit
from recaudit_service.tenancy.access import current_key

NEW = {"cron": "0 6 * * *", "timezone": "UTC"}
NOT_INHERITED = ("policy", "window")


class _WindowField(BaseModel):
    window: Window | None = None


def fields_of(monitor: Monitor) -> dict[str, Any]:
    sources = {
        role: "\n".join(source["uri"] for source in (given if isinstance(given, list) else [given]))
        for role, given in monitor.inputs.items()
    }
    return sources | {
        "model": monitor.model,
        "cron": monitor.cron,
        "timezone": monitor.timezone,
        "window": (monitor.options.get("window") or {}).get("last") or "",
        "policy": policy_text(monitor.policy or monitor.options.get("policy")),
    }


def requested_monitor(edited: Monitor | None) -> MonitorRequest:
    """An edit keeps the settings that the form has no field for."""
    faults: Faults = {}
    fields = typed("model", "cron", "timezone")
    if edited:
        fields |= {"model": edited.model, "expected_period_seconds": edited.expected_period_seconds}
    with collecting(faults):
        fields |= {"policy": read_policy(request.form["policy"])} if typed("policy") else {}
    with collecting(faults):
        _WindowField.model_validate(_with_window({}))
    with collecting(faults):
        model = MonitorRequest.model_validate(fields).model
        options = edited.options if edited else _usual_options(model)
        body = fields | {"options": _with_window(_without(options, "policy")), "inputs": _sources()}
        if not faults:
            return MonitorRequest.model_validate(body)
    raise FormError(faults)


def _usual_options(model: str) -> dict[str, Any]:
    """Those of the model's newest audit, so that their reports stay comparable."""
    with current_backend().database.read() as session:
        newest = latest_audit(session, current_key().project_id, model)
    return _without(newest.options, *NOT_INHERITED) if newest else {}


def _with_window(options: dict[str, Any]) -> dict[str, Any]:
    """The form has a field for a rolling window, and leaves a fixed one alone."""
    if last := typed("window").get("window"):
        return options | {"window": {"last": last}}
    return _without(options, "window") if (options.get("window") or {}).get("last") else options


def _without(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}


def _sources() -> dict[str, Any]:
    listed = {
        role: [{"uri": line.strip()} for line in text.splitlines() if line.strip()]
        for role, text in typed(*ROLES).items()
    }
    return {role: uris if len(uris) > 1 else uris[0] for role, uris in listed.items()}
