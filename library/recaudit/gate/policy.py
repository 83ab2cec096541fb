"""A release policy: the bounds that a report must keep."""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from recaudit.core.errors import InputError, describe_invalid
from recaudit.core.records import StrictModel
from recaudit.metrics.metric import ItemGroupMetric
from recaudit.metrics.registry import METRICS
from recaudit.report.rows import SCOPES, Group
from recaudit.report.rules import Severity

STARTER = "starter"
EVERY_GROUP = "*"
MAX_POLICY_BYTES = 2**17
MOST_RULES = 200
BOUND_FIELDS = ("min", "max", "max_gap", "max_worsening", "max_drift")

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]


def _defined(name: str) -> str:
    if name not in METRICS:
        near = get_close_matches(name[:50], METRICS, 3)
        advice = f"The nearest: {', '.join(near)}" if near else f"The metrics: {', '.join(sorted(METRICS))}"
        raise ValueError(f"{name[:50]!r} is not a metric. {advice}")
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
    max_drift: float | None = Field(None, ge=0, description="Change for the worse from the anchor.")
    relative: bool = Field(False, description="Gaps and changes are shares, not in the metric's units.")
    unsure: Literal["inconclusive", "skip"] = Field(
        "inconclusive", description="What becomes of a check whose interval spans the bound."
    )
    optional: bool = Field(False, description="Not judged if the inputs do not support the metric.")
    search: int = Field(0, ge=0, le=3, description="Also judge every cell of up to this many conditions.")
    min_share: float = Field(
        0,
        ge=0,
        le=1,
        description="Judge only item groups with this share of the baseline's places, or of merit.",
    )
    severity: Severity = "fail"

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if not self.bounds():
            raise ValueError(f"a rule needs one of {', '.join(BOUND_FIELDS)}")
        if self.each and self.group:
            raise ValueError("give each or group, not both")
        if self.max_gap is not None and not self.each:
            raise ValueError("max_gap needs each, to name the groups")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        if self.relative and self.bounds().keys() <= {"min", "max"}:
            raise ValueError("relative needs max_gap, max_worsening or max_drift")
        if self.search and self.each != EVERY_GROUP:
            raise ValueError(f'search needs each: "{EVERY_GROUP}"')
        if self.search and METRICS[self.metric].subject != "users":
            raise ValueError(f"search needs a metric of users, which {self.metric} is not")
        if self.min_share and not isinstance(METRICS[self.metric], ItemGroupMetric):
            raise ValueError(f"min_share needs a metric of item groups, which {self.metric} is not")
        metric = METRICS[self.metric]
        if (metric.needs_baseline or not metric.is_compared) and (
            self.search or self.bounds().keys() - {"min", "max"}
        ):
            raise ValueError(f"{self.metric} takes only min and max, and no search")
        return self

    def bounds(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in BOUND_FIELDS if getattr(self, name) is not None}


class Policy(StrictModel):
    rules: list[Rule] = Field(min_length=1, max_length=MOST_RULES)

    @property
    def has_drift(self) -> bool:
        return any(rule.max_drift is not None for rule in self.rules)

    def digest(self) -> str:
        """The same for the same rules, in whatever order and form they were written."""
        rules = {json.dumps(rule.model_dump(exclude_defaults=True), sort_keys=True) for rule in self.rules}
        return hashlib.sha256("".join(sorted(rules)).encode()).hexdigest()


def selects(
    each: str | list[str] | None, group: Group, candidate: Group, scopes: frozenset[str] = SCOPES
) -> bool:
    """Whether a rule with this `each` and `group` is about the candidate, in any scope left open."""
    named = {*group, *([each] if isinstance(each, str) else each or ())}
    # A whole segment or arm is one of "every group".
    open_keys = SCOPES if each == EVERY_GROUP else scopes
    candidate = {key: label for key, label in candidate.items() if key in named or key not in open_keys}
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
        _without_repeats(
            [(key.value, None) for key, _ in node.value],
            f"in the part that starts on line {node.start_mark.line + 1}",
        )
        return mapping


def _without_repeats(pairs: list[tuple[str, Any]], where: str = "in one place") -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{key!r} is given twice {where}")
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


def faults_of_rules(text: str) -> list[ErrorDetails]:
    """Those of every rule, where `Policy` stops at the first faulty one."""
    try:
        rules = _document(text)["rules"]
    except (ValueError, KeyError, TypeError):
        return []
    faults: list[ErrorDetails] = []
    for place, rule in enumerate(rules[:MOST_RULES] if isinstance(rules, list) else ()):
        try:
            Rule.model_validate(rule)
        except ValidationError as error:
            for fault in error.errors():
                fault["loc"] = ("rules", place, *fault["loc"])
                faults.append(fault)
    return faults
