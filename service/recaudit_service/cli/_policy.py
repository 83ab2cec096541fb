"""The `--policy` and `--strict` flags."""

from pathlib import Path
from typing import Any

import click

from recaudit.core.errors import InputError
from recaudit.gate.caveats import why_unjudged
from recaudit.gate.policy import STARTER, Policy, parse_policy
from recaudit.report.schema import Report
from recaudit_service.cli._inputs import EXIT_CODES


def _read(context: click.Context, parameter: click.Parameter, value: str | None) -> Policy | None:
    if value is None:
        return None
    try:
        return parse_policy(value if value == STARTER or value.lstrip().startswith("{") else Path(value))
    except (InputError, OSError) as error:
        raise click.BadParameter(str(error)) from None


policy_flag = click.option("--policy", callback=_read, help="A YAML or JSON file, JSON, or the word starter.")
strict_flag = click.option(
    "--strict",
    is_flag=True,
    help="Exit 3 if no policy judged the version, or its change rules had no baseline.",
)


def exit_code(report: Report, strict: bool) -> int:
    if strict and not EXIT_CODES[report.verdict] and (reason := why_unjudged(report)):
        click.echo(f"--strict: {reason}", err=True)
        return EXIT_CODES["inconclusive"]
    return EXIT_CODES[report.verdict]


def with_policy(options: dict[str, Any] | None, policy: Policy | None) -> dict[str, Any] | None:
    """The flag takes the place of a policy in `--options`."""
    if policy is None:
        return options
    return (options or {}) | {"policy": policy.model_dump(mode="json", exclude_unset=True)}
