"""Flags and exit codes that `recaudit-client` and `recaudit` share."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import yaml

from recaudit_client.client import DEFAULT_URL
from recaudit_client.roles import ROLES

Command = Callable[..., None]
READABLE = click.Path(exists=True, path_type=Path)
INPUT = click.Path(path_type=Path)
"""It may be a glob or an s3:// address, so whatever opens it says if it is missing."""
WRITABLE = click.Path(dir_okay=False, writable=True, path_type=Path)
EXIT_CODES = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}
MOST_DEPTH, MOST_VALUES = 32, 1_000_000
TOO_DEEP = f"it is nested over {MOST_DEPTH} deep"
POLICY_HELP = "A YAML or JSON file, JSON, or the word starter."

url_flag = click.option(
    "--url", envvar="RECAUDIT_URL", default=DEFAULT_URL, show_default=True, show_envvar=True
)
key_flag = click.option("--key", envvar="RECAUDIT_API_KEY", required=True, show_envvar=True)
strict_flag = click.option(
    "--strict",
    is_flag=True,
    help="Exit 3 if no policy, or none of its rules, judged the version.",
)


def mapping(context: click.Context, parameter: click.Parameter, value: str | None) -> dict[str, Any] | None:
    """Reads a flag that holds JSON, or names a JSON or YAML file."""
    if value is None:
        return None
    try:
        parsed = (
            json.loads(value) if value.lstrip().startswith("{") else yaml.safe_load(Path(value).read_bytes())
        )
    except RecursionError:
        raise click.BadParameter(TOO_DEEP) from None
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise click.BadParameter(str(error)) from None
    if not isinstance(parsed, dict):
        raise click.BadParameter("expected an object of names and values")
    _check_extent(parsed)
    return parsed


def _check_extent(parsed: dict[str, Any]) -> None:
    """With YAML's aliases, a few lines can stand for billions of values, or hold themselves."""
    level: list[Any] = [parsed]
    for _ in range(MOST_DEPTH):
        inside = [each.values() if isinstance(each, dict) else each for each in level]
        if sum(map(len, inside)) > MOST_VALUES:
            raise click.BadParameter(f"it has over {MOST_VALUES:,} values at one depth")
        level = [value for each in inside for value in each if isinstance(value, (dict, list))]
    if level:
        raise click.BadParameter(TOO_DEEP)


def snapshot_flags(command: Command, roles: Sequence[str] = tuple(ROLES)) -> Command:
    """Adds `--options`, and a repeatable flag for each role. The command takes the roles as `**files`."""
    command = click.option("--options", callback=mapping, help="JSON, or a JSON or YAML file.")(command)
    for role in reversed(roles):
        flag = click.option(
            f"--{role.replace('_', '-')}", type=INPUT, multiple=True, help=ROLES[role].description
        )
        command = flag(command)
    return command


def given(files: dict[str, tuple[Path, ...]]) -> dict[str, Any]:
    return {role: list(paths) for role, paths in files.items() if paths}


def policy_source(value: str) -> str | Path:
    return value if value == "starter" or value.lstrip().startswith("{") else Path(value)


def in_a_folder(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


def verdict_code(verdict: str | None, objection: str | None) -> int:
    """`objection` stops a version that did not fail. A verdict from a newer service never passes."""
    code = EXIT_CODES.get(verdict, EXIT_CODES["inconclusive"])
    if objection and not code:
        click.echo(f"Stopped: {objection}", err=True)
        return EXIT_CODES["inconclusive"]
    return code


def tell(message: str) -> None:
    click.echo(message, err=True)
