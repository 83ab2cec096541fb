"""Turns a caller's values into those of JSON, without importing the libraries that made them."""

from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any

from recaudit_client.errors import InputError


def plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, Mapping):
        return {_key(key): plain(entry) for key, entry in value.items()}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_unset=True)
    if getattr(getattr(value, "dtype", None), "kind", None) == "M" and not hasattr(value, "index"):
        # As a list, NumPy's times in nanoseconds would be integers.
        return plain(value.astype("datetime64[us]").tolist())
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if hasattr(value, "to_pylist"):
        return plain(value.to_pylist())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain(entry) for entry in value]
    return str(value)


def id_list(items: Iterable[Any]) -> list[str]:
    if isinstance(items, str) or not (ids := [str(item) for item in items]):
        raise InputError("invalid_request", "items is a list of item ids.")
    return ids


def _key(key: Any) -> str:
    """The id 7.0 is 7, as it is in a column."""
    key = plain(key)
    return str(int(key) if isinstance(key, float) and key.is_integer() else key)
