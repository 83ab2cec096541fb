"""Reads the answers of a service that may be newer than this client."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from recaudit_client.errors import ServiceError

Model = TypeVar("Model", bound=BaseModel)
OUTCOMES = ("verdict", "result")


def read(model: type[Model], document: Any) -> Model:
    """Unknown fields are left out and unknown values are kept, but an unknown outcome is `inconclusive`."""
    try:
        return model.model_validate(document)
    except ValidationError as error:
        faults = error.errors()
    unknown = [fault for fault in faults if fault["type"] == "literal_error"]
    for fault in unknown:
        *parents, name = fault["loc"]
        _at(document, parents)[name] = (
            "inconclusive" if name in OUTCOMES else _first(fault["ctx"]["expected"])
        )
    try:
        record = model.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        message = f"The service's answer cannot be read at {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        raise ServiceError(message, "unexpected_answer") from None
    for fault in unknown:
        *parents, name = fault["loc"]
        if name not in OUTCOMES:
            _fields(_at(record, parents))[name] = fault["input"]
    return record


def _first(expected: str) -> str:
    """Of pydantic's list, such as `'min', 'max' or 'max_gap'`."""
    return expected.split("'")[1]


def _fields(value: Any) -> Any:
    return vars(value) if isinstance(value, BaseModel) else value


def _at(value: Any, path: list[int | str]) -> Any:
    for step in path:
        value = _fields(value)[step]
    return value
