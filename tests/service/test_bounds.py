"""Every list and mapping that a caller sends has a bound."""

import json
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from recaudit_service.cli import main
from recaudit_service.platform.openapi import openapi_yaml

# Its limit is on top of the body, which the test's own client holds too.
CAPPED_POSTS = """
import resource, sys, psutil
from tests.support.service import LocalService
service = LocalService(sys.argv[1])
allowed = psutil.Process().memory_info().data + 3 * 2**28
resource.setrlimit(resource.RLIMIT_DATA, (allowed, allowed))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for row, rows in ((b"{}", 11 * 10**6), (b'{"user":1,"item":2}', 999_000)):
    body = b'{"inputs": {"ratings": {"rows": [' + (row + b",") * rows + row + b"]}}}"
    headers = {"Content-Type": "application/json"}
    print(service.http.post("/v1/audits", content=body, headers=headers).status_code)
"""


def test_no_list_or_mapping_of_a_request_lacks_a_bound(service):
    described = yaml.load(openapi_yaml(service.app), yaml.CSafeLoader)
    bounded = {}

    def walk(schema, place):
        if "$ref" in schema:
            place = schema["$ref"].rpartition("/")[2]
            schema = described["components"]["schemas"][place]
        if schema.get("type") == "array":
            bounded[place] = bounded.get(place, True) and "maxItems" in schema
        elif schema.get("additionalProperties") or schema.get("patternProperties"):
            is_bounded = "maxProperties" in schema or "enum" in schema.get("propertyNames", {})
            bounded[place] = bounded.get(place, True) and is_bounded
        for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())):
            walk(choice, place)
        for inner in (schema.get("items"), schema.get("additionalProperties")):
            if isinstance(inner, dict):
                walk(inner, f"{place}[]")
        for name, field in (schema.get("properties", {}) | schema.get("patternProperties", {})).items():
            walk(field, f"{place}.{name}")

    for path, operations in described["paths"].items():
        for operation in operations.values():
            for parameter in operation.get("parameters", ()):
                walk(parameter["schema"], f"{path}?{parameter['name']}")
            for content in operation.get("requestBody", {}).get("content", {}).values():
                walk(content.get("schema", {}), path)
    assert len(bounded) > 50 and [place for place, has_one in bounded.items() if not has_one] == []


@pytest.mark.parametrize(
    "group_by", [{"column": "age", "bins": list(range(300_000))}, ["a"] * 10**6], ids=["bins", "intersection"]
)
def test_an_outsized_option_is_refused(service, group_by):
    answer = service.http.post("/v1/audits", json={"snapshot": "any", "options": {"group_by": [group_by]}})
    assert answer.status_code == 422 and "at most" in answer.json()["detail"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_the_most_rows_fit_under_a_cap_on_memory_and_more_are_refused(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", CAPPED_POSTS, tmp_path], text=True)
    assert printed.split() == ["413", "202"]


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: " + "[" * 2000 + "]" * 2000, "nested over 32"),
        ("a: " + "[" * 40 + "]" * 40, "nested over 32"),
        ("where: &self {ratings: *self}", "nested over 32"),
        (LAUGHS, "over 1,000,000 values"),
    ],
    ids=["past the stack", "past the limit", "holding itself", "aliases"],
)
def test_options_that_nest_too_far_are_refused_by_name(tmp_path, text, cause):
    (tmp_path / "options.yaml").write_text(text)
    result = CliRunner().invoke(main, ["audit", "--options", str(tmp_path / "options.yaml")])
    assert result.exit_code == 2 and cause in result.output


def test_so_is_json_in_the_flag():
    result = CliRunner().invoke(main, ["audit", "--options", '{"a":' * 5000 + json.dumps(1) + "}" * 5000])
    assert result.exit_code == 2 and "nested over 32" in result.output
