"""A release policy: the bounds that a report must keep."""

import json
from collections import Counter
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from recaudit.core.errors import InputError, describe_invalid
from recaudit.core.records import StrictModel
from recaudit.metrics.registry import METRICS
from recaudit.report.rows import Group
from recaudit.report.rules import BoundKind, Severity

STARTER = "starter"
EVERY_GROUP = "*"
MAX_POLICY_BYTES = 2**17
BOUND_KINDS: tuple[BoundKind, ...] = ("min", "max", "max_gap", "max_worsening")

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]


def _defined(name: str) -> str:
    if name not in METRICS:
        raise ValueError(f"{name[:50]!r} is not a metric. The metrics: {', '.join(sorted(METRICS))}")
    return name


MetricName = Annotated[
    str, AfterValidator(_defined), Field(json_schema_extra=lambda schema: schema.update(enum=[*METRICS]))
]


class Rule(StrictModel):
    metric: MetricName
    each: Name | Annotated[list[Name], Field(min_length=1, max_length=10)] | None = Field(
        None, description="Judge every group of this key, of this intersection of keys, or of all keys (*)."
    )
    group: dict[Name, Name | None] = Field({}, max_length=10, description="Judge this one group.")
    min: float | None = None
    max: float | None = None
    max_gap: float | None = Field(None, ge=0, description="Highest group less lowest group.")
    max_worsening: float | None = Field(None, ge=0, description="Change for the worse from the baseline.")
    severity: Severity = "fail"

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if not self.bounds():
            raise ValueError(f"a rule needs one of {', '.join(BOUND_KINDS)}")
        if self.each and self.group:
            raise ValueError("give each or group, not both")
        if self.max_gap is not None and not self.each:
            raise ValueError("max_gap needs each, to name the groups")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self

    def bounds(self) -> dict[BoundKind, float]:
        return {kind: getattr(self, kind) for kind in BOUND_KINDS if getattr(self, kind) is not None}


class Policy(StrictModel):
    rules: list[Rule] = Field(min_length=1, max_length=200)


def selects(each: str | list[str] | None, group: Group, candidate: Group) -> bool:
    """Whether a rule with this `each` and `group` is about the candidate."""
    if not each:
        return candidate == group
    if each == EVERY_GROUP:
        return bool(candidate)
    return set(candidate) == ({each} if isinstance(each, str) else set(each))


class _TextLoader(yaml.BaseLoader):
    """Leaves scalars as text, so that the labels `no` and `007` survive, and refuses a repeated key."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "~", "null") else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        _without_repeats([(key.value, None) for key, _ in node.value])
        return mapping


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{key!r} is given twice in one place")
    return dict(pairs)


def _document(given: Any) -> Any:
    """Parses text. It never opens a path, since the text may come from a request."""
    if not isinstance(given, str | bytes):
        return given
    if given.strip() in (STARTER, STARTER.encode()):
        given = files(__package__).joinpath("starter_policy.yaml").read_bytes()
    if len(given) > MAX_POLICY_BYTES:
        raise ValueError(f"the policy is over the limit of {MAX_POLICY_BYTES:,} bytes")
    try:
        # JSON indented with tabs is not YAML.
        with suppress(json.JSONDecodeError, UnicodeDecodeError):
            return json.loads(given, object_pairs_hook=_without_repeats)
        document = yaml.load(given, _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"the policy is not valid YAML or JSON: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise ValueError(f"expected {STARTER!r}, or YAML or JSON with a list named rules")
    return document


GivenPolicy = Annotated[Policy, BeforeValidator(_document, json_schema_input_type=Policy | str)]
"""A field that takes a policy as an object, as YAML or JSON text, or as the name `starter`."""


class _Holder(StrictModel):
    policy: GivenPolicy


def parse_policy(given: Any) -> Policy:
    """Takes what `GivenPolicy` does, or the `Path` of a file."""
    if isinstance(given, Path):
        with given.open("rb") as file:
            given = file.read(MAX_POLICY_BYTES + 1)
    try:
        return _Holder(policy=given).policy
    except ValidationError as error:
        raise InputError("invalid_policy", describe_invalid(error)) from None
