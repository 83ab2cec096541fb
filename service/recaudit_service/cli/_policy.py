"""The `--policy` flag."""

from pathlib import Path
from typing import Any

import click

from recaudit.core.errors import InputError
from recaudit.gate.policy import STARTER, Policy, parse_policy


def _read(context: click.Context, parameter: click.Parameter, value: str | None) -> Policy | None:
    if value is None:
        return None
    try:
        return parse_policy(value if value == STARTER or value.lstrip().startswith("{") else Path(value))
    except (InputError, OSError) as error:
        raise click.BadParameter(str(error)) from None


policy_flag = click.option("--policy", callback=_read, help="A YAML or JSON file, JSON, or the word starter.")


def with_policy(options: dict[str, Any] | None, policy: Policy | None) -> dict[str, Any] | None:
    """The flag takes the place of a policy in `--options`."""
    if policy is None:
        return options
    return (options or {}) | {"policy": policy.model_dump(mode="json", exclude_unset=True)}
