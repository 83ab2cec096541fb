"""Flags shared by the commands that take a snapshot."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import yaml
from pydantic_core import from_json

from recaudit.inputs.role_table import ROLES

Command = Callable[..., None]
READABLE = click.Path(exists=True, path_type=Path)
WRITABLE = click.Path(dir_okay=False, writable=True, path_type=Path)
EXIT_CODES = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}


def mapping(context: click.Context, parameter: click.Parameter, value: str | None) -> dict[str, Any] | None:
    """Reads a flag that holds JSON, or names a JSON or YAML file."""
    if value is None:
        return None
    try:
        parsed = (
            from_json(value) if value.lstrip().startswith("{") else yaml.safe_load(Path(value).read_bytes())
        )
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise click.BadParameter(str(error)) from None
    if not isinstance(parsed, dict):
        raise click.BadParameter("expected an object of names and values")
    return parsed


def snapshot_flags(command: Command) -> Command:
    """Adds `--options`, and a repeatable flag for each role. The command takes the roles as `**files`."""
    command = click.option("--options", callback=mapping, help="JSON, or a JSON or YAML file.")(command)
    for role, spec in reversed(ROLES.items()):
        flag = click.option(
            f"--{role.replace('_', '-')}", type=READABLE, multiple=True, help=spec.description
        )
        command = flag(command)
    return command


def given(files: dict[str, tuple[Path, ...]]) -> dict[str, Any]:
    return {role: list(paths) for role, paths in files.items() if paths}
