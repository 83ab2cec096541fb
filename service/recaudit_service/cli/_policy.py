"""The `--policy` flag of local commands, and their exit code."""

from typing import Any

import click

from recaudit.core.errors import InputError
from recaudit.gate.caveats import why_unjudged
from recaudit.gate.policy import Policy, parse_policy
from recaudit.report.schema import Report
from recaudit_client.cli.flags import POLICY_HELP, policy_source, verdict_code
from recaudit_service.audits.policy_advice import doubts_about


def _read(context: click.Context, parameter: click.Parameter, value: str | None) -> Policy | None:
    if value is None:
        return None
    try:
        return parse_policy(policy_source(value))
    except (InputError, OSError) as error:
        raise click.BadParameter(str(error)) from None


policy_flag = click.option("--policy", callback=_read, help=POLICY_HELP)


def tell_doubts(options: dict[str, Any] | None) -> None:
    if policy := (options or {}).get("policy"):
        for doubt in doubts_about(parse_policy(policy)):
            click.echo(f"Warning: {doubt}", err=True)


def exit_code(report: Report, strict: bool) -> int:
    return verdict_code(report.verdict, why_unjudged(report) if strict else None)


def with_policy(options: dict[str, Any] | None, policy: Policy | None) -> dict[str, Any] | None:
    """The flag takes the place of a policy in `--options`."""
    if policy is None:
        return options
    return (options or {}) | {"policy": policy.model_dump(mode="json", exclude_unset=True)}
