"""Turns the upload form's fields into the API's own request."""

from contextlib import suppress
from typing import Any, get_args

from flask import request
from werkzeug.datastructures import MultiDict

from recaudit.core.errors import InputError
from recaudit.gate.policy import STARTER
from recaudit.inputs.formats.parts import stem_of
from recaudit.inputs.options import Column
from recaudit_service.audits.submit import AuditRequest
from recaudit_service.pages.forms import FormError
from recaudit_service.pages.tables import UploadDraft
from recaudit_service.pages.upload_reading import LABELLING_ROLES
from recaudit_service.platform.bodies import parse_json
from recaudit_service.platform.problems import ApiError

REQUEST_FIELDS = ("model", "version", "data_as_of", "baseline")
LOG_FIELDS = ("window", "arms", "control", "control_file", "shares", "unit", "timezone")
OPTION_FIELDS = ("k", "min_group_size", "group_by", "starter", "remedies", "options", "split_by", *LOG_FIELDS)
FILE_COLUMN = "log_file"
NO_COLUMN = "-"
"""A column is chosen as `=` and its name, so that no name can be taken for this."""


def sent_settings() -> dict[str, list[str]]:
    """Less what was left blank. PostgreSQL stores no NUL."""
    settings = {}
    for name, values in request.form.lists():
        is_known = name in (*REQUEST_FIELDS, *OPTION_FIELDS) or name.startswith(("column.", "names."))
        if is_known and name.isprintable() and any(map(str.strip, values)):
            # Names go by their place, so blank ones stay.
            kept = values if name.startswith("names.") else filter(str.strip, values)
            settings[name] = [value.replace("\0", "") for value in kept]
    return settings


def column_choices(draft: UploadDraft) -> dict[str, Any]:
    """As `options.read`."""
    read: dict[str, Any] = {}
    for role in draft.inputs:
        for ours in get_args(Column):
            for choice in draft.settings.get(f"column.{role}.{ours}", []):
                theirs = None if choice == NO_COLUMN else choice.removeprefix("=")
                read.setdefault(role, {"columns": {}})["columns"][ours] = theirs
        if names := draft.settings.get(f"names.{role}.all"):
            named = [name.strip() or f"column {place}" for place, name in enumerate(names, 1)]
            read.setdefault(role, {})["names"] = named
    if "control_file" in draft.settings and "impressions" in draft.inputs:
        read.setdefault("impressions", {})["file_column"] = FILE_COLUMN
    return read


def log_files(draft: UploadDraft) -> list[str]:
    """The names that the arms would have, if each file is one."""
    return list(dict.fromkeys(stem_of(part["name"]) for part in draft.inputs.get("impressions", ())))


def audit_request(draft: UploadDraft) -> AuditRequest:
    settings = MultiDict[str, str](draft.settings)
    named = {name: settings[name].strip() for name in REQUEST_FIELDS if name in settings}
    picked = {
        "k": settings.get("k"),
        "min_group_size": settings.get("min_group_size"),
        "group_by": settings.getlist("group_by") if draft.inputs.keys() & LABELLING_ROLES else [],
        "split_by": settings.get("split_by"),
        "remedies": "remedies" in settings,
        "policy": STARTER if "starter" in settings else None,
        "read": column_choices(draft),
    }
    picked |= _log_options(settings) if "impressions" in draft.inputs else {}
    options = _merged(_other_options(settings), {name: value for name, value in picked.items() if value})
    return AuditRequest.model_validate(named | {"options": options, "inputs": draft.inputs})


def _log_options(settings: "MultiDict[str, str]") -> dict[str, Any]:
    window, arms, control = (settings.get(name, "") for name in ("window", "arms", "control"))
    if control_file := settings.get("control_file"):
        if arms or control:
            raise FormError({"control_file": ["Take the arms from the files or from a column, not both."]})
        arms, control = FILE_COLUMN, control_file
    if arms and not control:
        raise FormError({"control": ["Name the arm that the others are compared with."]})
    if control and not arms:
        raise FormError({"arms": ["Choose the column that holds this control."]})
    plan = {"split": _shares(settings.get("shares", "")), "unit": settings.get("unit")}
    plan = {name: value for name, value in plan.items() if value}
    if plan and not arms:
        raise FormError({"arms": ["Choose the column that holds the arms."]})
    return {
        "window": window and {"last": window.strip()},
        "timezone": settings.get("timezone", "").strip(),
        "experiment": arms and {"column": arms, "control": control.strip()} | plan,
    }


def _shares(text: str) -> dict[str, float]:
    """From `old: 90%, new: 10%`. Only their ratios matter."""
    pairs = [part.rpartition(":") for part in text.split(",") if part.strip()]
    with suppress(ValueError):
        shares = {arm.strip(): float(share.strip(" %")) for arm, _, share in pairs}
        if len(shares) == len(pairs) != 1 and all(arm and share > 0 for arm, share in shares.items()):
            return shares
    raise FormError({"shares": ["Give each arm a share above 0, as in old: 90%, new: 10%."]})


def _other_options(settings: "MultiDict[str, str]") -> dict[str, Any]:
    try:
        options = parse_json(settings.get("options", "{}"), "This")
    except (ApiError, InputError) as error:
        raise FormError({"options": [str(error)]}) from None
    if not isinstance(options, dict):
        raise FormError({"options": ['This must be an object, such as {"seed": 1}.']})
    return options


def _merged(written: dict[str, Any], picked: dict[str, Any]) -> dict[str, Any]:
    merged = dict(written)
    for name, value in picked.items():
        if isinstance(value, dict) and isinstance(written.get(name), dict):
            merged[name] = _merged(written[name], value)
        elif name in written:
            raise FormError({"options": [f"{name} is set both in its field and here."]})
        else:
            merged[name] = value
    return merged
