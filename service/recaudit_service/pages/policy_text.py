"""A policy as the text of a form's field."""

from contextlib import suppress
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from recaudit.gate.policy import GivenPolicy, Policy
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
        sentences = [_located(text, fault) for fault in error.errors()[:MOST_FAULTS]]
        raise FormError({"policy": list(dict.fromkeys(sentences))}) from None


def _located(text: str, fault: ErrorDetails) -> str:
    line, words = None, in_words(fault)
    with suppress(RecursionError, yaml.YAMLError):
        try:
            document = yaml.compose(text, yaml.BaseLoader)
            line = _line_of(document, fault["loc"]) if document and fault["loc"] else None
        except yaml.MarkedYAMLError as error:
            # A fault with a place is in JSON that is indented with tabs, which is sound but not YAML.
            if error.problem_mark and not fault["loc"]:
                line, words = error.problem_mark.line, f"This is not valid YAML: {error.problem}."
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
