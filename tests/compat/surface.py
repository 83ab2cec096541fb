"""Every name that a program can depend on, a line each. It reads whichever recaudit is importable."""

import inspect
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import click
import yaml
from pydantic import BaseModel
from pydantic_settings import BaseSettings

import recaudit
from recaudit_service.app import create_app
from recaudit_service.cli import main


def surface():
    with TemporaryDirectory() as folder, patch.dict("os.environ", RECAUDIT_DATA_DIR=folder):
        app = create_app()
        described = yaml.safe_load(app.test_client().get("/openapi.yaml").text)
    commands = list(_command_names("recaudit", main))
    return {*_routes(app), *_api_names(described), *commands, *_settings(), *_python_names()}


def _routes(app):
    for rule in app.url_map.iter_rules():
        yield from (f"route {method} {rule.rule}" for method in rule.methods - {"HEAD", "OPTIONS"})


def _api_names(described):
    def names(place, schema, is_request):
        if "$ref" in schema:
            schema = described["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        values = [schema["const"]] if "const" in schema else schema.get("enum", [])
        yield from (f"{place} = {value}" for value in values)
        for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())):
            yield from names(place, choice, is_request)
        for key, step in (("items", "[]"), ("additionalProperties", ".*"), ("propertyNames", " key")):
            if isinstance(schema.get(key), dict):
                yield from names(place + step, schema[key], is_request)
        for name, field in schema.get("properties", {}).items():
            yield f"{place}.{name}"
            yield from names(f"{place}.{name}", field, is_request)
        if is_request:
            yield from (f"{place}.{name} is required" for name in schema.get("required", ()))

    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            route = f"api {method.upper()} {path}"
            yield f"{route} is called {operation['operationId']}"
            for parameter in operation.get("parameters", ()):
                yield (place := f"{route} {parameter['in']} {parameter['name']}")
                yield from names(place, parameter["schema"], True)
                yield from [f"{place} is required"] * parameter.get("required", False)
            bodies = {"request": operation.get("requestBody", {})} | operation["responses"]
            for status, body in bodies.items():
                for media, content in body.get("content", {}).items() if status != "default" else ():
                    yield (place := f"{route} {status} {media.rpartition('/')[2]}")
                    yield from names(place, content.get("schema", {}), status == "request")


def _command_names(name, command):
    yield f"command {name}"
    for parameter in command.params:
        for flag in parameter.opts:
            yield f"command {name} {flag}"
            yield from [f"command {name} {flag} is required"] * parameter.required
            yield from (f"command {name} {flag} = {each}" for each in getattr(parameter.type, "choices", ()))
        if parameter.envvar:
            yield f"setting {parameter.envvar}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from _command_names(f"{name} {child}", command.get_command(context, child))


def _settings():
    for model in BaseSettings.__subclasses__():
        if model.model_config.get("env_prefix") == "RECAUDIT_":
            yield from (f"setting RECAUDIT_{name.upper()}" for name in model.model_fields)
    for path in Path(recaudit.__file__).parent.rglob("*.py"):
        read = re.findall(r'environ\.get\("(RECAUDIT_\w+)"', path.read_text(encoding="utf-8"))
        yield from (f"setting {name}" for name in read)


def _python_names():
    for name in recaudit.__all__:
        public = getattr(recaudit, name)
        yield f"python {name}"
        is_model = inspect.isclass(public) and issubclass(public, BaseModel)
        if is_model:
            yield from (f"python {name}.{field}" for field in public.model_fields)
        else:
            yield from _parameters(name, public)
        for method, function in inspect.getmembers(public, inspect.isfunction):
            if not method.startswith("_") and not hasattr(BaseModel, method):
                yield f"python {name}.{method}"
                yield from _parameters(f"{name}.{method}", function)


def _parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        yield (place := f"python {name}({parameter.name})")
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{place} is argument {position}"
        if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD:
            yield f"{place} is required"
        elif isinstance(parameter.default, str | int | float | None):
            yield f"{place} defaults to {parameter.default!r}"
