"""The table of codes against the source that raises them."""

import ast
from pathlib import Path

from recaudit.core import codes

ROOT = Path(__file__).parents[1]
CALLS = [
    node
    for folder in ("client", "library", "service", "workers")
    for path in (ROOT / folder).rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text("utf-8")))
    if isinstance(node, ast.Call)
]


def codes_given_to(*functions, fewest_arguments=0):
    found = set()
    for call in CALLS:
        name = getattr(call.func, "attr", getattr(call.func, "id", None))
        if name in functions and len(call.args) >= fewest_arguments:
            for code in [*call.args[:1], *(each.value for each in call.keywords if each.arg == "code")]:
                choices = [code.body, code.orelse] if isinstance(code, ast.IfExp) else [code]
                found |= {each.value for each in choices if isinstance(each, ast.Constant)}
    return found


def test_every_warning_is_a_note_or_a_doubt():
    warned = codes_given_to("warn", "drop", fewest_arguments=3) | codes_given_to("ReportWarning")
    assert len(warned) > 50
    assert warned - codes.NOTES.keys() - codes.DOUBTS.keys() == set(), "Add them to core/codes.toml"
    assert not codes.NOTES.keys() & codes.DOUBTS.keys()


def test_every_refusal_has_a_cause_and_a_cure():
    refused = codes_given_to("InputError", "fault")
    assert len(refused) > 50
    assert refused - codes.ERRORS.keys() == set(), "Add them to core/codes.toml"
    assert all(each.cause and each.cure for each in (*codes.ERRORS.values(), *codes.DOUBTS.values()))


def test_the_page_of_codes_is_current():
    assert (ROOT / "docs/codes.md").read_text("utf-8") == codes.page(), "Run `make codes`"
