"""Reads what a browser sends."""

from flask import request
from werkzeug.datastructures import MultiDict

from recaudit_service.platform.fields import Validated, validated


def wants_a_page() -> bool:
    """A browser that navigates puts HTML before JSON. Scripts and other programs take anything."""
    return request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html"


def filled_in(model: type[Validated], fields: "MultiDict[str, str]") -> Validated:
    """Validates the fields that `model` knows. A browser sends blank ones too, which mean nothing."""
    return validated(model, {name: fields[name] for name in model.model_fields if fields.get(name)})
