"""Reads what a browser sends."""

from werkzeug.datastructures import MultiDict

from recaudit_service.bodies import Model, validated


def filled_in(model: type[Model], fields: "MultiDict[str, str]") -> Model:
    """Validates the fields that `model` knows. A browser sends blank ones too, which mean nothing."""
    return validated(model, {name: fields[name] for name in model.model_fields if fields.get(name)})
