"""The commands that gate a release."""

from pathlib import Path
from typing import Any

import click

from recaudit_client.cli import flags
from recaudit_client.client import Client


def _labels(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("expected KEY=VALUE")
    return dict(value.split("=", 1) for value in values)


@click.command("submit")
@flags.snapshot_flags
@click.option("--policy", help=flags.POLICY_HELP)
@flags.strict_flag
@flags.url_flag
@flags.key_flag
@click.option("--model", default="default", help="Names the series of versions.")
@click.option("--version")
@click.option("--label", "labels", multiple=True, callback=_labels, metavar="KEY=VALUE")
@click.option("--data-as-of", metavar="TIME", help="Orders the model's versions. Default: now.")
@click.option(
    "--baseline", metavar="AUDIT", help="The audit to compare with, in place of the model's baseline."
)
@click.option("--wait", is_flag=True, help="Print the report, and exit by its verdict.")
@click.option(
    "--timeout", type=click.FloatRange(0), metavar="SECONDS", help="With --wait, give up after this long."
)
@click.option(
    "--summary",
    type=flags.WRITABLE,
    callback=flags.in_a_folder,
    help="With --wait, write a Markdown summary here.",
)
def submit(
    options: dict[str, Any] | None,
    policy: str | None,
    strict: bool,
    url: str,
    key: str,
    model: str,
    version: str | None,
    labels: dict[str, str],
    data_as_of: str | None,
    baseline: str | None,
    wait: bool,
    timeout: float | None,
    summary: Path | None,
    client_class: type[Client] = Client,
    **files: tuple[Path, ...],
) -> None:
    """Upload a snapshot and start an audit.

    Exit codes with --wait: 0 pass or no policy, 1 fail, 2 error, 3 inconclusive, or a new model with no
    policy in a project that stores policies.
    """
    if not wait and (summary or strict or timeout is not None):
        raise click.UsageError("--strict, --summary and --timeout need --wait.")
    with client_class(url, key, on_progress=flags.tell) as client:
        audit_id = client.submit(
            model=model,
            version=version,
            labels=labels,
            data_as_of=data_as_of,
            options=options,
            policy=None if policy is None else flags.policy_source(policy),
            baseline=baseline,
            **flags.given(files),
        )
        click.echo(audit_id)
        if not wait:
            return
        client.wait_until_done(audit_id, timeout)
        outcome = client.summary(audit_id)
    if summary:
        summary.write_text(outcome["markdown"], encoding="utf-8")
    click.echo(outcome["text"])
    objection = outcome["mistyped"] or (outcome["unjudged"] if strict else None)
    raise SystemExit(flags.verdict_code(outcome["verdict"], objection))


@click.command("accept")
@click.argument("audit")
@click.option("--reason", required=True, help="Why the change was meant.")
@flags.url_flag
@flags.key_flag
def accept(audit: str, reason: str, url: str, key: str) -> None:
    """Take an audit's change as meant, so that later versions are compared with it."""
    with Client(url, key) as client:
        client.accept(audit, reason)
    click.echo(f"Accepted {audit}. It keeps its verdict.")
