"""The bases of what callers send and of what they get back."""

from itertools import islice
from typing import Any

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, model_validator, with_config
from pydantic_core import CoreSchema
from typing_extensions import TypedDict

COLLECTIONS = ("list", "tuple", "set", "frozenset", "dict")
MOST_UNKNOWN_NAMES = 10


def _stop_at_first_fault(schema: Any) -> None:
    if isinstance(schema, dict):
        if schema.get("type") in COLLECTIONS:
            schema["fail_fast"] = True
        schema = [part for name, part in schema.items() if name not in ("default", "metadata")]
    for part in schema if isinstance(schema, list | tuple) else ():
        _stop_at_first_fault(part)


class StrictModel(BaseModel):
    """Refuses unknown names, so that a mistyped option never passes for its default.

    It stops at the first few faults: a note of each would take hundreds of times the memory of the input.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        schema = handler(source)
        _stop_at_first_fault(handler.resolve_ref_schema(schema))
        return schema

    @model_validator(mode="before")
    @classmethod
    def _drop_surplus_names(cls, given: Any) -> Any:
        """Those that are left still have it refused."""
        if not isinstance(given, dict) or len(given) <= len(cls.model_fields) + MOST_UNKNOWN_NAMES:
            return given
        known = {*cls.model_fields, *(field.alias for field in cls.model_fields.values() if field.alias)}
        unknown = islice((name for name in given if name not in known), MOST_UNKNOWN_NAMES)
        return {name: given[name] for name in (*(known & given.keys()), *unknown)}


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


@with_config(ConfigDict(extra="allow"))
class Section(TypedDict):
    """A typed part of the report that is a plain dict at run time. It keeps keys from a newer release."""
