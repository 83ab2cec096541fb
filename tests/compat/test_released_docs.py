"""The names and examples in a release's user docs still work."""

import ast
import inspect
import json
import re
import zipfile
from pathlib import Path

import click
import pytest
import yaml
from werkzeug.exceptions import HTTPException

import recaudit
from recaudit.inputs.role_table import ROLES
from recaudit.metrics.registry import METRICS
from recaudit_service.cli import main
from recaudit_service.platform.openapi import openapi_yaml
from tests.support.samples import as_csv, small_snapshot

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", params=sorted(ROOT.glob("tests/compat/releases/*/docs.zip")))
def docs(request):
    with zipfile.ZipFile(request.param) as archive:
        return "\n".join(archive.read(name).decode() for name in archive.namelist())


def blocks(docs, language):
    return re.findall(rf"^```{language}\n(.*?)^```", docs, re.MULTILINE | re.DOTALL)


def test_every_route_is_served(docs, service):
    routes = set(re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (/[\w/{}.-]+)", docs))
    adapter, lost = service.app.url_map.bind(""), []
    for method, path in routes:
        path = re.sub(r"\{\w+\}", "x", path)
        try:
            # The table of an audit's results names its routes by their ends.
            adapter.match(path if adapter.test(path, method) else f"/v1/audits/x{path}", method)
        except HTTPException:
            lost.append(f"{method} {path}")
    assert len(routes) > 20 and lost == []


def test_every_command_takes_its_flags(docs):
    code = "\n".join([*blocks(docs, "sh"), *blocks(docs, "yaml"), *re.findall(r"`(recaudit [^`]+)`", docs)])
    checked = set()
    for line in re.findall(r"\brecaudit ([a-z][^\n#|]*)", code.replace("\\\n", " ")):
        command, words = main, line.split()
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)} | {"--help"}
        flags = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert flags <= known, line
        checked |= flags
    assert len(checked) > 25


def test_every_setting_is_still_described(docs):
    """`test_docs.py` ties today's page to the code."""
    today = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    settings = set(re.findall(r"\bRECAUDIT_[A-Z_]+\b", docs))
    assert len(settings) > 30 and {name for name in settings if name not in today} == set()


def test_every_option_field_and_metric_is_known(docs, service):
    described = openapi_yaml(service.app)
    schemas = yaml.load(described, yaml.CSafeLoader)["components"]["schemas"].values()
    gauges = re.findall(r"^# TYPE (\w+)", service.http.get("/metrics").text, re.MULTILINE)
    known = {
        *METRICS,
        *ROLES,
        *gauges,
        *(name for schema in schemas for name in schema.get("properties", ())),
    }
    tables = re.findall(r"^\| (?:Options?|Field|Metrics?|Role) \|.*\n((?:\|.*\n)+)", docs, re.M)
    first_cells = " ".join(re.findall(r"^\| ([^|]+) \|", "".join(tables), re.MULTILINE))
    names = {part for name in re.findall(r"`([a-z_.]+)`", first_cells) for part in name.split(".")}
    assert len(names) > 100 and sorted(names - known) == []


def test_every_python_call_fits_its_signature(docs):
    owners, checked = {"recaudit": recaudit, "client": recaudit.Client, "report": recaudit.Report}, 0
    calls = (node for block in blocks(docs, "python") for node in ast.walk(ast.parse(block)))
    for call in (node for node in calls if isinstance(node, ast.Call)):
        if (owner := getattr(getattr(call.func, "value", None), "id", None)) in owners:
            positional = [None] * (len(call.args) + (owner != "recaudit"))
            named = {keyword.arg: None for keyword in call.keywords if keyword.arg}
            inspect.signature(getattr(owners[owner], call.func.attr)).bind(*positional, **named)
            checked += 1
    assert checked > 12
    for owner, name in re.findall(r"`(recaudit|client|report)\.([A-Za-z_]+)\(", docs):
        assert hasattr(owners[owner], name), name


def test_the_options_and_policies_shown_are_accepted(docs):
    options = []
    for block in blocks(docs, "json"):
        for text in re.split(r"\n(?=\{)", block):
            if not (shown := json.loads(text)).keys() & {"name", "model", "remedy"}:
                options.append(recaudit.Options.model_validate(shown))
    policies = [yaml.safe_load(block) for block in blocks(docs, "yaml") if block.startswith("rules:")]
    assert len(options) > 5 and [recaudit.Policy.model_validate(policy) for policy in policies]


def test_the_check_of_certificates_accepts_todays(docs, service):
    (code,) = (block for block in blocks(docs, "python") if "def check(certificate" in block)
    exec(code, shown := {})
    vectors = small_snapshot()["item_embeddings"]
    audit = service.audit(as_csv({"item_embeddings": vectors}))
    vectors, verdicts = vectors.set_index("item_id"), set()
    for first in range(30):
        items = [f"i{first}", f"i{(first + 1) % 30}"]
        certificate = service.get(f"/v1/audits/{audit['id']}/certificate", item=items)
        assert shown["check"](certificate, vectors, 0 * vectors["d0"])
        verdicts.add(certificate["accessible"])
    assert verdicts == {True, False}
