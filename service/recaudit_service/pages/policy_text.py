"""A policy as the text of a form's field."""

from contextlib import suppress
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from recaudit.gate.policy import GivenPolicy, Policy, faults_of_rules
from recaudit_service.pages.forms import FormError, in_words

MOST_FAULTS = 20
_GIVEN: TypeAdapter[Policy] = TypeAdapter(GivenPolicy)


def policy_text(policy: dict[str, Any] | None) -> str:
    return yaml.safe_dump(policy, sort_keys=False, allow_unicode=True) if policy else ""


def read_policy(text: str) -> Policy:
    """Refuses it with a sentence for each fault, which names and quotes its line."""
    try:
        return _GIVEN.validate_python(text)
    except ValidationError as error:
        faults = {(fault["loc"], fault["msg"]): fault for fault in (*error.errors(), *faults_of_rules(text))}
    located = sorted(dict.fromkeys(_located(text, list(faults.values()))), key=lambda fault: fault[0] or 0)
    sentences = [_sentence(text, line, words) for line, words in located[:MOST_FAULTS]]
    if len(located) > MOST_FAULTS:
        sentences.append(f"And {len(located) - MOST_FAULTS:,} more.")
    raise FormError({"policy": sentences})


def _located(text: str, faults: list[ErrorDetails]) -> list[tuple[int | None, str]]:
    document = None
    with suppress(RecursionError, yaml.YAMLError):
        try:
            # JSON may be indented with tabs, and YAML may not.
            document = yaml.compose(text.expandtabs() if faults[0]["loc"] else text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            if error.problem_mark and not faults[0]["loc"]:
                return [(error.problem_mark.line, f"This is not valid YAML: {error.problem}.")]
    return [
        (_line_of(document, fault["loc"]) if document and fault["loc"] else None, _named(fault))
        for fault in faults
    ]


def _named(fault: ErrorDetails) -> str:
    """A line may hold a whole rule, so a fault of a field that has no value says which field."""
    if fault["type"] == "missing":
        return f"“{fault['loc'][-1]}” is needed."
    if fault["type"] == "extra_forbidden":
        return f"The name “{str(fault['loc'][-1])[:80]}” is not known."
    return (
        "This should have fields such as metric and max."
        if fault["type"] == "model_type"
        else in_words(fault)
    )


def _sentence(text: str, line: int | None, words: str) -> str:
    if line is None:
        return words
    lines = text.splitlines()
    line = min(line, len(lines) - 1)
    return f"Line {line + 1}, “{lines[line].strip()[:80]}”: {words}"


def _line_of(node: yaml.Node, path: tuple[int | str, ...]) -> int:
    """Of the deepest part of the path that the text has."""
    line = node.start_mark.line
    for step in path:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, line = value, key.start_mark.line
    return line
