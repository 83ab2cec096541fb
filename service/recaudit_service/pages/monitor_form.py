"""Between a monitor and the fields of its form."""

import re
from typing import Any

from flask import request
from pydantic import BaseModel

from recaudit.gate.policy import Policy
from recaudit.inputs.role_table import ROLES
from recaudit.inputs.window import Window
from recaudit_service.audits.policy_advice import never_judged
from recaudit_service.monitoring.monitors.manage import MonitorRequest
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.pages.forms import Faults, FormError, collecting, typed
from recaudit_service.pages.policy_text import policy_text, read_policy
from recaudit_service.platform.web import current_backend
from recaudit_service.series.versions import latest_audit, stored_policy
from recaudit_service.tenancy.access import current_key

NEW = {"cron": "0 6 * * *", "timezone": "UTC"}
NOT_INHERITED = ("policy", "window")
SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}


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
        "group_by": ", ".join(map(_grouping_text, monitor.options.get("group_by", []))),
        "stale_after": _period_text(monitor.expected_period_seconds),
        "policy": policy_text(monitor.policy or monitor.options.get("policy")),
    }


def requested_monitor(edited: Monitor | None) -> MonitorRequest:
    """An edit keeps the settings that the form has no field for."""
    faults: Faults = {}
    fields = typed("model", "cron", "timezone")
    if edited:
        fields |= {"model": edited.model}
    with collecting(faults):
        fields |= {"expected_period_seconds": _period()}
    with collecting(faults):
        fields |= {"policy": read_policy(request.form["policy"])} if typed("policy") else {}
    with collecting(faults):
        _WindowField.model_validate(_with_window({}))
    with collecting(faults):
        model = MonitorRequest.model_validate(fields).model
        options = edited.options if edited else _usual_options(model)
        options = _with_groupings(_with_window(_without(options, "policy")), is_edit=edited is not None)
        if not faults:
            return _judgeable(
                MonitorRequest.model_validate(fields | {"options": options, "inputs": _sources()})
            )
    raise FormError(faults)


def _judgeable(body: MonitorRequest) -> MonitorRequest:
    policy: Policy | None = body.policy
    if policy is None:
        with current_backend().database.read() as session:
            policy = stored_policy(session, current_key().project_id, body.model)
    if policy and (faults := never_judged(policy, body.options, body.inputs)):
        whose = [] if body.policy else ["The monitor would follow the model's policy."]
        raise FormError({"policy": whose + faults})
    return body


def _period() -> int | None:
    if not (text := typed("stale_after").get("stale_after")):
        return None
    if not (found := re.fullmatch(r"([1-9][0-9]{0,8}) ?([wdhms])", text)):
        raise FormError({"stale_after": ["Write a number and a unit, such as 3d or 12h."]})
    return int(found[1]) * SECONDS[found[2]]


def _period_text(seconds: int | None) -> str:
    return next(
        (f"{seconds // size}{unit}" for unit, size in SECONDS.items() if seconds and not seconds % size), ""
    )


def _grouping_text(entry: Any) -> str:
    parts = entry if isinstance(entry, list) else [entry]
    return " + ".join(part if isinstance(part, str) else part["column"] for part in parts)


def _with_groupings(options: dict[str, Any], is_edit: bool) -> dict[str, Any]:
    """A grouping that is already there keeps its bins. Blank on a new monitor keeps them all."""
    text, had = typed("group_by").get("group_by", ""), options.get("group_by", [])
    if text == ", ".join(map(_grouping_text, had)) or not (text or is_edit):
        return options
    binned = {
        part["column"]: part
        for entry in had
        for part in (entry if isinstance(entry, list) else [entry])
        if isinstance(part, dict)
    }
    entries = [
        [binned.get(name, name) for part in entry.split("+") if (name := part.strip())]
        for entry in text.split(",")
    ]
    groupings = [entry if len(entry) > 1 else entry[0] for entry in entries if entry]
    return _without(options, "group_by") | ({"group_by": groupings} if groupings else {})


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
